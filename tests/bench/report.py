"""How long does nimc report take against sacct on the same jobs, and does a saved file's size cost only time?"""

import os
import subprocess
import time
from pathlib import Path

import cluster
import jobs
import stats

ROUNDS = 5
DATABASE_JOBS = 100_000
SAVED_ROWS = (100_000, 1_000_000)
BATCH = 1000
SELECTION = ("--allusers", f"--starttime=now-{jobs.DAYS + 2}days")


def sql(statements: str) -> None:
    subprocess.run(["mariadb", "--no-defaults", "slurm_acct_db"], input=statements, text=True, check=True)


def fill_database() -> None:
    """Straight into slurmdbd's table, since running so many jobs would take hours."""
    columns = (
        "id_job, id_user, id_group, job_name, account, `partition`, nodelist, cpus_req, tres_alloc, state,"
        "time_submit, time_eligible, time_start, time_end, system_comment"
    )
    rows = [
        f"({job.number}, {3000 + job.user}, 3000, 'run{job.number}', 'project{job.user % 12}', '{job.partition}',"
        f"'{job.nodes}', {job.cpus}, '1={job.cpus}', 3, {job.start}, {job.start}, {job.start}, {job.end},"
        f"'{job.record}')"
        for job in jobs.generate(DATABASE_JOBS)
    ]
    batches = (",".join(rows[first:][:BATCH]) for first in range(0, len(rows), BATCH))
    sql("set sql_mode = '';" + "".join(f"insert into sandbox_job_table ({columns}) values {part};" for part in batches))


def timed(command: tuple[str, ...], least_lines: int) -> tuple[float, int]:
    """Seconds and peak resident bytes."""
    # A child's peak starts at its parent's, so the command is started by a small program.
    launcher = ("time", "--format=%M", "--output=peak")
    with open("output", "w") as output:
        began = time.perf_counter()
        status = subprocess.call((*launcher, *command), stdout=output)
        seconds = time.perf_counter() - began
    with open("output", "rb") as written:
        lines = sum(1 for _ in written)
    if status != 0 or lines < least_lines:
        raise cluster.Failure(f"{command} exited with {status} after {lines} lines")
    os.remove("output")
    return seconds, 1024 * int(Path("peak").read_text())


def measure(rounds: int) -> stats.Result:
    cluster.progress("Making up the jobs")
    fill_database()
    sacct = ("sacct", *SELECTION, "--allocations", "--parsable2", "--format=" + jobs.HEADER.replace("|", ","))
    commands = {
        "sacct": (sacct, DATABASE_JOBS),
        "nimc": (("nimc", "report", *SELECTION), DATABASE_JOBS),
        "nimc_json": (("nimc", "report", *SELECTION, "--json"), DATABASE_JOBS),
    }
    for count in SAVED_ROWS:
        with open(f"{count}.txt", "w") as saved:
            print(jobs.HEADER, file=saved)
            saved.writelines(job.row() + "\n" for job in jobs.generate(count))
        commands[f"saved_{count}"] = (("nimc", "report", f"--input={count}.txt", "--html"), 100)

    seconds: dict[str, list[float]] = {arm: [] for arm in commands}
    peaks = dict.fromkeys(commands, 0)
    for arm in stats.interleave(list(commands), rounds):
        took, peak = timed(*commands[arm])
        seconds[arm].append(took)
        peaks[arm] = max(peaks[arm], peak)
        cluster.progress(f"{arm}: {took:.2f} s")

    few, many = (seconds[f"saved_{count}"] for count in SAVED_ROWS)
    return stats.Result(
        stats.ratio(seconds["nimc"], seconds["sacct"]),
        f"the time of nimc report against that of sacct, each listing the same {DATABASE_JOBS:,} jobs",
        {
            "as_json": stats.ratio(seconds["nimc_json"], seconds["sacct"]),
            "time_for_ten_times_the_saved_rows": stats.ratio(many, few),
            "seconds": {arm: stats.median(samples) for arm, samples in seconds.items()},
            "peak_resident_bytes": peaks,
        },
        seconds,
    )
