"""What `packaging/quickstart demo` runs in the sandbox: LAMMPS under traffic, without and with nimc."""

import cluster
import lammps
import recovery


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


def main() -> None:
    rate = lammps.find_rate()
    quiet = show("LAMMPS on a quiet node", "--nimc=off")
    off = show("The same while network traffic lands on its core", "--nimc=off", rate_bytes_per_s=rate)
    auto = show("The same traffic, with nimc", "--nimc=auto", "--nimc-explain", rate_bytes_per_s=rate)
    show_record(auto.job)
    print(f"--nimc=off   {off.seconds:6.2f} s  {off.seconds / quiet.seconds:.2f} times the quiet run")
    print(f"--nimc=auto  {auto.seconds:6.2f} s  {auto.seconds / quiet.seconds:.2f} times the quiet run")
    share = recovery.won_back(quiet.seconds, off.seconds, auto.seconds)
    print(f"nimc won back {share:.0%} of the lost time. These are single runs; tests/bench/run recovery repeats them.")


if __name__ == "__main__":
    with cluster.plain_errors():
        main()
