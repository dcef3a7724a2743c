#!/usr/bin/env bats
# nimc monitor against real servers. They have a network namespace with nothing but a loopback.

bats_require_minimum_version 1.5.0
load ../sandbox/cluster

PORTS=root/sys/class/infiniband

# Prometheus takes 5 s to its first scrape, so it starts now and is tested last.
setup_file() {
    ((EUID == 0)) || return 0
    export NET=$BATS_FILE_TMPDIR/net
    cd "$BATS_FILE_TMPDIR" || return
    : >"$NET"
    unshare --net="$NET" ip link set lo up
    mkdir collected
    echo 'scrape_configs: [{job_name: node, scrape_interval: 200ms, static_configs: [{targets: ["127.0.0.1:9100"]}]}]' \
        >prometheus.yml
    STARTED=()
    start prometheus prometheus --config.file=prometheus.yml --storage.tsdb.path=data --web.listen-address=127.0.0.1:9090
    start exporter prometheus-node-exporter --web.listen-address=127.0.0.1:9100 --collector.disable-defaults \
        --collector.textfile --collector.textfile.directory=collected
}

teardown_file() {
    ((EUID == 0)) || return 0
    stop_started
    umount "$NET"
}

setup() {
    ((EUID == 0)) || skip "needs root for a network namespace"
    STAGE=${NIMC_STAGE:-$BATS_TEST_DIRNAME/../../build/stage}
    PATH=$STAGE/bin:$PATH
    cd "$BATS_TEST_TMPDIR" || return
    STARTED=()

    # An InfiniBand port, and a RoCE port, which counts no stalls.
    for device in mlx5_0:InfiniBand mlx5_1:Ethernet; do
        put "${device%:*}" link_layer "${device#*:}" state '4: ACTIVE' rate '100 Gb/sec (4X EDR)' \
            counters/port_xmit_data 7 counters/port_rcv_data 7 counters/port_xmit_wait 0
    done
    ln -s /proc root/proc
    ln -s /sys/devices root/sys/devices
    echo "state_dir = $PWD/state" >nimc.conf
    MONITOR=(nimc monitor --config nimc.conf --sysroot root --interval 50ms)
}

