"""How much of the time that traffic costs a job on all cores does auto win back?

A scenario is named WORKLOAD-PROTOCOL-FLOWS, with -late if the traffic starts after 30% of the quiet run time, and
-saturating if it is more than one core can receive. `coarse` and `fine` are a threaded stencil with a barrier every
20 ms or 10 us. The value is the worse of HEADLINES.

`bound` is the slowdown if the work that nimc measured were shared evenly, and `bound_with_the_sender` allows for the
sender on the job's cores. `recorded_against_off` is what the records claim of `auto_against_off`.
"""

import functools
import math
import statistics
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cluster
import harm_network
import packed_job
import packed_turns
import policy
import policy_workloads as workloads
import recovery
import stats
import watch
from packed_job import Run, Scenario

ROUNDS = 7
SECONDS = 4.0
LOAD = 2 / 3  # of a core, that the traffic is to take: a threefold slowdown, of which two cores can win back 0.75
SATURATING_FACTOR = 2  # by which such a scenario has more traffic, and a shorter job
HEADLINES = ("lammps-udp-1", "lammps-udp-64")
SCENARIOS = [
    Scenario("lammps", "udp", 1), Scenario("lammps", "udp", 64), Scenario("lammps", "udp", 1, is_late=True),
    Scenario("lammps", "tcp", 1), Scenario("lammps", "tcp", 64), Scenario("lammps", "tcp", 64, is_saturating=True),
    Scenario("hpcc", "udp", 1), Scenario("hpcc", "tcp", 64),
    Scenario("coarse", "udp", 1), Scenario("coarse", "tcp", 64, is_late=True),
    Scenario("fine", "udp", 1), Scenario("fine", "udp", 64),
]
FIRST_SENDS_PER_S = 2500
WINDOW_S = 2
LONG_TRANSFER_S = 10
TURNS_PER_ROUND = 4


@functools.cache
def find_size(workload: str, seconds: float) -> int:
    def quiet_s(size: int) -> float:
        return packed_job.run(Scenario(workload, "udp", 1), size, "off").seconds

    start_s, size = min(quiet_s(1), quiet_s(1)), workloads.TRIAL_SIZES[workload]
    for _ in range(2):
        size = max(1, round(size * min((seconds - start_s) / max(quiet_s(size) - start_s, 1e-3), 10)))
    return size


def receive_work(records: list[dict[str, str]]) -> float:
    """In cores, while the traffic flowed, as nimc measured it."""
    return statistics.median(float(each["work-s"]) / float(each["struck-s"]) for each in records if "work-s" in each)


def find_rate(protocol: str) -> float:
    """The sends a second that take LOAD of the driver's core. A virtual machine's speed drifts, so ask anew."""
    rate = FIRST_SENDS_PER_S
    trial = packed_job.run(Scenario("coarse", protocol, 1), find_size("coarse", 1), "observe", rate)
    return rate * LOAD / receive_work(policy.read_pairs([trial.job]))


def play(scenario: Scenario, rounds: int, seconds: float) -> dict[str, list[Run]]:
    factor = SATURATING_FACTOR if scenario.is_saturating else 1
    size = find_size(scenario.workload, seconds / factor)
    runs: dict[str, list[Run]] = {"quiet": [], "off": [], "auto": []}
    with packed_job.sink():
        rate = find_rate(scenario.protocol) * factor
        for arm in stats.interleave(list(runs), rounds):
            runs[arm].append(packed_job.run(scenario, size, "auto" if arm == "auto" else "off",
                                            0 if arm == "quiet" else rate, seconds))
            cluster.progress(f"  {len(runs[arm])}/{rounds} {arm}: {runs[arm][-1].seconds:.2f} s")
            # What a packet costs drifts by as much as twice. Go half of the way back to LOAD after each round.
            if len({len(each) for each in runs.values()}) == 1 and not scenario.is_saturating:
                rate *= math.sqrt(LOAD / max(runs["off"][-1].home_share, LOAD / 2))
    return runs


def describe(runs: dict[str, list[Run]]) -> dict[str, Any]:
    quiet, off, auto = ([run.seconds for run in runs[arm]] for arm in ("quiet", "off", "auto"))
    records = policy.read_pairs([run.job for run in runs["auto"]])
    work = receive_work(records)
    sender = statistics.median(run.sender_share for run in runs["off"])
    bound, bound_with_sender = (1 / (1 - load / workloads.cores()) for load in (work, work + sender))
    return {
        "won_back": stats.of_medians(recovery.won_back, quiet, off, auto),
        "off": stats.ratio(off, quiet),
        "auto": stats.ratio(auto, quiet),
        "auto_against_off": stats.ratio(auto, off),
        "recorded_against_off": stats.median([float(each["observed"]) / float(each["without"]) for each in records]),
        "receive_work": work,
        "load_under_off": stats.median([run.home_share for run in runs["off"]]),
        "sender_work": sender,
        "bound": bound,
        "bound_with_the_sender": bound_with_sender,
        "won_back_at_the_bound": recovery.won_back(1, 1 / (1 - min(work, 0.99)), bound),
        "arrived_against_off": stats.ratio(*([run.packets_per_s for run in runs[arm]] for arm in ("auto", "off"))),
        **{f"{name}_per_s": {arm: statistics.median(getattr(run, name) / run.seconds for run in runs[arm])
                             for arm in ("off", "auto")} for name in ("reordered", "retransmitted")},
        "stolen_share": statistics.median(run.stolen_share for each in runs.values() for run in each),
        "decisions": dict(Counter(f"{record.get('action')} ({record.get('reason')})" for record in records)),
    }


