"""How near to --nimc-rate does a throttled step send, as counted on the other node?"""

import json

import cluster
import stats
import traffic

ROUNDS = 5
RATES_MB_PER_S = (10, 100, 500)
SEND_S = 2
# Near the MTU, so that headers, which the cap counts and the sink does not, are half a percent of the bytes.
SEGMENT_BYTES = 8192


def received_bytes_per_s(*options: str) -> float:
    cluster.wait_for_empty_queue()
    sink = traffic.start_sink("n2", "--seconds", str(traffic.LIMIT_S), "--count", "--json")
    cluster.run("srun", "-n1", "--nodelist=n1", *options, "nimc-load", "send", "--to", traffic.address("n2"),
                "--rate", "unlimited", "--segment", str(SEGMENT_BYTES), "--seconds", str(SEND_S))
    sink.terminate()
    rate = json.loads(cluster.finish(sink)[0])["rate_bytes_per_s"]
    if rate is None:
        raise cluster.Failure(f"nothing that a step with {' '.join(options)} sent arrived on n2")
    return float(rate)


def measure(rounds: int) -> stats.Result:
    caps = {f"{rate}MB/s": rate * 1e6 for rate in RATES_MB_PER_S}
    received: dict[str, list[float]] = {arm: [] for arm in ("off", *caps)}
    for arm in stats.interleave(list(received), rounds):
        options = ["--nimc=off"] if arm == "off" else ["--nimc=throttle", f"--nimc-rate={arm}"]
        received[arm].append(received_bytes_per_s(*options))
        cluster.progress(f"{len(received[arm])}/{rounds} {arm}: {received[arm][-1] / 1e6:.1f} MB/s")

    ratios = {arm: stats.median([rate / cap for rate in received[arm]]) for arm, cap in caps.items()}
    return stats.Result(
        max(ratios.values(), key=lambda figure: abs(figure.value - 1)),
        "the rate counted at the receiver against --nimc-rate, for the rate where they differ most",
        {"rounds": rounds, "received_to_asked": ratios, "unthrottled_bytes_per_s": stats.median(received["off"])},
        {"received_bytes_per_s": received},
    )
