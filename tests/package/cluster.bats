#!/usr/bin/env bats
# The life of an install on a cluster, in order: install, enable, upgrade, remove; then the same from source.
# shellcheck disable=SC2016,SC2154  # expanded by the task's shell; show() sets them

bats_require_minimum_version 1.5.0

load clean
load ../slurm/step

setup_file() {
    clean_setup
    apt_get install /given/nimc_*.deb /given/nimc-login_*.deb
    cluster_start --no-plugin --nodes 1
}
setup() { step_setup; }
teardown() { step_teardown; }
teardown_file() { cluster_stop; }

# enable_plugin <PLUGSTACK_LINES
enable_plugin() {
    cat >"$NIMC_SANDBOX/plugstack.conf"
    on n1 daemon stop slurmd
    on n1 daemon start slurmd
}

# A job under traffic takes every installed piece: plugin, agent, sensor, LightGBM, model, recorder.
job_is_protected() {
    traffic_start n1
    run_seeing_traffic -n1 -c1 --exclusive sh -c "$SHOW"'; echo "$SLURM_JOB_ID"'
    show "${lines[0]}"
    [[ $action == reserve && $stderr == *"The model predicts a slowdown of "* ]]
    record_has "${lines[1]}" mode=auto action=reserve
    as-user nimc report --jobs "${lines[1]}" --parsable2 | grep reserve
}

# helpers_in DIRECTORY: traffic_start looks for nimc-load on the sandbox's PATH.
helpers_in() {
    ln -sf "$1/nimc-load" "$NIMC_SANDBOX/bin"
}

hold_reservation() {
    as-user srun --quiet -n1 -c1 --exclusive --nimc=reserve sh -c "$WAIT" "$GATE" 3>&- &
    wait_until reserved_now
    wait_until steered
}

steered() {
    [[ $(rps) != "${FOUND%%$'\n'*}" ]]
}

# next_version PACKAGE: the same files under a higher version, in $BATS_TEST_TMPDIR.
next_version() {
    local tree=$BATS_TEST_TMPDIR/$1
    dpkg-deb --raw-extract /given/"$1"_*.deb "$tree"
    sed -i -E 's/\+slurm[0-9.]+/&+next/' "$tree/DEBIAN/control"
    dpkg-deb -Znone --build "$tree"
}

@test "installing makes the system user, and enables nothing" {
    (($(id -u nimc) > 0 && $(id -u nimc) < 1000))
    run -0 find /etc -name '*nimc*'
    [[ $output == /etc/slurm/nimc.conf ]]
    run -1 grep -R --exclude=nimc.conf nimc /etc/slurm
    run -1 grep -Ev '^\s*(#|$)' /etc/slurm/nimc.conf
}

@test "with the example's plugstack line, srun --nimc=auto runs from the packages" {
    enable_plugin <<<"include /usr/share/nimc/plugstack.conf"
    helpers_in /usr/libexec/nimc
    job_is_protected
}

@test "an upgrade keeps an edited nimc.conf, and a running step's reservation" {
    echo 'default_mode = observe' >>/etc/slurm/nimc.conf
    next_version nimc
    next_version nimc-login
    hold_reservation
    # The sandbox's hosts hide the real /etc/slurm, and only n1 has the journal.
    dpkg --install "$BATS_TEST_TMPDIR"/nimc-login.deb "$BATS_TEST_TMPDIR"/nimc.deb
    on n1 dpkg --install "$BATS_TEST_TMPDIR"/nimc.deb
    [[ $(dpkg-query --show nimc) == *+next ]]
    [[ $(tail -n 1 /etc/slurm/nimc.conf) == 'default_mode = observe' ]]
    steered
}

@test "removing restores the node under a running step, and jobs go on" {
    hold_reservation
    on n1 dpkg --remove nimc
    run ! steered
    rm "$GATE"
    wait $!
    dpkg --remove nimc-login
    [[ -f /etc/slurm/nimc.conf ]]
    as-user srun true
}

@test "make install from a clone works with the clone gone" {
    [[ ! -e /usr/bin/nimc && ! -e /usr/lib/nimc ]]
    cp -R /given/installed/. /
    enable_plugin <<<"optional /usr/local/lib/slurm/nimc.so"
    helpers_in /usr/local/libexec/nimc
    job_is_protected
}
