# One guest for the whole suite: the one that `run --keep` left up, or else one of the suite's own.

# shellcheck source=tests/sandbox/cluster.bash
source "${BASH_SOURCE[0]%/*}/../sandbox/cluster.bash"

setup_suite() {
    SANDBOX_RUN=${BASH_SOURCE[0]%/*}/run
    local answer=$BATS_SUITE_TMPDIR/guest
    : >"$answer"
    # The guest lives for as long as the command's input stays open.
    # shellcheck disable=SC2016  # expanded inside the guest
    exec {GUEST_LIFE}> >(exec "$SANDBOX_RUN" -- sh -c 'echo "$NIMC_SANDBOX"; exec cat' >"$answer" 3>&- 4>&-)
    SANDBOX_PID=$!
    wait_until --timeout 660 guest_settled "$answer"
    NIMC_SANDBOX=$(<"$answer")
    [[ -n $NIMC_SANDBOX ]] || return
    export NIMC_SANDBOX PATH=$NIMC_SANDBOX/bin:$PATH
}

guest_settled() {
    [[ -s $1 ]] || process_gone "$SANDBOX_PID"
}

teardown_suite() {
    exec {GUEST_LIFE}>&-
    cluster_stop
}
