# For the bats files of this directory: the sandbox's helpers, and those that differ in the guest. See docs/guest.md.

# shellcheck source=tests/sandbox/cluster.bash
source "${BASH_SOURCE[0]%/*}/../sandbox/cluster.bash"

# An emulated sender may never reach its rate, and would then keep its CPU from everything else.
# shellcheck disable=SC2034  # for traffic_start
SENDER_PRIORITY=()

# received_packets NODE
received_packets() {
    on "$1" cat "/sys/class/net/fab${1#n}/statistics/rx_packets"
}

# configure [LINE...]: make these lines the whole of nimc.conf.
configure() {
    printf '%s\n' "$@" >"$NIMC_SANDBOX/nimc.conf"
}

# guest_reset: for teardown. Ends all traffic and jobs, and empties nimc.conf.
guest_reset() {
    traffic_stop
    on login scancel --partition main
    wait_until queue_empty
    : >"$NIMC_SANDBOX/nimc.conf"
}
