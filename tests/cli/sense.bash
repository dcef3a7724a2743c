# What the tests of load, probe, calibrate, train and predict share.
# shellcheck disable=SC2034 # the tests use these variables

top=$(readlink -f "$BATS_TEST_DIRNAME/../..")
stage=$(readlink -f "${NIMC_STAGE:-$top/build/stage}")
nimc=$stage/bin/nimc
shared=${NIMC_SHARED:-$top/../shared}
started=()

# holds EXPRESSION: whether the Python expression is true of `j`, the JSON in $output.
holds() {
    python3 -c 'import json, sys; j = json.load(sys.stdin); sys.exit(0 if eval(sys.argv[1]) else f"not so: {sys.argv[1]}")' \
        "$1" <<<"${output?}"
}

# eventually COMMAND...: wait until it succeeds.
eventually() {
    local deadline=$((SECONDS + 30))
    until "$@"; do
        ((SECONDS < deadline)) || return 1
        sleep 0.05
    done
}

# start COMMAND...: run a program in the background until stop_started.
start() {
    "$@" 3>&- &
    started+=($!)
}

stop_started() {
    ((${#started[@]})) || return 0
    kill "${started[@]}" 2>/dev/null || true
    wait "${started[@]}" 2>/dev/null || true
}

is_asleep() {
    [[ $(<"/proc/$1/comm") == sleep ]]
}

# make_network: two private namespaces, joined by v0 and v1. "${near[@]}" and "${far[@]}" run a program in them. The
# receive work of v0 lands on $hot_cpu, and the far end runs on $calm_cpu.
make_network() {
    ((EUID == 0)) || skip "a private network needs root"
    read -r hot_cpu calm_cpu _ < <(python3 -c 'import os; print(*sorted(os.sched_getaffinity(0)))')
    if [[ -z $calm_cpu ]] || ((hot_cpu > 30)); then
        skip "this needs two CPUs, one of them below 31"
    fi

    start unshare --net --mount sleep 600
    near=(nsenter --target $! --net --mount "--wd=$PWD")
    eventually is_asleep $!
    start unshare --net sleep 600
    far=(nsenter --target $! --net taskset -c "$calm_cpu")
    eventually is_asleep $!
    "${near[@]}" sh -ec "mount -t sysfs sysfs /sys
        ip link add v0 type veth peer name v1 netns $!
        ip address add 192.0.2.1/24 dev v0
        ip link set v0 up
        printf '%x' $((1 << hot_cpu)) >/sys/class/net/v0/queues/rx-0/rps_cpus"
    "${far[@]}" sh -ec 'ip address add 192.0.2.2/24 dev v1; ip link set v1 up'
}

has_sink() {
    [[ $("${near[@]}" ss -Hlun sport = :9000) ]]
}

has_traffic() {
    (($("${near[@]}" cat /sys/class/net/v0/statistics/rx_bytes) > 1000000))
}

start_traffic() {
    start "${near[@]}" "$nimc" load sink --port 9000 --seconds 120
    eventually has_sink
    start "${far[@]}" "$nimc" load send --to 192.0.2.1:9000 --rate 60MB/s --segment 64 --seconds 120 >/dev/null
    eventually has_traffic
}
