"""How much of the time that traffic costs LAMMPS does --nimc=auto win back, given an idle core?"""

from collections import Counter

import cluster
import lammps
import stats

ROUNDS = 9


def won_back(quiet: float, off: float, auto: float) -> float:
    return (off - auto) / (off - quiet)


def measure(rounds: int) -> stats.Result:
    rate = lammps.find_rate()
    arms = {"quiet": ("--nimc=off", 0.0), "off": ("--nimc=off", rate), "auto": ("--nimc=auto", rate)}
    runs: dict[str, list[lammps.Run]] = {arm: [] for arm in arms}
    for arm in stats.interleave(list(arms), rounds):
        option, arm_rate = arms[arm]
        runs[arm].append(lammps.run(option, rate_bytes_per_s=arm_rate))
        cluster.progress(f"{len(runs[arm])}/{rounds} {arm}: {runs[arm][-1].seconds:.2f} s")

    seconds = {arm: [run.seconds for run in runs[arm]] for arm in arms}
    arrived = {arm: [run.arrived_bytes_per_s for run in runs[arm]] for arm in ("off", "auto")}
    return stats.Result(
        stats.of_medians(won_back, seconds["quiet"], seconds["off"], seconds["auto"]),
        "the share of lost time that auto wins back",
        {
            "rounds": rounds,
            "slowdown": {arm: stats.ratio(seconds[arm], seconds["quiet"]) for arm in ("off", "auto")},
            "seconds": {arm: stats.median(seconds[arm]) for arm in arms},
            "rate_bytes_per_s": rate,
            "arrived_auto_to_off": stats.ratio(arrived["auto"], arrived["off"]),
            "arrived_auto_to_rate": stats.of_medians(lambda auto: auto / rate, arrived["auto"]),
            "actions": Counter(run.action or "unset" for run in runs["auto"]),
        },
        runs,
    )
