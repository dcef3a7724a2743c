#!/usr/bin/env bats
# How a job asks for nimc, and what happens when something is wrong.
# shellcheck disable=SC2016,SC2154  # expanded by the job's shell; show() sets them

bats_require_minimum_version 1.5.0

load step

setup_file() { cluster_start; }
teardown_file() { cluster_stop; }

setup() {
    agent=$NIMC_SANDBOX/stage/libexec/nimc/nimc-agent
    step_setup
}

teardown() {
    for real in "${agent%/*}"/*.real; do
        [[ ! -e $real ]] || mv -f "$real" "${real%.real}"
    done
    step_teardown
}

IDLE=(-w n1 -n1 -c1 --exclusive)

# runs_unchanged PATTERN [OPTION...]: a step on n1 says one line like that, and is left alone.
runs_unchanged() {
    run -0 --separate-stderr as-user srun --quiet "${IDLE[@]}" --nimc=auto "${@:2}" sh -c "$SHOW"
    echo "$stderr"
    [[ ${#stderr_lines[@]} == 1 && $stderr == nimc:\ n1:\ $1\;\ the\ job\ runs\ unchanged ]]
    show "${lines[0]}"
    [[ $action == none && $steered == "$(rps)" ]]
}

@test "srun, sbatch and salloc list the options, and refuse wrong values at submission" {
    install <(echo '#!/bin/sh') job
    for command in srun sbatch salloc; do
        run -0 as-user "$command" --help
        [[ $output == *--nimc=*--nimc-rate=*--nimc-shrink*--nimc-probe=*--nimc-explain* ]]
        run ! as-user "$command" --nimc=fast ./job
        [[ $output == *"write auto, reserve, spread, throttle, observe or off"* ]]
        run ! as-user "$command" --nimc=throttle --nimc-rate=500 ./job
        [[ $output == *"write 500MB/s or 500Mbit/s"* ]]
        run ! as-user "$command" --nimc=auto --nimc-probe=1h ./job
        [[ $output == *"unknown unit"* ]]
    done
}

@test "nimc is silent, changes nothing unless asked, and explains once per step" {
    show "$(as-user srun "${IDLE[@]}" sh -c "$SHOW" 2>&1)"
    [[ -z $action && $steered == "$(rps)" ]]
    for mode in off observe; do
        show "$(as-user srun --quiet "${IDLE[@]}" --nimc=$mode sh -c "$SHOW" 2>&1)"
        [[ $action == none && -z $reserved && $steered == "$(rps)" ]]
    done
    run -0 as-user srun --quiet -N2 -n2 -c1 --exclusive --nimc=AUTO --nimc-explain true
    [[ ${#lines[@]} == 1 && $output == "nimc: n1: reserve (idle-core): "* ]]
}

@test "an option that needs a mode says so once, and only in a step that ends up with none" {
    local hint="nimc: n1: nimc is off, so the other --nimc-* options do nothing; add --nimc=auto to turn it on"
    for option in --nimc-shrink --nimc-rate=500MB/s; do
        configure ''
        run -0 as-user srun --quiet -N2 -n4 --overcommit "$option" true
        [[ $output == "$hint" ]]
        run -0 as-user srun --quiet -w n1 --nimc=off "$option" true
        [[ -z $output ]]
        run -0 as-user sbatch --quiet -w n1 --nimc=observe --output=outer.out --wrap "srun $option true; echo end"
        wait_until grep -qsx end outer.out
        [[ $(<outer.out) == end ]]
        rm outer.out

        configure 'default_mode = observe'
        run -0 as-user srun --quiet -w n1 "$option" true
        [[ -z $output ]]
        configure '[partition other]' 'default_mode = observe'
        run -0 as-user srun --quiet -N2 -n2 "$option" true
        [[ $output == "$hint" ]]
    done
}

@test "the option of sbatch and salloc reaches their steps, and an inner one wins" {
    job=$(submit --nimc=auto --exclusive --export=NIL --output=inner.out <<<'
        echo "script:$NIMC_ACTION"
        srun -n1 -c1 /usr/bin/printenv NIMC_ACTION
        srun -n1 -c1 --nimc=off /usr/bin/printenv NIMC_ACTION')
    wait_until job_state_is "$job" COMPLETED
    [[ $(xargs <inner.out) == "script:"?*" reserve none" ]]
    [[ $(as-user salloc --quiet --nimc=auto "${IDLE[@]}" srun -c1 printenv NIMC_ACTION) == reserve ]]
}

@test "a job or step that is started from a task gets none of that task's settings" {
    echo -e '#!/bin/sh\necho "$OMP_NUM_THREADS $SLURM_CPUS_PER_TASK"; env | grep -iE "^NIMC_[ABLR]|_nimc_"; echo end' >inner
    run -0 as-user env OMP_NUM_THREADS="$CPUS" salloc --quiet -w n1 -n1 -c"$CPUS" --nimc=reserve srun -c"$CPUS" sh -c '
        echo "$NIMC_ACTION $OMP_NUM_THREADS"
        srun --overlap --nimc=off printenv OMP_NUM_THREADS
        sbatch --quiet -w n2 -c"$0" --output=nested.out inner' "$CPUS"
    [[ ${lines[0]} == "reserve "* && ${lines[0]#* } -lt $CPUS && ${lines[1]} == "$CPUS" ]]
    wait_until grep -qsx end nested.out
    cat nested.out
    [[ $(xargs <nested.out) == "$CPUS $CPUS end" ]]
}

@test "the site sets a default mode, and limits the modes by the job's real partition" {
    configure 'default_mode = auto'
    [[ $(as-user srun "${IDLE[@]}" printenv NIMC_ACTION) == reserve ]]

    partition=$(on login sinfo --noheader --format %R)
    configure "[partition $partition]" 'modes = observe'
    run -0 --separate-stderr as-user salloc --quiet "${IDLE[@]}" \
        env SLURM_JOB_PARTITION=other srun --nimc=reserve printenv NIMC_ACTION
    [[ $stderr == *"does not allow --nimc=reserve in partition $partition"* && $output == none ]]

    # A default that is not allowed is news only to a user who has given one of nimc's options.
    configure 'default_mode = auto' "[partition $partition]" 'modes = observe'
    run -0 as-user srun --quiet -w n1 true
    [[ -z $output ]]
    run -0 as-user srun --quiet -w n1 --nimc-explain true
    [[ $output == *"does not allow --nimc=auto in partition $partition; the job runs unchanged" ]]
}

@test "a launch costs the controller a question only where nimc.conf has a section for a partition" {
    questions() {
        on login sdiag | awk -F 'count:' '/REQUEST_(JOB_INFO_SINGLE|NODE_INFO_SINGLE|PARTITION_INFO)/ { sum += $2 }
            END { print sum + 0 }'
    }
    # asks COUNT ACTION OPTION...: a job of two steps, on part of the node
    asks() {
        local before
        before=$(questions)
        run -0 --separate-stderr without_waiter as-user salloc --quiet -w n1 -n1 "${@:3}" \
            sh -c 'srun --nimc=observe true; srun --nimc=throttle --nimc-rate=1GB/s printenv NIMC_ACTION'
        echo "$(($(questions) - before)) question(s), $output"
        [[ $(($(questions) - before)) == "$1" && $output == "$2" ]]
    }
    as-user srun "${IDLE[@]}" --nimc=observe true
    wait_until waiters_gone
    asks 0 throttle
    configure '[partition main]' 'modes = observe'
    asks 1 none
    on login scontrol create PartitionName=new Nodes=n1
    asks 3 throttle -p new
    asks 1 none -p main
    wait_until on login scontrol delete PartitionName=new
}

@test "a broken configuration, a missing device and an unusable state directory each cost one line" {
    configure '# site' 'min_rate = 500'
    runs_unchanged '*nimc.conf:2: rate "500" has no unit*' -N2 -n2
    configure 'device = ib9'
    runs_unchanged '*no device "ib9"*fab0*' -N2 -n2
    configure 'state_dir = /proc/nimc'
    runs_unchanged '*/proc/nimc*'
}

