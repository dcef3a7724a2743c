#!/usr/bin/env bats
# What an administrator relies on: the off switch, crashes that leave nothing behind, and the bounds of a user's reach.
# They share one cluster, because starting it takes longer than most of them.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031  # expanded by the job's shell; show() and run set them

bats_require_minimum_version 1.5.0

load step

setup_file() { cluster_start; }
teardown_file() { cluster_stop; }

setup() {
    AGENT=$NIMC_SANDBOX/stage/libexec/nimc/nimc-agent
    step_setup
}

teardown() {
    [[ ! -e $AGENT.real ]] || mv -f "$AGENT.real" "$AGENT"
    rm -f "$NIMC_SANDBOX/nimc.off"
    [[ -z ${RPS_WAS_SET:-} ]] || set_rps "${FOUND%%$'\n'*}"
    step_teardown
}

IDLE=(--quiet -w n1 -n1 -c1 --exclusive)

# replace_agent: the script on standard input runs in place of each step's agent, which is "$0.real".
replace_agent() {
    [[ -e $AGENT.real ]] || mv "$AGENT" "$AGENT.real"
    install <(printf '#!/bin/bash\n[[ $1 == step ]] || exec "$0.real" "$@"\n' && cat) "$AGENT"
}

set_rps() {
    RPS_WAS_SET=yes
    on n1 sh -c 'echo "$0" >/sys/class/net/fab0/queues/rx-0/rps_cpus' "$1"
}

# doctor_warns CHECK TEXT
doctor_warns() {
    on n1 nimc doctor --json |
        jq -e --arg check "$1" --arg text "$2" 'any(.findings[]; .level == "warn" and .check == $check and (.text | contains($text)))'
}

@test "nimc off undoes a running step's changes and keeps new steps out, on that node alone" {
    submit -N2 --exclusive --output=off.out <<<"
        srun -N1 -w n1 -n1 -c1 --nimc=auto sh -c '$WAIT' $GATE
        srun -N2 -n2 -c1 --nimc=auto sh -c 'echo \$SLURMD_NODENAME \$NIMC_ACTION'"
    wait_until reserved_now
    run -1 as-user nimc off
    [[ $output == 'nimc: "nimc off" needs root' ]]
    on n1 nimc off --reason 'new firmware, 100%s'
    wait_until nothing_reserved
    [[ $(rps) == "${FOUND%%$'\n'*}" ]]
    doctor_warns switch "off on this node: new firmware"
    rm "$GATE"
    wait_until queue_empty
    cat off.out
    grep -F 'n1: nimc is switched off on this node: new firmware, 100%s; its changes were undone' off.out
    grep -F 'n1: nimc is switched off on this node: new firmware, 100%s; the job runs unchanged' off.out
    [[ $(grep '^n[12] ' off.out | sort | xargs) == "n1 none n2 reserve" ]]
}

@test "the cluster's switch needs no agent and no valid configuration, and tells only those who asked" {
    configure 'default_mode = auto' 'no such key = 1'
    replace_agent <<<': >"$0.started"'
    on login nimc off --cluster
    run -0 as-user salloc --quiet -N2 sh -c 'srun true; srun --nimc=auto true'
    [[ $output == "nimc: n1: nimc is switched off on the cluster; the job runs unchanged" && ! -e $AGENT.started ]]
    [[ $(on n1 nimc on) == "nimc is still off for the whole cluster; run nimc on --cluster" ]]
    on login nimc on --cluster
    as-user srun "${IDLE[@]}" true
    rm "$AGENT.started"
}

@test "the cluster's switch follows PlugStackConfig, and says so if the steps may not see it" {
    local site=$BATS_TEST_TMPDIR
    mkdir "$site/etc" "$site/nimc"
    sed "s|^PlugStackConfig=.*|PlugStackConfig=$site/stack|" "$NIMC_SANDBOX/slurm.conf" >"$site/etc/slurm.conf"
    switch() { on login env SLURM_CONF="$site/etc/slurm.conf" nimc "$@" --cluster; }
    echo "optional nimc.so config=$site/nimc/nimc.conf" >"$site/stack"
    switch off
    [[ -e $site/nimc/nimc.off && ! -e $site/etc/nimc.off ]]
    switch on --config "$site/etc/../nimc/nimc.conf"
    [[ ! -e $site/nimc/nimc.off ]]
    run -1 switch off --config "$site/nimc.conf"
    [[ $output == *"they look for $site/nimc/nimc.off"* ]]
    echo "optional nimc.so config=nimc/nimc.conf" >"$site/stack"
    switch off
    rm "$site/etc/nimc.off"
    : >"$site/stack"
    run -1 switch off
    [[ $output == *"no line of $site/stack loads nimc.so"* ]]
}

