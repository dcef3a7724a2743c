"""nimc's store and triad kernels against likwid-bench's best of the same kind, on the same cores and array sizes."""

import json
import re
import shutil
from dataclasses import dataclass

import cluster
import stats

ROUNDS = 7
WINDOW_S = 0.5
# likwid calls STREAM's triad "stream", and marks non-temporal stores with "_mem".
FAMILIES = {"store": "store_mem", "triad": "stream_mem", "triad-cache": "stream"}
# Its kernels for the two widest sets of vectors. Scalar ones are the fallback where it has no others.
SUFFIXES = {"avx512": ("_avx512", "_avx512_fma", "_avx", "_avx_fma"), "avx2": ("_avx", "_avx_fma", "_sse"),
            "sse2": ("_sse",), "neon": ("", "_neon", "_neon_fma"), "portable": ("",)}


@dataclass
class Case:
    kernel: str
    cpus: list[int]
    bytes: int = 0
    passes: int = 0
    rival: str = ""

    def __str__(self) -> str:
        return f"{self.kernel} on {len(self.cpus)}"

    def on_cpus(self, *command: str) -> str:
        return cluster.run("taskset", "--cpu-list", ",".join(map(str, self.cpus)), *command)


def run_nimc(case: Case) -> tuple[float, str]:
    """Bytes a second, and the vectors used. Sizes likwid's runs to match."""
    result = json.loads(case.on_cpus("nimc", "calibrate", "--part", "bandwidth", "--kernel", case.kernel,
                                     "--window", f"{WINDOW_S}s", "--json"))
    figures = result["kernels"][case.kernel]
    case.bytes = figures["bytes"]
    case.passes = case.passes or max(10, round(WINDOW_S * figures["bytes_per_s"] / case.bytes))
    return figures["bytes_per_s"], result["vectors"]


def run_likwid(case: Case, kernel: str) -> float:
    # With -W each thread touches its own part first, as nimc's do. likwid-bench has no format for machines.
    output = case.on_cpus("likwid-bench", "-t", kernel, "-i", str(case.passes),
                          "-W", f"N:{case.bytes // 1000}kB:{len(case.cpus)}")
    return float(re.findall(r"^MByte/s:\s*([\d.]+)", output, re.MULTILINE)[0]) * 1e6


def choose_rival(case: Case, known: set[str]) -> None:
    _, vectors = run_nimc(case)
    family = FAMILIES[case.kernel]
    names = [family + suffix for suffix in SUFFIXES[vectors] if family + suffix in known]
    case.rival = max(names or [family.removesuffix("_mem")], key=lambda name: run_likwid(case, name))
    cluster.progress(f"{case}: {vectors} against {case.rival}")


def measure(rounds: int) -> stats.Result:
    if not shutil.which("likwid-bench"):
        raise cluster.Failure("likwid-bench is not installed; it is in the package likwid")
    known = set(re.findall(r"^(\w+) - ", cluster.run("likwid-bench", "-a"), re.MULTILINE))
    cores = sorted({min(cluster.core_of(cpu)) for cpu in cluster.online_cpus()})
    cases = [Case(kernel, cores[:count]) for kernel in FAMILIES for count in sorted({1, len(cores)})]
    for case in cases:
        choose_rival(case, known)

    samples: dict[str, dict[str, list[float]]] = {str(case): {"nimc": [], "likwid": []} for case in cases}
    for case in cases:
        for arm in stats.interleave(["nimc", "likwid"], rounds):
            samples[str(case)][arm].append(run_nimc(case)[0] if arm == "nimc" else run_likwid(case, case.rival))
        cluster.progress(f"{case}: {stats.ratio(*samples[str(case)].values())}")

    ratios = {name: stats.ratio(arms["nimc"], arms["likwid"]) for name, arms in samples.items()}
    return stats.Result(
        min(ratios.values(), key=lambda figure: figure.value),
        "nimc's bandwidth against likwid-bench's best matching kernel, for the kernel and cores where it is worst",
        {
            "rounds": rounds,
            "ratio": ratios,
            "rival": {str(case): case.rival for case in cases},
            "nimc_bytes_per_s": {name: stats.median(arms["nimc"]) for name, arms in samples.items()},
        },
        samples,
    )
