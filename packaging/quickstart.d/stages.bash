# Timed stages, in the foreground or beside it. For scripts that run at the top of the checkout.

declare -A stage_pids=()

step() {
    printf '==> [%d:%02d] %s\n' $((SECONDS / 60)) $((SECONDS % 60)) "$*"
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    elif type -P sudo >/dev/null; then
        sudo "$@"
    else
        echo "$1 needs root, and sudo is not installed; run this as root" >&2
        return 1
    fi
}

# stage_ended TITLE BEGAN STATUS
stage_ended() {
    local verdict='done'
    (($3 == 0)) || verdict=FAILED
    step "$1: $verdict after $((SECONDS - $2)) s"
    return "$3"
}

# stage TITLE COMMAND...: run COMMAND, and say how long it took. `set -e` does not hold inside a function run so.
stage() {
    local began=$SECONDS status=0
    step "$1"
    "${@:2}" || status=$?
    stage_ended "$1" "$began" "$status"
}

# stage_start NAME COMMAND...: start COMMAND beside the foreground, with its output in build/log/NAME.log.
stage_start() {
    local began=$SECONDS
    mkdir -p build/log
    step "$1: started in the background"
    (
        # A background job would ignore Ctrl-C.
        trap - INT
        status=0
        "${@:2}" </dev/null &>"build/log/$1.log" || status=$?
        stage_ended "$1" "$began" "$status"
    ) &
    stage_pids[$1]=$!
    trap stages_stop EXIT
}

# stage_await NAME: wait for it, and show the end of its output if it has failed.
stage_await() {
    local status=0
    wait "${stage_pids[$1]}" || status=$?
    unset "stage_pids[$1]"
    if ((status != 0)); then
        tail -n 100 "build/log/$1.log" >&2
        echo "$1 failed; all of its output is in $PWD/build/log/$1.log" >&2
    fi
    return "$status"
}

# end_tree PID
end_tree() {
    local children child
    children=$(cat /proc/"$1"/task/*/children 2>/dev/null) || true
    kill "$1" 2>/dev/null || true
    for child in $children; do
        end_tree "$child"
    done
}

stages_stop() {
    local pid
    for pid in $(jobs -rp); do
        end_tree "$pid"
    done
}
