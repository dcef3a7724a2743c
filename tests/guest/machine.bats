#!/usr/bin/env bats
# The guest is the machine that the other files take it for.

bats_require_minimum_version 1.5.0
load guest

teardown() { guest_reset; }

@test "a command's words, input, output and status pass unchanged" {
    # shellcheck disable=SC2016  # expanded in the guest
    run -7 --separate-stderr on n2 sh -c 'hostname; cat; echo "$1" >&2; exit 7' sh $'it\'s $HOME\n*' <<<input
    [[ $output == $'n2\ninput' ]]
    # shellcheck disable=SC2154  # set by run
    [[ $stderr == $'it\'s $HOME\n*' ]]
}

@test "each node has one verbs device, on its own NUMA node, and no route out" {
    local look='ibv_devinfo -l | grep -o "rxe."; cat /sys/class/net/fab?/device/../numa_node; ip route show default'
    [[ $(on n1 sh -c "$look") == $'rxe1\n1' ]]
    [[ $(on n2 sh -c "$look") == $'rxe2\n0' ]]
}
