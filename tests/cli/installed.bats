#!/usr/bin/env bats
# What each installed piece may depend on, and the order of the library's folders.

bats_require_minimum_version 1.5.0

setup() {
    STAGE=${NIMC_STAGE:-$BATS_TEST_DIRNAME/../../build/stage}
}

# links_only FILE LIBRARY...: it needs all of those, and beyond them only the C library and, if it is a program, the
# reader of JSON.
links_only() {
    local anyway='^(libc|ld-linux.*)$' needed
    [[ $1 == *.so ]] || anyway='^(libc|libm|ld-linux.*|libjansson)$'
    needed=$(readelf --dynamic "$STAGE/$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\.so.*/\1/p' | grep -Ev "$anyway" | LC_ALL=C sort | xargs)
    echo "$1 needs: $needed"
    [[ $needed == "${*:2}" ]]
}

@test "nimc.so needs only the C library, and nimc no compute library" {
    links_only lib/slurm/nimc.so
    links_only bin/nimc
}

@test "each helper links its own libraries and no other's" {
    links_only libexec/nimc/nimc-agent libbpf libhwloc libnl-3 libnl-route-3 libnuma
    links_only libexec/nimc/nimc-sensor lib_lightgbm libibverbs libpapi
    links_only libexec/nimc/nimc-diagnose libdw libelf libhwloc libnuma libz
    links_only lib/nimc/libnimc-heap.so
    links_only libexec/nimc/nimc-recorder libslurm
    links_only libexec/nimc/nimc-watchdog libhwloc libnl-3 libnl-route-3
    links_only libexec/nimc/nimc-report libslurm
    links_only libexec/nimc/nimc-model lib_lightgbm
    links_only libexec/nimc/nimc-node libhwloc libnl-3 libnl-route-3 libnuma
    links_only libexec/nimc/nimc-status libslurm
    links_only libexec/nimc/nimc-survey libbpf libhwloc libnuma libslurm
    links_only libexec/nimc/nimc-monitor libhwloc libnl-3 libnl-route-3
}

@test "the simulator links SimGrid" {
    [[ -x $STAGE/libexec/nimc/nimc-simulate ]] || skip "nimc was built without SimGrid"
    links_only libexec/nimc/nimc-simulate libgcc_s libhwloc libsimgrid libstdc++
}

@test "the helpers that root starts have no command for people" {
    for command in $("$STAGE/bin/nimc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p'); do
        for helper in nimc-agent nimc-recorder nimc-sensor nimc-watchdog; do
            run -2 "$STAGE/libexec/nimc/$helper" "$command" --help
            [[ $output == "nimc: $helper is a helper of nimc; see nimc --help" ]]
        done
    done
}

@test "nimc.so exports only what Slurm looks for" {
    run -0 nm --dynamic --defined-only --format=just-symbols "$STAGE/lib/slurm/nimc.so"
    [[ $output == *slurm_spank_init* && $output != *slurm_spank_job_* ]]
    run -1 grep -Ev '^(slurm_spank_[a-z_]+|plugin_(name|type|version)|spank_plugin_version)$' <<<"$output"
}

@test "nothing is setuid, and nothing is a script" {
    [[ -z $(find "$STAGE" -perm /6000 -type f) ]]
    for program in "$STAGE"/bin/* "$STAGE"/libexec/nimc/*; do
        readelf --file-header "$program" >/dev/null
    done
}

@test "every command has help, and takes --config" {
    commands=$("$STAGE/bin/nimc" --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
    [[ $commands == *run*plan*probe* ]]
    for command in $commands; do
        [[ $command != simulate || -x $STAGE/libexec/nimc/nimc-simulate ]] || continue
        run -0 "$STAGE/bin/nimc" "$command" --help
        [[ $output == "Usage: nimc $command"*"--config FILE"* ]]
    done
}

@test "a missing helper is named with its package" {
    install -D "$STAGE/bin/nimc" "$BATS_TEST_TMPDIR/bin/nimc"
    run -1 "$BATS_TEST_TMPDIR/bin/nimc" plan
    [[ ${lines[0]} == *"libexec/nimc/nimc-node, which is not installed here; it is in the package nimc" ]]
    [[ ${lines[1]} == *"srun --exclusive nimc plan" ]]
}

@test "a folder of the library uses only those before it" {
    cd "$BATS_TEST_DIRNAME/../../lib"
    allowed=
    for folder in base table facts ipc estimate policy node probe model act record slurm agent \
        tools/{load,calibrate,compare,report,doctor,monitor,diagnose,status,survey,simulate}; do
        allowed+="|$folder"
        run -1 grep -rnP "^#include \"(?!(${allowed#|})/)\w+/" "$folder"
    done
}
