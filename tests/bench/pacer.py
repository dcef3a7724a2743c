"""How exact is libnimc-task.so's rate, and what does it add to a post? Against a provider that does nothing."""

import operator
import os
from pathlib import Path

import cluster
import stats

ROUNDS = 5
RATES_MB_PER_S = (50, 1000, 20000)
SENDERS = {"1 thread": ("1", "1"), "4 tasks": ("4", "1"), "4 threads": ("1", "4")}
# No post waits at this rate. A message of over a mebibyte is more than a thread's credit, so each one draws on the
# shared bucket: the dearest way through that does not wait.
PLENTY_BYTES_PER_S = 10**17
MESSAGE_BYTES = {"small": 64, "from_credit": 64 << 10, "from_bucket": 4 << 20}
SHORT_RUNS_PER_ROUND = 8

TOP = Path(__file__).resolve().parents[2]


def build() -> None:
    compiler = ("cc", "-O2", "-D_GNU_SOURCE", f"-I{TOP}/lib")
    cluster.run(*compiler, "-shared", "-fPIC", "-o", "libnull-verbs.so", f"{TOP}/tests/unit/null_verbs.c",
                f"-Wl,--version-script={TOP}/plugin/task/exports.map", as_user=False)
    cluster.run(*compiler, "-pthread", "-o", "pacer", f"{TOP}/tests/bench/pacer.c", f"{TOP}/lib/base/clock.c",
                os.path.abspath("libnull-verbs.so"), as_user=False)


def run(rate_bytes_per_s: int | None, *words: str) -> float:
    """What the sender prints: under that rate, or for None without the library."""
    settings = []
    if rate_bytes_per_s:
        cluster.run("./pacer", "limit", "/dev/shm/limit", "/dev/shm/bucket", str(rate_bytes_per_s))
        library = cluster.directory() / "stage/lib/nimc/libnimc-task.so"
        settings = [f"LD_PRELOAD={library}", "NIMC_LIMIT_FILE=/dev/shm/limit"]
    return float(cluster.run("env", *settings, "./pacer", *words))


def paced_and_plain(runs: int, rate_bytes_per_s: int, *words: str) -> tuple[list[float], list[float]]:
    samples: dict[int | None, list[float]] = {rate_bytes_per_s: [], None: []}
    for arm in stats.interleave(list(samples), runs):
        samples[arm].append(run(arm, *words))
    return samples[rate_bytes_per_s], samples[None]


def measure(rounds: int) -> stats.Result:
    build()
    arms = {f"{rate}MB/s, {name}": (rate * 10**6, shape) for rate in RATES_MB_PER_S for name, shape in SENDERS.items()}
    errors: dict[str, list[float]] = {arm: [] for arm in arms}
    for arm in stats.interleave(list(arms), rounds):
        rate, shape = arms[arm]
        errors[arm].append(abs(run(rate, "rate", *shape) / rate - 1))
        cluster.progress(f"{len(errors[arm])}/{rounds} {arm}: off by {errors[arm][-1]:.4f}")

    runs = rounds * SHORT_RUNS_PER_ROUND
    costs = {f"{call}, {name}": paced_and_plain(runs, PLENTY_BYTES_PER_S, "cost", call, str(size))
             for call in ("post", "wr") for name, size in MESSAGE_BYTES.items()}
    latency = paced_and_plain(runs, 10**6, "latency")

    figures = {arm: stats.median(samples) for arm, samples in errors.items()}
    return stats.Result(
        max(figures.values(), key=lambda figure: figure.value),
        "the error of the achieved rate, for the rate and the senders where it is worst",
        {
            "rounds": rounds,
            "error": figures,
            "added_ns": {arm: stats.of_medians(operator.sub, *pair) for arm, pair in costs.items()},
            "small_latency_to_unpaced": stats.ratio(*latency),
            "small_latency_unpaced_ns": stats.median(latency[1]),
        },
        {"error": errors, "post_ns_paced_and_plain": costs, "latency_ns_paced_and_plain": latency},
    )
