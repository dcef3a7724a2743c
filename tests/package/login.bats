#!/usr/bin/env bats
# nimc-login alone, in a minimal system.

bats_require_minimum_version 1.5.0

load clean

setup_file() {
    clean_setup
    apt_get install /given/nimc-login_*.deb
}

@test "it brings no compute library, and its programs lack nothing" {
    run -0 ldconfig --print-cache
    [[ ! $output =~ libhwloc|libnuma|libpapi|libibverbs|libnl-|libgomp|libpmix ]]
    run -0 ldd /usr/bin/nimc /usr/libexec/nimc/* /usr/lib/*/slurm-wlm/nimc.so
    [[ $output != *"not found"* ]]
}

@test "nimc report reads saved accounting rows" {
    run -0 nimc report --input - --parsable2 <<END
JobID|User|State|SystemComment
281|ada|COMPLETED|nimc1:mode=auto,action=reserve,reason=idle-core,predicted=1.5,observed=1.0,app=lmp,worst=n1,nodes=1/1,steps=1
END
    [[ $output == *281*reserve* ]]
}

@test "a compute node's command names its package" {
    run -1 nimc plan
    [[ ${lines[0]} == *"it is in the package nimc" ]]
    [[ ${lines[1]} == *"srun --exclusive nimc plan" ]]
    run -1 nimc calibrate
    [[ $output == *"it is in the package nimc-tools" ]]
}

@test "it has the manual and the completion" {
    ls /usr/share/man/man{1/nimc.1,5/nimc.conf.5,8/spank_nimc.8}.gz /usr/share/bash-completion/completions/nimc
}

@test "Slurm cannot move to another release under it" {
    release=$(dpkg-query --show --showformat='${Version}' nimc-login | sed 's/.*+slurm//')
    # stand_in VERSION: install an empty package with the name of Slurm's.
    stand_in() {
        printf '%s\n' 'Package: slurm-wlm-basic-plugins' "Version: $1" 'Architecture: all' 'Maintainer: test' \
            'Description: test' | install -D -m 644 /dev/stdin "$BATS_TEST_TMPDIR/slurm/DEBIAN/control"
        dpkg-deb --build "$BATS_TEST_TMPDIR/slurm" && dpkg --install "$BATS_TEST_TMPDIR/slurm.deb"
    }
    for other in 17.11.2-1 "${release%.*}.12.0-1"; do
        run -1 stand_in "$other"
        [[ $output == *"nimc-login"*"breaks"* ]]
        dpkg --purge slurm-wlm-basic-plugins
    done
    stand_in "$release.99-1"
}

@test "nimc installs on top with all that it needs, and purging both leaves no file" {
    apt_get install /given/nimc_*.deb
    run -0 ldd /usr/libexec/nimc/* /usr/lib/nimc/*
    [[ $output == */lib/nimc/lib_lightgbm.so\ * && $output != *"not found"* ]]
    apt_get purge nimc nimc-login
    run -0 find /etc /usr /var/spool -name '*nimc*'
    [[ -z $output ]]
}