teardown() {
    stop_started
    tail -n 5 ./*.log 2>/dev/null || true
}

stop_started() {
    ((${#STARTED[@]} == 0)) || { kill -KILL "${STARTED[@]}"; wait "${STARTED[@]}"; } 2>/dev/null || true
}

# put DEVICE NAME VALUE...: set files of its port, each at one stroke.
put() {
    local dir=$PORTS/$1/ports/1
    mkdir -p "$dir/counters"
    for ((i = 2; i < $#; i += 2)); do
        echo "${@:i+1:1}" >"$dir/new" && mv "$dir/new" "$dir/${*:i:1}"
    done
}

# start NAME CMD...: in the namespace, with its output in NAME.out and NAME.log. Sets PID.
start() {
    nsenter --net="$NET" "${@:2}" >"$1.out" 2>>"$1.log" 3>&- &
    PID=$!
    STARTED+=("$PID")
}

# stop PID: it must end well.
stop() {
    kill "$1"
    wait "$1"
    mapfile -t STARTED < <(printf '%s\n' "${STARTED[@]}" | grep -vx "$1")
}

get() {
    nsenter --net="$NET" curl --silent --fail --noproxy '*' --get "http://127.0.0.1:$1" "${@:2}"
}

# answers PORT QUERY JQ_CONDITION: of the list of results.
answers() {
    get "$1/api/v1/query" --data-urlencode "query=$2" | jq -ne "input.data.result | $3" >/dev/null
}

# dashboard_works PORT LABEL: every query of the dashboard has an answer.
dashboard_works() {
    mapfile -t queries < <(jq -r --arg name "$2" '.panels[].targets[].expr | sub("\\$label"; $name; "g") |
        sub("\\$node"; ".*"; "g")' "$STAGE/share/nimc/nimc-dashboard.json")
    ((${#queries[@]} >= 6)) || return
    for query in "${queries[@]}"; do
        answers "$1" "$query" 'length > 0' || { echo "no answer to $query" && return 1; }
    done
}

victoria_start() {
    start victoria victoria-metrics -storageDataPath=victoria -httpListenAddr=127.0.0.1:8428 \
        -opentsdbListenAddr=127.0.0.1:4242 -search.latencyOffset=1s -search.disableCache -memory.allowedBytes=100MB
    VICTORIA=$PID
}

victoria_export() {
    get 8428/internal/force_flush && get 8428/api/v1/export --data-urlencode 'match[]={__name__=~"nimc_.*"}' >export.json
}

victoria_has() {
    victoria_export && jq -se "any(.metric.__name__ == \"$1\" and $2)" export.json >/dev/null
}

is_recovered() {
    victoria_export && python3 -B "$BATS_TEST_DIRNAME/../bench/recover.py" monitor.out export.json
}

has_sampled_without() {
    grep -qv "$1" monitor.out
}

@test "monitor: the table has a dash, and the JSON nothing, for what is not counted" {
    run -0 "${MONITOR[@]}" --count 1
    [[ ${lines[1]} == *mlx5_0*12.5GB/s*0.0%*0.0%*100.0% && ${lines[2]} == *mlx5_1*' - '*0.0%*' -' ]]
    "${MONITOR[@]}" --count 1 --json | jq -ne '[input.series[] | select(.metric | test("stalled|idle")) | .device] == ["mlx5_0", "mlx5_0"]'
}

@test "monitor: a rail that is down from the start is reported, also when all are" {
    ups() { "${MONITOR[@]}" --count 1 --json | jq -c '[.series[] | select(.metric == "nimc_port_up") | .value]'; }
    put mlx5_1 state '1: DOWN'
    [[ $(ups) == '[1,0]' ]]
    put mlx5_0 state '1: DOWN'
    [[ $(ups) == '[0,0]' ]]
}

@test "monitor: a server that closes idle connections gets each point once" {
    start server python3 -uc 'import socket
server = socket.create_server(("127.0.0.1", 4243))
print("ready")
while True:
    with server.accept()[0] as client:
        client.settimeout(0.5)
        try:
            while data := client.recv(65536):
                print(data.decode(), end="")
        except OSError:
            pass'
    wait_until grep -q ready server.out
    nsenter --net="$NET" "${MONITOR[@]}" --interval 1s --heartbeat 1s --count 3 --opentsdb 127.0.0.1:4243
    has_all() { (($(grep 'nimc_port_up.*mlx5_0' server.out | sort -u | wc -l) == 3)); }
    wait_until has_all
    [[ -z $(sort server.out | uniq -d) ]]
}

@test "monitor: the file is written again only for a change or a heartbeat" {
    rm root/proc
    writes() { strace -f -e trace=/rename "${MONITOR[@]}" --textfile nimc.prom --count 6 "$@" 2>&1 | grep -c nimc.prom; }
    [[ $(writes) == 1 && $(writes --heartbeat 100ms) == 3 ]]
}

@test "monitor: VictoriaMetrics can give back every sample, though it came late and went away" {
    start monitor "${MONITOR[@]}" --interval 1s --opentsdb 127.0.0.1:4242 --json
    monitor=$PID
    wait_until grep -q 'Connection refused; still trying' monitor.log
    put mlx5_0 counters/port_xmit_wait 4000000000
    victoria_start
    wait_until victoria_has nimc_port_stalled_ratio '(.values | max == 1)'

    # The protocol has no receipt, so a server loses what it has taken and not yet stored.
    kill -STOP "$monitor"
    wait_until is_recovered
    stop "$VICTORIA"
    put mlx5_0 counters/port_xmit_wait 4294967295
    put mlx5_1 state '1: DOWN'
    kill -CONT "$monitor"
    wait_until has_sampled_without stalled
    put mlx5_0 counters/port_xmit_wait 0
    victoria_start
    wait_until victoria_has nimc_missing '.metric.figure == "nimc_port_stalled_ratio" and (.values | first == 1 and last == 0)'

    stop "$monitor"
    wait_until is_recovered
    # Once at the start and once after the gap; what was not known to have arrived goes twice.
    victoria_has nimc_port_up '.metric.device == "mlx5_0" and (.timestamps | unique | length <= 2)'
    run ! victoria_has nimc_port_stalled_ratio '.metric.device == "mlx5_1"'
    wait_until dashboard_works 8428 host
    grep 'works again' monitor.log
}

@test "monitor: points that never arrived are a failure, and a wrong call is refused" {
    run -1 nsenter --net="$NET" "${MONITOR[@]}" --count 1 --interval 1s --opentsdb '[::1]:4242'
    [[ $output == *"points did not reach ::1 port 4242" ]]
    run -1 "${MONITOR[@]}" --textfile missing/nimc.prom
    [[ $output == *"missing/nimc.prom: No such file"* ]]
    for words in '--textfile nimc.txt' '--opentsdb http://127.0.0.1:4242' '--opentsdb ::1' '--opentsdb 127.0.0.1:0' \
        '--interval 1' '--interval 1.5s --opentsdb 127.0.0.1' '--heartbeat 1ms' '--count 0' '--buffer 5' '--device mlx5_9'; do
        # shellcheck disable=SC2086  # an option and its value
        run -2 nsenter --net="$NET" "${MONITOR[@]}" --interval 1s $words
        [[ $output == *"$(cut -d' ' -f2 <<<"$words")"* ]]
    done
}

@test "monitor: systemd takes the unit" {
    type -P systemd-analyze || skip "needs systemd-analyze"
    run -0 systemd-analyze verify --man=no "$STAGE/lib/systemd/system/nimc-monitor.service"
    [[ $output != *nimc-monitor* ]]
}

@test "monitor: Prometheus gets the figures through node_exporter, and loses those that go missing" {
    mkdir own
    ln -s "$PWD/own/nimc.prom" "$BATS_FILE_TMPDIR/collected"
    start monitor "${MONITOR[@]}" --textfile own/nimc.prom

    wait_until answers 9090 nimc_port_idle_ratio 'map([.metric.device, .value[1]]) == [["mlx5_0", "1"]]'
    promtool check metrics <own/nimc.prom
    answers 9090 node_textfile_scrape_error '.[0].value[1] == "0"'
    wait_until dashboard_works 9090 instance
    put mlx5_0 counters/port_xmit_wait 4294967295
    wait_until answers 9090 nimc_port_stalled_ratio 'length == 0'
    answers 9090 nimc_port_active_ratio 'length == 2'

    stop "$PID"
    [[ -z $(ls -A own) ]]
}
