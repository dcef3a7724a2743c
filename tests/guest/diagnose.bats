#!/usr/bin/env bats
# nimc diagnose on two NUMA nodes. The guest cannot sample loads, so the samples are page faults.

bats_require_minimum_version 1.5.0
load guest

setup_file() {
    PARANOID=$(on login sysctl -n kernel.perf_event_paranoid)
    export PARANOID
}

teardown_file() {
    on login sysctl -q kernel.perf_event_paranoid="$PARANOID"
}

# name_of MARK: the object that is allocated on the line with that comment.
name_of() {
    echo "misplaced.c:$(grep -n "/\* $1 \*/" "$BATS_TEST_DIRNAME/misplaced.c" | cut -d: -f1)"
}

@test "where users may not sample, as on Debian, nimc names the setting and runs nothing" {
    on login sysctl -q kernel.perf_event_paranoid=3
    run -1 as-user nimc diagnose -- touch ran
    [[ $output == *'perf_event_paranoid at 2 or less (it is 3)'*'--samples FILE still works' ]]
    [[ ! -e $NIMC_SANDBOX/work/ran ]]
}

@test "an ordinary user learns the line of a misplaced array, its channel and the remedy" {
    on login sysctl -q kernel.perf_event_paranoid=2
    cc -O2 -g -pthread -o "$NIMC_SANDBOX/work/misplaced" "$BATS_TEST_DIRNAME/misplaced.c" -lnuma
    output=$(as-user nimc diagnose --json -- ./misplaced)
    jq -c '.notes, .objects[:6][]' <<<"$output"
    jq -e --arg own "$(name_of OWN)" --arg far "$(name_of FAR)" --arg mixed "$(name_of MIXED)" '
        def object($name): .objects[] | select(.name == $name);
        def about($count): . >= $count - 2 and . <= $count + 2;
        .sampler == "faults" and .contended == null and .ranked_by == "remote" and .lost == 0
        and (.channels | map(select(.remote)) | map([.from, .to])) == [[0, 1], [1, 0]]
        and [.objects[:2][].name] == [$far, $mixed]
        and (object($far) | .advice == "co-locate" and (.remote_samples | about(256)) and .bytes == 2097152
            and (.channels | map(select(.remote)) | map([.from, .to])) == [[1, 0]])
        and (object($mixed) | .advice == "interleave" and (.remote_samples | about(192)))
        and (object("table") | .kind == "static" and (.remote_samples | about(64)))
        and (object($own) | .advice == null and (.remote_samples | about(0)) and (.samples | about(1200)))' <<<"$output"
}

@test "calibration runs the four programs, places their data, and labels each run by its own timing" {
    on login taskset -c 0,4 nimc calibrate --part contention --sampler faults --size 1 --run-time 5ms --repeats 1
    cat "$NIMC_SANDBOX/work/contention.csv"
    awk -F, 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i; next }
        { runs[$at["program"]]++; speedup = $at["speedup"] }
        speedup > 1.1001 && $at["contended"] != "yes" || speedup < 1.0999 && $at["contended"] != "no" { wrong = 1 }
        $at["program"] != "bandit" && $at["data"] == "one-node" && ($at["from"] != 1 || $at["to"] != 0) { wrong = 1 }
        # The remote thread touches 128 pages, and none may be gone before its node is looked up.
        $at["program"] != "bandit" && $at["data"] == "one-node" && $at["samples"] < 128 { wrong = 1 }
        END { exit wrong || runs["sumv"] runs["dotv"] runs["countv"] runs["bandit"] != "2223" }' \
        "$NIMC_SANDBOX/work/contention.csv"
    run -2 "${NIMC_STAGE:-$BATS_TEST_DIRNAME/../../build/stage}/bin/nimc" train --contention \
        "$NIMC_SANDBOX/work/contention.csv" -o "$BATS_TEST_TMPDIR"
    [[ $output == *'"faults" gives no latencies'* ]]
}
