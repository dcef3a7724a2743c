"""One rank of LAMMPS in a job that has an idle core, with or without traffic."""

import re
import shutil
import time
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import cluster
import traffic

STEPS = 500
SEARCH_STEPS = 100
SRUN = ("srun", "-N1", "-n1", "-c1", "--exclusive", f"--nodelist={traffic.NODE}", "--mpi=pmix")


@dataclass
class Run:
    job: str
    seconds: float  # all of srun, so that nimc's own time counts against it
    loop_seconds: float  # as LAMMPS times itself
    cpus: list[int]
    action: str | None
    arrived_bytes_per_s: float
    messages: list[str]


def find_task() -> Path | None:
    """LAMMPS's directory in /proc. It is looked for, not wrapped in a script, so that the job's program is lmp."""
    for name in Path("/proc").glob("[0-9]*/comm"):
        try:
            if name.read_bytes() == b"lmp\n":
                return name.parent
        except OSError:
            continue
    return None


def inspect(task: Path) -> tuple[set[int], dict[str, str]]:
    """The task's CPUs and environment."""
    cpus = re.findall(r"Cpus_allowed_list:\s*(\S+)", (task / "status").read_text())[0]
    variables = (task / "environ").read_text(errors="replace").split("\0")
    return cluster.parse_cpus(cpus), dict(variable.partition("=")[::2] for variable in variables)


def run(*options: str, rate_bytes_per_s: float = 0, steps: int = STEPS) -> Run:
    shutil.copyfile(Path(__file__).with_name("lammps.in"), "lammps.in")
    cluster.wait_for_empty_queue()
    with traffic.flowing(rate_bytes_per_s) if rate_bytes_per_s else nullcontext() as sender:
        arrived_before, began = traffic.arrived_bytes(), time.perf_counter()
        srun = cluster.start(*SRUN, *options, "lmp", "-var", "steps", str(steps), "-in", "lammps.in", "-log", "none")
        # The environment appears a moment after the name.
        cluster.wait_until("LAMMPS to start", lambda: srun.poll() is not None or (
            (found := find_task()) is not None and (found / "environ").read_bytes()))
        task = find_task()
        if task is None:
            raise cluster.Failure(f"LAMMPS did not start: {cluster.finish(srun)[1]}")
        cpus, environment = inspect(task)
        if isinstance(sender, traffic.Sender):
            sender.keep_off(cpus)
        output, errors = cluster.finish(srun)
        seconds, arrived = time.perf_counter() - began, traffic.arrived_bytes() - arrived_before
    return Run(
        job=environment["SLURM_JOB_ID"],
        seconds=seconds,
        loop_seconds=float(re.findall(r"^Loop time of (\S+)", output, re.MULTILINE)[0]),
        cpus=sorted(cpus),
        action=environment.get("NIMC_ACTION"),
        arrived_bytes_per_s=arrived / seconds,
        messages=[line for line in errors.splitlines() if "nimc:" in line],
    )


def find_rate() -> float:
    """The rate of traffic that slows LAMMPS by traffic.SLOWDOWN."""
    cluster.progress("Looking for the rate that slows a plain loop 3-4 times")
    estimate = traffic.find_rate()
    cluster.progress("Checking it on LAMMPS")
    quiet = [run("--nimc=off", steps=SEARCH_STEPS) for _ in range(2)]
    cpus = set(quiet[0].cpus)
    if traffic.driver_cpu() not in cpus or not cpus <= cluster.core_of(traffic.driver_cpu()):
        raise cluster.Failure(f"Slurm bound the task to CPUs {sorted(cpus)}, not to the core that takes the traffic")
    quiet_seconds = min(each.loop_seconds for each in quiet)
    return traffic.find_rate(
        lambda rate: run("--nimc=off", rate_bytes_per_s=rate, steps=SEARCH_STEPS).loop_seconds / quiet_seconds, estimate
    )
