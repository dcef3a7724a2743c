"""One run of the benchmark `packed`: a job on all of n1's cores, with or without its scenario's traffic."""

import os
import re
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cluster
import harm_network
import policy_workloads as workloads
import traffic
import watch
from policy_job import SRUN, OtherMachine

LATE_SHARE = 0.3  # of the quiet run time
LEAD_S = 0.2


@dataclass(frozen=True)
class Scenario:
    workload: str  # lammps, hpcc, or a stencil
    protocol: str
    flows: int
    is_late: bool = False
    is_saturating: bool = False

    @property
    def name(self) -> str:
        return (f"{self.workload}-{self.protocol}-{self.flows}"
                f"{'-late' * self.is_late}{'-saturating' * self.is_saturating}")


@dataclass
class Run:
    job: str
    seconds: float  # all of srun, so that nimc's own time counts against it
    packets_per_s: float  # that came through the receive path while the traffic flowed
    reordered: int  # TCP segments that came early
    retransmitted: int
    sender_share: float  # of a core; with the receive work that it does itself, where that is sent to its CPU
    home_share: float  # of the driver's CPU, that was spent in softirqs while the traffic flowed
    stolen_share: float  # of the CPUs, by the host beneath this machine


def build() -> None:
    workloads.build()
    cluster.run("cc", "-O2", "-D_GNU_SOURCE", "-o", "flows", str(workloads.HERE / "flows.c"), as_user=False)


def counter(host: str, name: str) -> int:
    """One of the kernel's network counters, such as Tcp:RetransSegs."""
    group, field = name.split(":")
    lines = "".join(cluster.node_file(host, f"net/{table}").read_text() for table in ("snmp", "netstat")).splitlines()
    names, values = (line.split() for line in lines if line.startswith(f"{group}:"))
    return int(values[names.index(field)])


def tcp_troubles() -> tuple[int, int]:
    return counter(traffic.NODE, "TcpExt:TCPOFOQueue"), counter("login", "Tcp:RetransSegs")


def stolen_s() -> float:
    return int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK") / len(cluster.online_cpus())


def softirq_s() -> float:
    """On the driver's CPU."""
    row = re.findall(rf"^cpu{traffic.driver_cpu()} (.*)", Path("/proc/stat").read_text(), re.MULTILINE)[0]
    return int(row.split()[6]) / os.sysconf("SC_CLK_TCK")


@contextmanager
def sink() -> Iterator[None]:
    """The firewall's rules make packets dear to receive but no dearer to send. Under off the sender works while its
    CPU's task waits, and so all of its time would count against spreading alone."""
    with harm_network.filtered(), harm_network.running(cluster.start(
            "on", traffic.NODE, *harm_network.URGENT, "./flows", "sink", str(harm_network.TCP_PORT),
            as_user=False)) as server:
        harm_network.await_listener(traffic.NODE, server)
        yield


def start_sender(protocol: str, flows: int, sends_per_s: float, device: str = "fab0") -> "subprocess.Popen[str]":
    """It stands for another machine, which would not wait for this one's tasks."""
    cpu, address = OtherMachine.cpu_beside({traffic.driver_cpu()}), socket.gethostbyname(harm_network.HOSTS[device])
    return cluster.start("chrt", "--fifo", "1", "taskset", "-c", str(cpu), "./flows", protocol, address,
                         str(harm_network.TCP_PORT), str(flows), f"{sends_per_s:.0f}", as_user=False)


def arrived_packets(protocol: str) -> int:
    if protocol == "udp":
        return traffic.arrived_bytes() // traffic.SEGMENT_BYTES
    return counter(traffic.NODE, "Tcp:InSegs")


def command(workload: str, size: int, arm: str) -> list[str]:
    if workload in workloads.STENCIL_SIDES:
        options = [*workloads.shape_options("threaded"), f"--export=ALL,OMP_NUM_THREADS={workloads.cores()}"]
        program = [f"./{workload}", str(size)]
    else:
        options = [*workloads.shape_options("packed"), "--mpi=pmix"]
        program = [workloads.executable(workload), *workloads.prepare(workload, "packed", size).split()]
    return [*SRUN, "--verbose", *options, f"--nimc={arm}", *program]


def run(scenario: Scenario, size: int, arm: str, sends_per_s: float = 0, quiet_s: float = 0) -> Run:
    """With a rate, the sink must be there. Late traffic needs the quiet run time."""
    words, senders, began_at = command(scenario.workload, size, arm), [], []

    def send() -> None:
        senders.append(start_sender(scenario.protocol, scenario.flows, sends_per_s))
        time.sleep(LEAD_S)
        began_at.append((time.perf_counter(), arrived_packets(scenario.protocol), softirq_s()))

    cluster.wait_for_empty_queue()
    timer = threading.Timer(LATE_SHARE * quiet_s * scenario.is_late, send if sends_per_s else lambda: None)
    timer.start()
    if not scenario.is_late:
        timer.join()
    try:
        troubles, stolen, began = tcp_troubles(), stolen_s(), time.perf_counter()
        errors = cluster.finish(cluster.start(*words))[1]
        ended, arrived, worked = time.perf_counter(), arrived_packets(scenario.protocol), softirq_s()
        sender_s = sum(watch.cpu_seconds(Path(f"/proc/{sender.pid}")) for sender in senders)
        reordered, retransmitted = (now - before for now, before in zip(tcp_troubles(), troubles))
    finally:
        timer.join()
        for sender in senders:
            sender.kill()
            sender.communicate()
    at, packets, work_s = began_at[0] if began_at else (began, arrived, worked)
    return Run(re.findall(r"StepId=(\d+)", errors)[0], ended - began, (arrived - packets) / (ended - at), reordered,
               retransmitted, sender_s / (ended - at + LEAD_S), (worked - work_s) / (ended - at),
               (stolen_s() - stolen) / (ended - began))