@test "a node that fails in job after job stops trying and says so, until nimc on" {
    configure 'max_failures = 2' 'state_dir = /proc/nimc'
    as-user srun "${IDLE[@]}" --nimc=auto true
    configure 'max_failures = 2'
    replace_agent <<<'exit 1'
    as-user srun "${IDLE[@]}" --nimc=auto true
    mv -f "$AGENT.real" "$AGENT"

    run -0 --separate-stderr as-user srun "${IDLE[@]}" --nimc=auto printenv NIMC_ACTION
    [[ $stderr == *"stopped trying on this node, after failing in 2 job(s) in a row (nimc-agent failed: "* ]]
    [[ $output == none ]]
    doctor_warns failures "stopped trying"
    on n1 nimc on
    [[ $(as-user srun "${IDLE[@]}" --nimc=auto printenv NIMC_ACTION) == reserve ]]
}

@test "a step that only observes takes one failure off the count, and one with a remedy all" {
    replace_agent <<<'exit 1'
    for _ in 1 2 3; do as-user srun "${IDLE[@]}" --nimc=auto true; done
    mv -f "$AGENT.real" "$AGENT"
    as-user srun "${IDLE[@]}" --nimc=observe true
    wait_until on n1 grep -q '^nimc-failures-1 2 ' /run/nimc/failures
    as-user srun "${IDLE[@]}" --nimc=reserve true
    wait_until on n1 test ! -e /run/nimc/failures
}

# kill_at_every_write CALLS OPTION...: run steps with those options. strace kills the first one's agent as it enters the
# first of those system calls, the second one's at the second, and so on.
kill_at_every_write() {
    configure 'max_failures = 0'
    replace_agent <<<"exec strace -D -f -b execve -qq -o $GATE.trace -e 'trace=$1' \$(<$GATE.fault) \"\$0.real\" \"\$@\""
    install -m 666 /dev/null "$GATE.fault"
    run -0 on n1 as-user salloc --quiet -w n1 --exclusive bash -c "$(<"$BATS_TEST_DIRNAME/each-write")" - "$GATE" "${@:2}"
    (($(grep -c 'the job runs unchanged' <<<"$output") >= 8 && $(grep -c 'have been undone' <<<"$output") >= 3))
}

@test "a reservation is whole or absent, and then undone, at whichever write its agent dies" {
    set_rps 0
    kill_at_every_write '/^(p?write|send|rename|unlink|mkdir|fchmod|sched_setaffinity)' -c"$CPUS" --nimc=reserve
}

@test "so is a throttle" {
    kill_at_every_write '/^(write|sendmsg|unlink|mkdirat)' -c1 --nimc=throttle --nimc-rate=100MB/s
}

@test "after random kills of the agent and slurmstepd, the node is as it was" {
    local victims=('-$$' '$PPID' '$PPID -$$') options=(--nimc=reserve '--nimc=throttle --nimc-rate=100MB/s')
    configure 'max_failures = 0'
    RANDOM=${NIMC_TEST_SEED:-1}
    for ((round = 0; round < 6 * ${NIMC_TEST_EFFORT:-1}; round++)); do
        # Half of the kills come in the launch's first milliseconds.
        printf -v delay '0.%03d' $((RANDOM % 2 ? RANDOM % 20 : RANDOM % 200))
        echo "round $round: ${options[round % 2]}: kill ${victims[round % 3]} after $delay s"
        rm -f "$GATE.killed"
        : >"$GATE.$round"
        replace_agent <<<"setsid sh -c \"sleep $delay; kill -9 ${victims[round % 3]}; : >$GATE.killed\" 3>&- &
            exec \"\$0.real\" \"\$@\""
        # shellcheck disable=SC2086  # several words
        as-user srun "${IDLE[@]}" --job-name=doomed ${options[round % 2]} sh -c "$WAIT" "$GATE.$round" 3>&- &
        wait_until test -e "$GATE.killed"
        rm "$GATE.$round"
        if ((round % 3 == 0)); then
            wait $!
        else
            as-user scancel --name=doomed
        fi
        wait_until queue_empty
        wait_until node_as_found
    done
}

@test "nimc off works with a hung agent and a read-only disk" {
    as-user srun "${IDLE[@]}" --nimc=auto sh -c ": >\$0.up; $WAIT" "$GATE" 3>&- &
    wait_until test -e "$GATE.up"
    on n1 kill -STOP "$(agents)"
    on n1 mount --bind -o ro /var/spool/nimc /var/spool/nimc
    run on n1 nimc off
    on n1 umount --lazy /var/spool/nimc
    [[ $status == 0 && $output == *"only until it reboots"* && $(rps) == "${FOUND%%$'\n'*}" ]]
    on n1 kill -CONT "$(agents)"
    rm "$GATE"
    wait $!
    [[ $(as-user srun "${IDLE[@]}" --nimc=auto true 2>&1) == *"switched off on this node"* ]]
}

