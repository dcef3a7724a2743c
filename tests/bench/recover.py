"""Does what a server got from nimc monitor give back every sample?

recover.py SAMPLES EXPORT compares the monitor's --json with VictoriaMetrics's /api/v1/export.
"""

import json
import math
import sys
from pathlib import Path
from typing import Any, NamedTuple

Key = tuple[str, tuple[tuple[str, str], ...]]


class Point(NamedTuple):
    time_ms: int
    metric: str
    tags: dict[str, Any]
    value: float


def key_of(metric: str, tags: dict[str, Any]) -> Key:
    return metric, tuple((name, str(tags[name])) for name in ("device", "port", "cpu") if name in tags)


def wrong_values(samples: list[dict[str, Any]], points: list[Point]) -> int:
    """A value holds until the next, or until it is said to be missing."""
    waiting = sorted(points, key=lambda point: point.time_ms, reverse=True)
    held: dict[Key, float] = {}
    wrong = 0
    for sample in samples:
        while waiting and waiting[-1].time_ms <= sample["time_ms"]:
            point = waiting.pop()
            if point.metric != "nimc_missing":
                held[key_of(point.metric, point.tags)] = point.value
            elif point.value:
                held.pop(key_of(point.tags["figure"], point.tags), None)
        true = {key_of(series["metric"], series): series["value"] for series in sample["series"]}
        wrong += sum(not math.isclose(true.get(key, math.nan), held.get(key, math.nan)) for key in {*true, *held})
    return wrong


def read_objects(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def main() -> int:
    samples, export = (read_objects(Path(name)) for name in sys.argv[1:])
    points = [Point(time_ms, series["metric"]["__name__"], series["metric"], value)
              for series in export for time_ms, value in zip(series["timestamps"], series["values"], strict=True)]
    wrong = wrong_values(samples, points)
    print(f"{len(samples)} samples, {len(points)} points, {wrong} wrong values")
    return int(wrong > 0 or not samples)


if __name__ == "__main__":
    sys.exit(main())
