#!/usr/bin/env bats
# A job on all of a node's cores.
# shellcheck disable=SC2016  # expanded by the job's shell

bats_require_minimum_version 1.5.0

load step

setup_file() { cluster_start; }
teardown_file() { cluster_stop; }
setup() { step_setup; }
teardown() { step_teardown; }

# fill MODE: start a task that works on each CPU. Sets STEP and JOB.
fill() {
    as-user srun --quiet -w n1 -n"$CPUS" --exclusive --cpu-bind=threads --nimc="$1" \
        sh -c 'echo $SLURM_JOB_ID $NIMC_ACTION >$0.job; '"$SPIN" "$GATE" 3>&- &
    STEP=$!
    wait_until test -s "$GATE.job"
    read -r JOB LAUNCH_ACTION <"$GATE.job"
}

is_rotating() {
    on n1 sh -c 'cat /run/nimc/journal.[0-9]* 2>/dev/null' | jq -e 'any(.leases[].devices[]; .rotates)' &&
        on n1 sh -c 'for _ in $(seq 100); do cat /sys/class/net/fab0/queues/rx-0/rps_cpus; done' |
        sort -u | awk 'END { exit NR < 2 }'
}

has_one_thread() {
    on n1 grep -qx $'Threads:\t1' "/proc/$(agents)/status"
}

@test "spread gives a queue all of the job's cores, rotates one heavy flow, and rests after it" {
    fill spread
    [[ $LAUNCH_ACTION == spread && $((16#$(rps | tr -d ,))) == $(((1 << CPUS) - 1)) ]]
    has_one_thread
    traffic_start n1
    wait_until --timeout 30 is_rotating
    traffic_stop
    wait_until --timeout 30 has_one_thread
    rm "$GATE"
    wait "$STEP"
    record_has "$JOB" action=spread reason=all-cores
}

has_sampled_two_tasks() {
    on n1 sh -c 'cat /run/nimc-observations/*' |
        jq -es --argjson cpus "$CPUS" 'any(.[]; .computing_share > 0 and (.peer_computing_share > 0 or $cpus > 2))'
}

@test "auto leaves a quiet full node alone, spreads late traffic, and samples its tasks to see whether that pays" {
    configure 'observations_dir = /run/nimc-observations'
    fill auto
    [[ $LAUNCH_ACTION == none && $(rps) == "${FOUND%%$'\n'*}" ]]
    traffic_start n1
    wait_until has_sampled_two_tasks
    on n1 sh -c 'grep -q "checking spread all-cores" /run/nimc-observations/*'
}

@test "a killed agent leaves nothing rotating" {
    fill spread
    traffic_start n1
    wait_until --timeout 30 is_rotating
    on n1 kill -KILL "$(agents)"
    rm "$GATE"
    wait "$STEP"
    wait_until --timeout 30 node_as_found
}

@test "a step joins what its batch script has spread" {
    job=$(submit --exclusive -n"$CPUS" --nimc=spread --output=script.out <<<'srun printenv NIMC_ACTION')
    wait_until job_state_is "$job" COMPLETED
    [[ $(sort -u script.out) == spread ]]
}

@test "nimc restore --all ends a rotation under a running step" {
    fill spread
    traffic_start n1
    wait_until --timeout 30 is_rotating
    on n1 nimc restore --all
    wait_until --timeout 30 has_one_thread
    [[ $(rps) == "${FOUND%%$'\n'*}" ]]
}
