#!/usr/bin/env bats
# nimc status and nimc survey.
# shellcheck disable=SC2016,SC2154  # expanded by the job's shell or by jq; set by run

bats_require_minimum_version 1.5.0

load step

setup_file() { cluster_start; }
teardown_file() { cluster_stop; }
setup() { step_setup; }
teardown() { step_teardown; }

# start SCRIPT SRUN_OPTION...: a step whose tasks run SCRIPT. Sets STEP and JOB.
start() {
    as-user srun --quiet "${@:2}" sh -c 'echo $SLURM_JOB_ID >$0.job; '"$1" "$GATE" 3>&- &
    STEP=$!
    wait_until test -s "$GATE.job"
    JOB=$(<"$GATE.job")
}

# says FILTER COMMAND...: COMMAND's JSON meets the condition.
says() {
    "${@:2}" --json >"$GATE.json" && jq -c . "$GATE.json" && jq -e "$1" "$GATE.json"
}

# send NODE USER PORT: light traffic to a socket of that user.
send() {
    in_background "$1" as-user --user "$2" nimc-load sink --port "$3" --seconds 60
    wait_until sink_listens "$1" "$3"
    in_background login nimc-load send --to "$(on login getent hosts "$1-fab" | cut -d' ' -f1):$3" \
        --rate 5MB/s --segment 64 --seconds 60
}

# add_ipv6 HOST ADDRESS
add_ipv6() {
    on "$1" sh -c 'echo 0 >/proc/sys/net/ipv6/conf/fab0/disable_ipv6 && ip address replace $0/64 dev fab0 nodad' "$2"
}

no_status_step() {
    ! on login squeue --steps --noheader --format %j | grep nimc-status
}

@test "a job's owner sees the worst node first, and the peers of nobody else" {
    send n2 tester 9001
    send n2 neighbour 9002
    start "$SPIN" -N2 --ntasks-per-node=1 --cpu-bind=map_cpu:0 --exclusive --nimc=observe
    peer=$(on login getent hosts login-fab | cut -d' ' -f1)

    wait_until --timeout 15 says '.steps[0].sources | any(.kind == "other" and .port == 9002 and .peer != null)' on n2 nimc status
    wait_until --timeout 15 says '[.nodes[].node] == ["n2", "n1"] and (.nodes[0] | .slowdown > 1 and .device == "fab0" and
        .action == "none" and any(.sources[]; .kind == "job" and .port == 9001 and .peer == "'"$peer"'") and
        any(.sources[]; .kind == "other"))' as-user nimc status -j "$JOB"
    jq -e '[.. | objects | select(.kind == "other") | .peer, .port] | unique == [null]' "$GATE.json"
    run -0 on n2 as-user nimc status
    [[ $output == *"$JOB.0"* && $output != *udp/9002* ]]

    says '.steps == [] and .hidden_steps == 1' on n2 as-user --user neighbour nimc status
    run -1 as-user --user neighbour nimc status -j "$JOB"
    [[ $output == "nimc: job $JOB is somebody else's;"* ]]
    says '.nodes | length == 2 and all(.state == "watched")' on login nimc status -j "$JOB"

    rm "$GATE"
    wait "$STEP"
    record=$(record_of "$JOB")
    [[ $record == *own-s=* && $record == *other-s=* && $record != *"$peer"* ]]
}

@test "TCP over IPv6 from the port of NFS to a socket of root is a file system's" {
    [[ -e /proc/sys/net/ipv6 ]] || skip "needs IPv6"
    add_ipv6 login fd00::254
    add_ipv6 n1 fd00::1
    in_background login timeout 60 python3 -c 'import socket, time
peer = socket.create_server(("fd00::254", 2049), family=socket.AF_INET6).accept()[0]
while True:
    peer.sendall(bytes(100000))
    time.sleep(0.001)'
    wait_until on login sh -c 'ss -Hltn "sport = 2049" | grep .'
    in_background n1 bash -c 'exec timeout 60 cat </dev/tcp/fd00::254/2049 >/dev/null'
    start "$WAIT" -w n1 --nimc=observe
    wait_until --timeout 15 says '.steps[0].sources[0] | del(.share) ==
        {kind: "filesystem", peer: "fd00::254", protocol: "tcp", port: 2049}' on n1 as-user nimc status
}

