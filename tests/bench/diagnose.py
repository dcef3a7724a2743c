"""What does nimc diagnose cost LAMMPS, and how does reading samples scale? The samples that it reads are made up."""

import itertools
import json
import operator
import random
import resource
import shutil
import struct
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cluster
import stats

ROUNDS = 15
STEPS = 300
READ_ROUNDS = 3
BLOCK = 10_000
SIZES = (1_000_000, 10_000_000)
ARRAYS = 200
ARRAY_BYTES = 1 << 24
REMOTE_RAM, LOCAL_RAM = 0x2042, 0x1042  # perf's data_src
LAMMPS = ("lmp", "-var", "steps", str(STEPS), "-in", "lammps.in", "-log", "none")

# The longest period leaves the tracker and its reader, with no samples.
ARMS = {
    "plain": (),
    "control": (),
    "tracking": ("nimc", "diagnose", "--sampler", "faults", "--period", "4294967295", "-o", "tracking.txt", "--"),
    "sampling": ("nimc", "diagnose", "--sampler", "faults", "--json", "-o", "sampling.json", "--"),
}


def time_lammps(rounds: int) -> tuple[dict[str, list[float]], dict[str, list[float]]]:
    """The seconds of the whole command, and of the loop as LAMMPS times it."""
    shutil.copyfile(Path(__file__).with_name("lammps.in"), "lammps.in")
    whole: dict[str, list[float]] = {arm: [] for arm in ARMS}
    loop: dict[str, list[float]] = {arm: [] for arm in ARMS}
    for arm in stats.interleave(list(ARMS), rounds):
        began = time.perf_counter()
        output = cluster.run(*ARMS[arm], *LAMMPS)
        whole[arm].append(time.perf_counter() - began)
        loop[arm].append(float(output.partition("Loop time of ")[2].split()[0]))
        cluster.progress(f"{len(whole[arm])}/{rounds} {arm}: {whole[arm][-1]:.3f} s")
    return whole, loop


def share_one_cpu(rounds: int) -> dict[str, list[float]]:
    """The CPU seconds of each arm, nimc's own included. All run at once on one CPU, so they meet the same noise."""
    seconds: dict[str, list[float]] = {arm: [] for arm in ARMS}
    order = stats.interleave(list(ARMS), rounds)
    pinned = ("taskset", "-c", str(max(cluster.online_cpus())))
    for _ in range(rounds):
        running = {arm: cluster.start(*pinned, *ARMS[arm], *LAMMPS)
                   for arm in itertools.islice(order, len(ARMS))}
        for arm, process in running.items():
            before = resource.getrusage(resource.RUSAGE_CHILDREN)
            cluster.finish(process)
            after = resource.getrusage(resource.RUSAGE_CHILDREN)
            seconds[arm].append(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)
    return seconds


def write_table(path: str, samples: int) -> None:
    pick = random.Random(0).randrange
    rows = "".join(f"array{pick(ARRAYS)},solver.c,{pick(900)},{pick(2000)},{pick(16)},{pick(32)},{pick(4)},"
                   f"{pick(99999)}\n" for _ in range(BLOCK))
    with open(path, "w") as out:
        out.write("variable,source,line,latency,dataSource,cpu,node,index\n")
        out.writelines(rows for _ in range(samples // BLOCK))


def write_perf(path: str, samples: int) -> None:
    """In the form for pipes, and with no marks of rounds, which is the worst for memory."""
    def record(kind: int, body: bytes) -> bytes:
        return struct.pack("<IHH", kind, 0, 8 + len(body)) + body

    pick = random.Random(0).randrange
    fields = 0x2 | 0x4 | 0x8 | 0x80 | 0x4000 | 0x8000  # TID, TIME, ADDR, CPU, WEIGHT, DATA_SRC
    block = b"".join(
        record(9, struct.pack("<6Q", 1, 1 + pick(10**9), (1 << 32) + pick(ARRAYS * ARRAY_BYTES), pick(32), pick(2000),
                              (LOCAL_RAM, REMOTE_RAM)[pick(2)])) for _ in range(BLOCK))
    with open(path, "wb") as out:
        out.write(b"PERFILE2" + struct.pack("<Q", 16) + record(64, struct.pack("<IIQQQ32x", 4, 64, 0, 2003, fields)))
        for array in range(ARRAYS):
            out.write(record(1, struct.pack("<4Q8s", 1, (1 << 32) + array * ARRAY_BYTES, ARRAY_BYTES, 0, b"//anon")))
        out.writelines(block for _ in range(samples // BLOCK))


def time_reading(write: Callable[[str, int], None]) -> dict[str, Any]:
    seconds: dict[int, list[float]] = {size: [] for size in SIZES}
    peak_mib = {}
    for size in SIZES:
        write(f"samples{size}", size)
    for size in stats.interleave(SIZES, READ_ROUNDS):
        began = time.perf_counter()
        output = cluster.run("time", "-f", "%M", "-o", "peak", "nimc", "diagnose", "--json",
                             "--samples", f"samples{size}")
        seconds[size].append(time.perf_counter() - began)
        peak_mib[str(size)] = int(Path("peak").read_text()) / 1024
        if json.loads(output)["samples"] != size:
            raise cluster.Failure(f"nimc diagnose did not read all {size} samples")
    for size in SIZES:
        Path(f"samples{size}").unlink()
    small, large = (seconds[size] for size in SIZES)
    return {"seconds_for_10_million": stats.median(large), "time_to_1_million": stats.ratio(large, small),
            "peak_mib": peak_mib}


def measure(rounds: int) -> stats.Result:
    whole, loop = time_lammps(rounds)
    outside = {arm: list(map(operator.sub, whole[arm], loop[arm])) for arm in ARMS}
    cpu = share_one_cpu(max(2, rounds // 2))
    report = json.loads(Path("sampling.json").read_text())
    heap_objects = sum(each["kind"] == "heap" for each in report["objects"])
    if not heap_objects:
        raise cluster.Failure("the heap tracker saw none of LAMMPS's allocations")
    others = [arm for arm in ARMS if arm != "plain"]
    return stats.Result(
        stats.ratio(whole["tracking"], whole["plain"]),
        "the time of LAMMPS under allocation tracking, against plain LAMMPS",
        {
            "rounds": rounds,
            "plain_seconds": stats.median(whole["plain"]),
            "whole_to_plain": {arm: stats.ratio(whole[arm], whole["plain"]) for arm in others},
            "loop_to_plain": {arm: stats.ratio(loop[arm], loop["plain"]) for arm in others},
            "seconds_added_outside_loop": {
                arm: stats.of_medians(operator.sub, outside[arm], outside["plain"]) for arm in others},
            "cpu_time_to_plain": {
                arm: stats.median(list(map(operator.truediv, cpu[arm], cpu["plain"]))) for arm in others},
            "heap_objects": heap_objects,
            "table": time_reading(write_table),
            "perf_file": time_reading(write_perf),
        },
        {"whole_seconds": whole, "loop_seconds": loop, "cpu_seconds": cpu},
    )
