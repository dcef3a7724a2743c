#!/usr/bin/env bats
# RDMA writes as test traffic: nimc load, and nimc calibrate.

bats_require_minimum_version 1.5.0
load guest

teardown() { guest_reset; }

# sink_start: n1 takes one sender's writes, and leaves its count in sink.json. Sets SINK.
sink_start() {
    on n1 nimc load sink --device rxe1 --port 9100 --count --json >"$BATS_TEST_TMPDIR/sink.json" 3>&- &
    SINK=$!
}

send() {
    on n2 nimc load send --device rxe2 --to n1-fab:9100 --json "$@"
}

@test "every byte of a stream crosses the wire into the sink's buffer" {
    before=$(on n1 cat /sys/class/net/fab1/statistics/rx_bytes)
    sink_start
    send --rate unlimited --bytes 5000003 | jq -e '.bytes == 5000003'
    wait "$SINK"
    jq -e '.bytes == 5000003' "$BATS_TEST_TMPDIR/sink.json"
    (($(on n1 cat /sys/class/net/fab1/statistics/rx_bytes) - before > 5000003))
}

@test "a stream is whole 64 KiB writes, and never ahead of its rate" {
    sink_start
    send --rate 256KiB/s --seconds 2 | jq -e '.bytes > 0 and .bytes <= 8 * 65536 and .bytes % 65536 == 0'
    wait "$SINK"
}

@test "a sender whose sink is gone fails and says so" {
    in_background n1 nimc-load sink --device rxe1 --port 9101
    before=$(received_packets n1)
    on n2 nimc load send --device rxe2 --to n1-fab:9101 --rate 1MB/s 2>"$BATS_TEST_TMPDIR/said" 3>&- &
    sender=$!
    wait_until traffic_arrives n1 "$before"
    traffic_stop
    wait "$sender" || status=$?
    cat "$BATS_TEST_TMPDIR/said"
    ((status == 1))
    grep -q 'other end' "$BATS_TEST_TMPDIR/said"
}

@test "an unknown device is refused with the list of those there are" {
    run -2 on n2 nimc load send --device mlx5_0 --to n1-fab:9100 --rate 1MB/s
    [[ $output == 'nimc: there is no verbs device "mlx5_0"; this node has rxe2' ]]
}

@test "calibration on a verbs device measures under the peer's RDMA writes" {
    packets=/sys/class/infiniband/rxe1/ports/1/hw_counters/rcvd_pkts
    before=$(on n1 cat $packets)
    # An emulated NIC can stand still for longer than the usual window, and probing every emulated CPU is slow.
    configure 'probe_window = 300ms'
    on n1 taskset -c 4,6 nimc calibrate --config "$NIMC_SANDBOX/nimc.conf" --peer 'on n2' --device rxe1 \
        --workloads compute --runs 2 --output rdma.csv
    (($(on n1 cat $packets) > before))
    awk -F, '/^#/ { next }
        !named { for (i = 1; i <= NF; i++) column[$i] = i; named = 1; next }
        $column["segment_bytes"] == 65536 && $column["received_bytes_per_s"] > 0 { found = 1 }
        END { exit !found }' "$NIMC_SANDBOX/work/rdma.csv"
}
