#!/usr/bin/env bats
# The sharing model on two NUMA nodes: its calibration under RDMA writes, and where a placement puts the pages.
# shellcheck disable=SC2154  # run sets stderr

bats_require_minimum_version 1.5.0
load guest

setup_file() {
    cd "$NIMC_SANDBOX/work" || return
    cc -O2 -D_GNU_SOURCE -o memory_pages "$BATS_TEST_DIRNAME/memory_pages.c" -libverbs -lnuma
    on n1 taskset -c 0,4 nimc calibrate --part sharing --peer 'on n2' --device rxe1 --runs 1 --window 50ms --json \
        --output measured.sharing >calibration.json
    # Emulation has no memory to saturate, so the placements rest on made-up parameters: two cores get 10 GB/s alone,
    # and 6 GB/s beside the traffic.
    jq '.cores = 2 | .error_share = 0.02 | del(.measured) | (.local, .remote) = {
        core_bytes_per_s: 5e9, network_bytes_per_s: 4e9, floor_share: 1, alone_cores: 2, alone_peak_bytes_per_s: 10e9,
        shared_cores: 2, shared_peak_bytes_per_s: 10e9, shared_knee_bytes_per_s: 10e9, loss_to_knee_bytes_per_s: 0,
        loss_beyond_bytes_per_s: 0}' measured.sharing >saturated.sharing
    # Root reads no model from a directory that users can write.
    on n1 install -m 644 saturated.sharing /run
}

setup() {
    configure 'sharing_model = /run/saturated.sharing' '[driver rxe]' 'path = offload'
}

teardown_file() { guest_reset; }

# pages SRUN_OPTION...: where the pages of a task on n1 are.
pages() {
    run -0 --separate-stderr as-user srun -w n1 -n1 --exclusive --nimc=auto --nimc-explain "$@" ./memory_pages
}

@test "calibration fits at a local and a remote placement, and holds out all four" {
    jq -e '.local_numa == [0] and .remote_numa == [1] and .remote.network_bytes_per_s > 0 and
        .error_at_other_placements.network >= 0 and
        [.measured[] | [.data_numa, .buffers_numa, .held_out]] ==
            [[0, 0, false], [0, 0, true], [0, 1, true], [1, 0, true], [1, 1, false], [1, 1, true]]' \
        "$NIMC_SANDBOX/work/calibration.json"
}

@test "new buffers land off the saturated node, and all other memory stays on it" {
    pages -c4 --cpu-bind=mask_cpu:0x0f
    [[ $stderr == *'none (placed)'* ]]
    [[ $output == 'plan=1 pool=0/256 pool=0/256 small=16/0 data=256/0 later=256/0 own=256/0' ]]
}

@test "buffers are interleaved when the task saturates both nodes" {
    pages -c8
    [[ $output == 'plan=0,1 pool=128/128 pool=128/128 '* ]]
}

@test "a user's --mem-bind wins" {
    pages -c4 --cpu-bind=mask_cpu:0x0f --mem-bind=map_mem:0
    [[ $stderr == *'but the step binds its own memory'* ]]
    [[ $output == 'plan= pool=256/0 pool=256/0 '* ]]
}