@test "a missing, crashing or hung agent costs one line" {
    mv "$agent" "$agent.real"
    runs_unchanged '*nimc-agent: No such file*'
    install /bin/false "$agent"
    runs_unchanged '*ended unexpectedly'
    install <(printf '#!/bin/sh\n[ "$1" = step ] && exec sleep 600\n') "$agent"
    runs_unchanged '*did not answer in time'
    run -1 on n1 pgrep -f '^sleep 600'
}

@test "a slow controller costs one line, unless the site has the patience for it" {
    recorder=${agent%agent}recorder
    mv "$recorder" "$recorder.real"
    install <(printf '#!/bin/sh\n[ "$1" != layout ] || sleep 3.5\nexec "$0.real" "$@"\n') "$recorder"
    on n1 sh -c 'rm -f /run/nimc/layout.*'
    runs_unchanged 'cannot ask slurmctld*did not answer in time'
    configure 'patience = 20s'
    [[ $(as-user srun "${IDLE[@]}" --nimc=auto printenv NIMC_ACTION) == reserve ]]
}

@test "a damaged model costs one line, and the analytic estimate decides" {
    head -c 3000 "$NIMC_SANDBOX/stage/share/nimc/models/default.model" >"$NIMC_SANDBOX/cut.model"
    configure "model = $NIMC_SANDBOX/cut.model"
    traffic_start n1
    run_seeing_traffic "${IDLE[@]}" printenv NIMC_ACTION
    [[ ${#stderr_lines[@]} == 2 && $output == reserve ]]
    [[ ${stderr_lines[0]} == *cut.model*"analytic estimate"* && ${stderr_lines[1]} == *"The analytic estimate predicts"* ]]
}