@test "a state directory that is full, or read-only, costs one line and changes nothing" {
    set_rps 0
    configure 'state_dir = /run/small'
    on n1 sh -c 'mkdir /run/small && mount -t tmpfs -o size=4k,mode=755 tmpfs /run/small && echo >/run/small/filler'
    for fault in 'No space left' 'Read-only file system'; do
        run -0 --separate-stderr as-user srun "${IDLE[@]}" --nimc=reserve sh -c "$SHOW"
        [[ ${#stderr_lines[@]} == 1 && $stderr == *"$fault"*"the job runs unchanged" ]]
        show "$output"
        [[ $action == none && $steered != *[1-9a-f]* ]]
        wait_until on n1 mount -o remount,ro /run/small
    done
}

@test "nothing in a job's environment reaches root's helpers, and they map no file that a user can write" {
    needs_pmix
    echo 'modes = off' >"$GATE.conf"
    mkfifo -m 666 "$GATE.up"
    as-user srun --quiet -N2 --mpi=pmix --nimc=throttle --nimc-rate=100MB/s --chdir=/tmp \
        --export="ALL,LD_LIBRARY_PATH=$PWD,HWLOC_XMLFILE=$GATE.conf,NIMC_CONF=$GATE.conf,MARK=theirs" \
        sh -c '[ "$SLURM_NODEID" = 1 ] || echo "$NIMC_ACTION" >"$0.up";'"$WAIT" "$GATE" 3>&- &
    [[ $(timeout 60 cat "$GATE.up") == throttle ]]
    agent=/proc/$(agents)
    [[ $(on n1 cut -zd= -f1 "$agent/environ" | xargs -0) == "PATH LC_ALL OMP_NUM_THREADS SLURM_CONF SLURMD_NODENAME" ]]
    [[ $(on n1 readlink "$agent/cwd") == / ]]
    mapfile -t mapped < <(on n1 awk '$6 ~ /^\// { print $6 }' "$agent/maps" | sort -u)
    [[ ${mapped[*]} == */run/nimc/limit.* && -n $(on n1 find /dev/shm -name 'nimc.*' -user tester) ]]
    [[ -z $(on n1 find "${mapped[@]}" ! -user root -o -perm /022) ]]
}

@test "a user cannot claim the node, pass the site's limits, or touch the journal or the record" {
    configure 'min_rate = 100MB/s' 'modes = reserve'
    install /bin/true "x,action=throttle nimc1:"
    run -0 --separate-stderr as-user salloc --quiet -w n1 -n1 bash -c '
        export SLURM_CPUS_ON_NODE=64 SLURM_JOB_CPUS_PER_NODE=64
        echo "$SLURM_JOB_ID"
        srun --nimc=reserve sh -c "$0" 2>/dev/null
        SLURM_SPANK__SLURM_SPANK_OPTION_nimc_nimc=throttle srun printenv NIMC_ACTION 2>/dev/null
        srun --nimc=reserve "./x,action=throttle nimc1:" 2>/dev/null
        srun sh -c "touch /run/nimc/x /run/nimc/failures /var/spool/nimc/off.n1 /var/spool/nimc/n1/running/x 2>&1 | grep -c denied"
        ' "$SHOW"
    show "${lines[1]}"
    [[ $action == none && $steered == "$(rps)" && ${lines[2]} == none && ${lines[3]} == 4 ]]
    record_has "${lines[0]}" action=none
    [[ $(job_field "${lines[0]}" SystemComment | grep -o 'nimc1:\|,action=' | xargs) == "nimc1: ,action=" ]]
    rm "x,action=throttle nimc1:"
}

@test "root refuses a configuration, helper, model or state directory that others can write" {
    local stage=$NIMC_SANDBOX/stage
    configure 'max_failures = 0'
    on n1 mkdir -p /run/nimc
    for path in "$NIMC_SANDBOX/nimc.conf" "$AGENT" "$stage/libexec" /run/nimc "$stage/share/nimc/models/default.model"; do
        on n1 chmod o+w "$path"
        run as-user srun "${IDLE[@]}" --nimc=observe true
        on n1 chmod o-w "$path"
        [[ $status == 0 && ${#lines[@]} == 1 && $output == *"others can write $path, so it is not trusted"* ]]
    done
}