@test "on a terminal it refreshes from one step, shows what is held, and ends with the job" {
    start "$WAIT" -w n1 --exclusive --nimc=reserve -n1 -c1 --cpu-bind=cores
    as-user script -qefc "nimc status -j $JOB" /dev/null </dev/null >"$GATE.screen" 3>&- &
    viewer=$!
    wait_until awk '/worst first/ { n++ } END { exit n < 2 }' "$GATE.screen"
    grep -E "^n1 +$JOB.0 .* reserve .* CPU $(reserved_now) " "$GATE.screen"
    [[ $(on login squeue --steps --noheader --format '%i %j' | grep nimc-status) == "$JOB.1 nimc-status" ]]
    rm "$GATE"
    wait "$viewer"
    grep "Job $JOB has ended" "$GATE.screen"
}

@test "a job that never asked, is pending, has ended or is unknown gets a plain answer" {
    start "$WAIT" -w n1
    run -0 as-user nimc status -j "$JOB"
    [[ $output == "Job $JOB is running, but none of its steps is using nimc. It did not ask for nimc, or "* ]]
    wait_until no_status_step
    held=$(submit --hold --array=1-5:2 <<<true)
    says '.state == "pending" and .nodes == []' as-user nimc status -j "${held}_3"
    run -1 as-user nimc status -j "${held}_2"
    [[ $output == "nimc: Slurm knows no job ${held}_2;"* ]]
    as-user scancel "$held"
    says '.state == "ended"' as-user nimc status -j "$held"
    run -1 as-user nimc status -j 999999
    run -2 as-user nimc status -j two
    run -0 as-user nimc status
    [[ $output == "No job on this host is using nimc."* ]]
}

@test "an array and a heterogeneous job are shown whole or in part, and asking is no step of nimc's" {
    configure 'default_mode = observe'
    array=$(submit --array=4,5 <<<"sh -c '$WAIT' $GATE")
    wait_until --timeout 15 says '[.nodes[].job] | unique | length == 2 and all' as-user nimc status -j "$array"
    says '.nodes | length == 1 and (.[0].steps | map(.step) == ["batch"])' as-user nimc status -j "${array}_4"
    as-user scancel "$array"
    wait_until queue_empty

    start "$WAIT" -w n1 : -w n2
    job=$(on login squeue --noheader --format %i | sed -n 's/+0$//p')
    wait_until --timeout 15 says '[.nodes[] | select(.state == "watched").node] | sort == ["n1", "n2"]' as-user nimc status -j "$job"
    says '[.nodes[] | .node, .state] == ["n2", "watched"]' as-user nimc status -j "$job+1"
    rm "$GATE"
    wait "$STEP"
    # The backfill scheduler has left the nodes "planned".
    as-user srun --quiet -N2 true
    wait_until --timeout 15 on login sh -c '[ "$(sinfo --noheader --format %T)" = idle ]'
}

@test "survey gives one row for each node, worst first, from programs that are not installed" {
    install -Dt tree "$NIMC_SANDBOX/stage/bin/nimc" "$NIMC_SANDBOX/stage/libexec/nimc/nimc-survey"
    traffic_start n2
    says '[.nodes[].node] == ["n2", "n1"] and .nodes[1].reason == "quiet" and (.nodes[0] | .device == "fab0" and
        .traffic_share > 0 and .peak_rx_bytes_per_s > 0 and .slowdown > 1 and .slowdown_left <= .slowdown)' \
        as-user srun --quiet -N2 --ntasks-per-node=2 --cpu-bind=none tree/nimc survey --time 2s
    [[ $(jq -s length "$GATE.json") == 1 ]]
}

@test "survey shows progress on a terminal, and an interrupt there prints what all nodes have" {
    # shellcheck disable=SC2094  # the typist watches the screen
    { wait_until grep -qs 'Measuring: 1 ' "$GATE.screen" && printf '\3' && wait_until grep -q 'node(s)' "$GATE.screen"; } |
        as-user script -qefc 'srun --quiet -N2 --pty nimc survey --time 1min' /dev/null >"$GATE.screen"
    cat "$GATE.screen"
    [[ $(grep -cE '^n[12] +[0-9]+% ' "$GATE.screen") == 2 ]]
    run -1 grep 'In 60 s' "$GATE.screen"
    run -2 as-user nimc survey --time 5
}
