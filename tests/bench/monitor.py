"""What does nimc monitor save and cost on a mostly idle node, at its defaults?"""

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cluster
import recover
import stats
import traffic

ROUNDS = 3
SECONDS = 120
BURST_S = 6
BURST_BYTES_PER_S = 10e6
# The first also prints every sample, to be compared with what its server got; that would add to the others' cost.
ARMS = ("compared", "server and file", "server away")


class Run:
    def __init__(self, arm: str, number: int) -> None:
        self.arm = arm
        self.server = socket.socket()
        self.server.bind(("127.0.0.1", 0))
        self.server.settimeout(SECONDS)
        if arm != "server away":
            self.server.listen()
        options = {"compared": ["--json"], "server and file": ["--textfile", f"{number}.prom"]}.get(arm, [])
        self.process = cluster.start("nimc", "monitor", "--device", "fab0", "--opentsdb",
                                     f"127.0.0.1:{self.server.getsockname()[1]}", *options)

    def receive(self) -> list[recover.Point]:
        if self.arm == "server away":
            return []
        with self.server.accept()[0].makefile() as lines:
            return [recover.Point(int(at_s) * 1000, metric, dict(tag.split("=") for tag in tags), float(value))
                    for _, metric, at_s, value, *tags in map(str.split, lines)]

    def cost(self) -> tuple[float, float]:
        """Its CPU seconds, its start included, and its peak memory in MB."""
        own = Path(f"/proc/{self.process.pid}")
        peak = next(line for line in (own / "status").read_text().splitlines() if line.startswith("VmHWM"))
        return int((own / "schedstat").read_text().split()[0]) / 1e9, int(peak.split()[1]) * 1024 / 1e6


def measure(rounds: int) -> stats.Result:
    """All rounds run side by side, through the same two minutes."""
    started = time.monotonic()
    runs = [Run(arm, number) for number, arm in enumerate(stats.interleave(ARMS, rounds))]
    with ThreadPoolExecutor(2 * len(runs)) as pool:
        try:
            received = [pool.submit(run.receive) for run in runs]
            printed = [pool.submit(run.process.communicate) for run in runs]
            time.sleep(SECONDS / 4)
            with traffic.flowing(BURST_BYTES_PER_S):
                time.sleep(BURST_S)
            time.sleep(started + SECONDS - time.monotonic())
            costs = [run.cost() for run in runs]
            seconds = time.monotonic() - started
        finally:
            for run in runs:
                run.process.terminate()

    saved, totals, wrong = [], [], 0
    for run, points, output in zip(runs, received, printed, strict=True):
        if run.arm == "compared":
            samples = [json.loads(line) for line in output.result()[0].splitlines()]
            totals.append(sum(len(sample["series"]) for sample in samples))
            saved.append(1 - len(points.result()) / totals[-1])
            wrong += recover.wrong_values(samples, points.result())
    by_arm = {arm: [cost for run, cost in zip(runs, costs, strict=True) if run.arm == arm] for arm in ARMS[1:]}
    return stats.Result(
        stats.median(saved),
        "the share of points saved, against sending every sample",
        {
            "rounds": rounds,
            "values_in_all_samples": stats.median(totals),
            "values_not_recovered": wrong,
            "share_of_a_core": {arm: stats.median([cpu / seconds for cpu, _ in own]) for arm, own in by_arm.items()},
            "peak_mb": {arm: stats.median([peak for _, peak in own]) for arm, own in by_arm.items()},
        },
        {"saved": saved, "cpu_s_and_peak_mb": by_arm},
    )