def start_endless_job(arm: str) -> "subprocess.Popen[str]":
    srun = cluster.start(*packed_job.command("coarse", 10**9, arm))
    time.sleep(1)
    return srun


def end_job(srun: "subprocess.Popen[str]") -> None:
    srun.terminate()
    srun.communicate()
    cluster.wait_for_empty_queue()


def measure_throughput(rounds: int, seconds: int = WINDOW_S) -> dict[str, Any]:
    """One TCP stream at full speed, to a node whose cores all compute."""
    rates: dict[str, list[float]] = {"off": [], "spread": [], "auto": []}
    troubles: dict[str, list[list[int]]] = {arm: [] for arm in rates}
    with harm_network.filtered():
        for arm in stats.interleave(list(rates), rounds):
            srun, before = start_endless_job(arm), packed_job.tcp_troubles()
            transfer = harm_network.Peer().send_tcp("fab0", f"--time={seconds}")
            rates[arm].append(transfer.arrived_bytes / transfer.seconds)
            troubles[arm].append([now - then for now, then in zip(packed_job.tcp_troubles(), before)])
            end_job(srun)
    return {
        "off_bytes_per_s": stats.median(rates["off"]),
        **{f"{arm}_against_off": stats.ratio(rates[arm], rates["off"]) for arm in ("spread", "auto")},
        **{f"{name}_per_s": {arm: statistics.median(each[index] for each in troubles[arm]) / seconds for arm in rates}
           for index, name in enumerate(("reordered", "retransmitted"))},
    }


def measure_long_throughput(rounds: int) -> dict[str, Any]:
    """nimc's first check takes much of a short transfer."""
    return measure_throughput(rounds, LONG_TRANSFER_S)


def moving_share(agent: Path) -> float:
    """Of a core, that the agent's further threads take. They are there only while a queue rotates."""
    def cpu_seconds() -> float:
        # The whole process's clock, as clock_getcpuclockid() names it. It keeps the time of threads that have ended.
        return time.clock_gettime(~int(agent.name) << 3 | 2) - watch.cpu_seconds(agent / "task" / agent.name)

    time.sleep(1)
    before = cpu_seconds()
    time.sleep(WINDOW_S)
    return (cpu_seconds() - before) / WINDOW_S


def measure_moving(rounds: int) -> dict[str, Any]:
    """An upper limit: the kernel charges a thread with the softirqs that it waits for or is interrupted by."""
    shares: dict[str, list[float]] = {"under_traffic": [], "after_it": []}
    with packed_job.sink():
        rate, srun = find_rate("udp"), start_endless_job("spread")
        agent = watch.find_agent()
        if agent is None:
            raise cluster.Failure("the step has no agent")
        for _ in range(rounds):
            with harm_network.running(packed_job.start_sender("udp", 1, rate)):
                shares["under_traffic"].append(moving_share(agent))
            shares["after_it"].append(moving_share(agent))
        end_job(srun)
    return {name: stats.median(values) for name, values in shares.items()}


def measure_turns(rounds: int) -> dict[str, Any]:
    with packed_job.sink():
        rate = find_rate("udp")
        return {f"udp-{flows}": packed_turns.measure(flows, rate, TURNS_PER_ROUND * rounds) for flows in (1, 64)}


CHECKS: dict[str, Callable[[int], dict[str, Any]]] = {
    "throughput": measure_throughput, "long-throughput": measure_long_throughput, "moving": measure_moving,
    "turns": measure_turns,
}


def measure(rounds: int, only: str | None, seconds: float) -> stats.Result:
    names = [*(scenario.name for scenario in SCENARIOS), *CHECKS]
    chosen = cluster.choose(names, only)
    if not set(chosen) - set(CHECKS):
        raise cluster.Failure(f"\"{only}\" names only checks, and no scenario; all are {', '.join(names)}")
    packed_job.build()
    samples, details = {}, {}
    for scenario in SCENARIOS:
        if scenario.name in chosen:
            cluster.progress(scenario.name)
            samples[scenario.name] = play(scenario, rounds, seconds)
            details[scenario.name] = describe(samples[scenario.name])
    checks = {name: check(rounds) for name, check in CHECKS.items() if name in chosen}
    worst = min([name for name in HEADLINES if name in details] or details,
                key=lambda name: details[name]["won_back"].value)
    return stats.Result(details[worst]["won_back"], f"the share of the lost time that auto wins back in {worst}",
                        {"seconds": seconds, "scenarios": details, **checks}, samples)
