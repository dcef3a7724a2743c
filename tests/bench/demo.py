"""What `packaging/quickstart demo` runs in the sandbox: LAMMPS under traffic, without and with nimc."""

import statistics

import cluster
import lammps
import packed
import packed_job
import recovery

FULL_ROUNDS = 3  # two runs on a full node can differ by more than nimc gains
FULL_SECONDS = 3.0


def show(label: str, *options: str, rate_bytes_per_s: float = 0) -> lammps.Run:
    print(f"\n{label}\n$ {' '.join((*lammps.SRUN, *options))} lmp -in lammps.in ...", flush=True)
    run = lammps.run(*options, rate_bytes_per_s=rate_bytes_per_s)
    arrived = f", while {run.arrived_bytes_per_s / 1e6:.0f} MB/s arrived" if rate_bytes_per_s else ""
    print(*run.messages, f"{run.seconds:.2f} s on CPU {','.join(map(str, run.cpus))}{arrived}", sep="\n", flush=True)
    return run


def show_record(job: str) -> None:
    command = ("sacct", "-X", "-P", "-j", job, "-o", "JobID,SystemComment")
    print(f"\nWhat the site sees\n$ {' '.join(command)}", flush=True)
    cluster.wait_until("the record in sacct", lambda: "nimc1:" in cluster.run(*command))
    print(cluster.run(*command))


def time_a_full_node() -> tuple[float, ...]:
    print("Now LAMMPS with a rank on every core: quiet, under traffic, and under traffic with nimc", flush=True)
    packed_job.build()
    runs = packed.play(packed_job.Scenario("lammps", "udp", 64), FULL_ROUNDS, FULL_SECONDS)
    return tuple(statistics.median(run.seconds for run in runs[arm]) for arm in ("quiet", "off", "auto"))


def show_times(label: str, quiet_s: float, off_s: float, auto_s: float) -> None:
    print(f"\n{label}")
    print(f"  --nimc=off   {off_s:6.2f} s  {off_s / quiet_s:.2f} times the quiet run")
    print(f"  --nimc=auto  {auto_s:6.2f} s  {auto_s / quiet_s:.2f} times the quiet run")
    print(f"  nimc won back {recovery.won_back(quiet_s, off_s, auto_s):.0%} of the lost time.")


def main() -> None:
    rate = lammps.find_rate()
    quiet = show("LAMMPS on a quiet node", "--nimc=off")
    off = show("The same while network traffic lands on its core", "--nimc=off", rate_bytes_per_s=rate)
    auto = show("The same traffic, with nimc", "--nimc=auto", "--nimc-explain", rate_bytes_per_s=rate)
    show_record(auto.job)
    full = time_a_full_node()
    show_times("With a core to spare, the driver's work moves there", quiet.seconds, off.seconds, auto.seconds)
    show_times("With a rank on every core, it is spread over them", *full)
    print(f"\nThe first are single runs, and the second the medians of {FULL_ROUNDS}. The benchmarks recovery and "
          "packed of tests/bench/run repeat them more often.")


if __name__ == "__main__":
    with cluster.plain_errors():
        main()
