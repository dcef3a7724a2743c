"""What does watching a running step cost, and how soon is traffic met that begins after launch?"""

import random
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cluster
import stats
import traffic

ROUNDS = 5
RATE_BYTES_PER_S = 60e6
YOUTH_S = 6  # the quick looks at a step's start, and the first count of PAPI events
WINDOW_S = 10
MANY_THREADS = 128
# One thread works, on the driver's CPU. The others sleep, but have to be looked at like the ranks of a large node.
TASK = """
import os, sys, threading
for _ in range(int(sys.argv[1]) - 1):
    threading.Thread(target=threading.Event().wait, daemon=True).start()
os.sched_setaffinity(0, {int(sys.argv[2])})
while os.path.exists("gate"):
    sum(range(1000000))
"""
UNKNOWN_PATH = "[driver ethernet]\npath = unknown\n"
# The configuration and the threads. On an unknown path the agent waits for traffic; on an onload one it holds a core.
ARMS = {
    "waiting": (UNKNOWN_PATH, 1),
    "reserved": ("", 1),
    "reserved_many_threads": ("", MANY_THREADS),
}


def find_agent() -> Path | None:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().split(b"\0")[1:2] == [b"step"]:
                return process
        except OSError:
            continue
    return None


def cpu_seconds(process: Path) -> float:
    return int((process / "schedstat").read_text().split()[0]) / 1e9


@contextmanager
def step(configuration: str, threads: int) -> Iterator[Path]:
    """A step that is past its youth. Gives its agent's folder in /proc."""
    (cluster.directory() / "nimc.conf").write_text("learn = no\n" + configuration)
    Path("gate").touch()
    srun = cluster.start("srun", "--nodelist=n1", "--exclusive", "-n1", "-c1", "--nimc=auto",
                         sys.executable, "-c", TASK, str(threads), str(traffic.driver_cpu()))
    try:
        time.sleep(YOUTH_S)
        agent = find_agent()
        if agent is None:
            raise cluster.Failure("the step has no agent")
        yield agent
    finally:
        Path("gate").unlink()
        cluster.finish(srun)


def is_steered() -> bool:
    mask = cluster.node_file(traffic.NODE, "root/sys/class/net/fab0/queues/rx-0/rps_cpus").read_text()
    return int(mask.replace(",", ""), 16) != 1 << traffic.driver_cpu()


def time_the_answer() -> tuple[float, float]:
    """Seconds from the traffic's start to the reservation, and from its end to the release."""
    if is_steered():
        raise cluster.Failure("a core was reserved before there was traffic")
    began = time.monotonic()
    with traffic.flowing(RATE_BYTES_PER_S):
        cluster.wait_until("the reservation", is_steered)
        met = time.monotonic()
    ended = time.monotonic()
    cluster.wait_until("the release", lambda: not is_steered())
    return met - began, time.monotonic() - ended


def measure(rounds: int) -> stats.Result:
    shares: dict[str, list[float]] = {arm: [] for arm in ARMS}
    samples: dict[str, list[float]] = {"youth_cpu_s": [], "met_after_s": [], "released_after_s": []}
    generator = random.Random(0)

    for arm in stats.interleave(list(ARMS), rounds):
        with step(*ARMS[arm]) as agent:
            before, began = cpu_seconds(agent), time.monotonic()
            time.sleep(WINDOW_S + generator.random() / 4)  # so that traffic begins at any point between two pulses
            shares[arm].append((cpu_seconds(agent) - before) / (time.monotonic() - began))
            cluster.progress(f"{arm}: {shares[arm][-1]:.4%} of a core")
            if arm == "waiting":
                for values, value in zip(samples.values(), (before, *time_the_answer())):
                    values.append(value)

    costs = {arm: stats.median(values) for arm, values in shares.items()}
    return stats.Result(
        max(costs.values(), key=lambda figure: figure.value),
        "the share of a core that watching a step takes, in the dearest case",
        {
            "share_of_a_core": costs,
            **{name: stats.median(values) for name, values in samples.items()},
            "met_after_s_at_most": max(samples["met_after_s"]),
        },
        {**shares, **samples},
    )
