#!/usr/bin/env bats
# A job of 32 nodes: a tree of more than one level.

bats_require_minimum_version 1.5.0
load ../sandbox/cluster
load records

setup_file() {
    cluster_start --nodes 32 --slurm-conf SlurmdDebug=debug3 --slurm-conf KillWait=5
}

teardown_file() {
    cluster_stop
}

# Messages that reached a recorder, by slurmd's logs; on one node, or on all.
delivered() {
    local logs=("$NIMC_SANDBOX"/log/slurmd-n*.log) tried refusal refused
    (($# == 1)) || logs=("$NIMC_SANDBOX/log/slurmd-$2.log")
    tried=$(cat "${logs[@]}" | grep -c "Entering _rpc_forward_data, address: /run/nimc/record/$1\.")
    # A refusal is logged by slurmd, by the child that connects for it, or by both, depending on the release.
    refusal="failed connecting to specified socket '/run/nimc/record/$1\\."
    refused=$(cat "${logs[@]}" | grep -c "_connect_as_other: $refusal")
    ((refused > 0)) || refused=$(cat "${logs[@]}" | grep -c "$refusal")
    echo $((tried - refused))
}

# Requests for information that the controller has had.
questions() {
    on login sdiag | awk -F 'count:' '/REQUEST_(JOB|NODE|PARTITION|BUILD)_INFO|REQUEST_CONFIG/ { sum += $2 } END { print sum + 0 }'
}

@test "32 nodes make one record, with one message up and one down for each, and no request to the controller" {
    job=$(submit -N32 --wrap 'srun --nimc=observe true && touch ran && sleep 300')
    wait_until --timeout 120 test -e "$NIMC_SANDBOX/work/ran"
    before=$(questions)
    as-user scancel "$job"
    wait_until record_has "$job" nodes=32/32,steps=1,none=32,
    wait_until all_delivered n{1..32}

    [ "$(questions)" = "$before" ]
    writes=$(write_count "$job") messages=$(delivered "$job")
    echo "# $writes write(s), $messages messages, $(delivered "$job" n1) of them to the first node" >&3
    # On a busy machine the epilogs may be so far apart that the first node writes what it has in between.
    if [ "$writes" = 1 ]; then
        ((messages >= 62 && messages <= 62 + 8))
    else
        ((writes <= 3 && messages <= 31 * (writes + 2)))
    fi
}

@test "32 nodes with nothing to say send one message each, and write nothing" {
    job=$(run_job -N32)
    wait_until queue_empty
    wait_until recorders_gone
    [ "$(delivered "$job")" = 31 ]
    wait_until job_state_is "$job" COMPLETED
    [ "$(write_count "$job")" = 0 ]
}

@test "when a node inside the tree is silent, those below it write for themselves" {
    job=$(submit -N32 --wrap 'srun --nimc=observe true && touch ran.again && sleep 300')
    wait_until --timeout 120 test -e "$NIMC_SANDBOX/work/ran.again"
    on n2 daemon stop slurmd
    as-user scancel "$job"
    wait_until record_has "$job" nodes=31/32,steps=1,none=31,
    wait_until all_delivered n1 n{3..32}
    [[ $(record_of "$job") == *nodes=31/32,*,heard=0/2-31,* ]]
}
