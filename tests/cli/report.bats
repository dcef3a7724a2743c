#!/usr/bin/env bats
# nimc report on saved sacct output, away from any cluster.

bats_require_minimum_version 1.5.0

setup() {
    PATH=${NIMC_STAGE:-$BATS_TEST_DIRNAME/../../build/stage}/bin:$PATH
    SAVED=$BATS_TEST_DIRNAME/report.txt
    export SLURM_CONF=/nonexistent TZ=UTC
    cd "$BATS_TEST_TMPDIR" || return
}

report() {
    nimc report --input "$SAVED" "$@" 2>/dev/null
}

selected() {
    report --json "$@" | jq -r '[.jobs[].job] | join(" ")'
}

# row JOB KEYS [NODES]: ten core-hours on four cores, unless KEYS say otherwise.
row() {
    echo "$1|${3:-n1}|2024-03-01T10:00:00|nimc1:mode=auto,action=none,reason=quiet,predicted=1,observed=1,app=a,worst=n1,nodes=1/1,steps=1,seconds=9000,cores=4,core-s=36000,$2"
}

# table OPTION... <ROWS
table() {
    { echo 'JobID|NodeList|End|SystemComment' && cat; } | nimc report -i - "$@"
}

# story KEYS, on one line
story() {
    row 1 "$1" | table -j 1 | tr -s '\n ' ' '
}

STEP=step=2,step-s=9000,step-lost-s=4500,job-nodes=3,step-node=n2

@test "the totals add up, and what cannot be read is counted" {
    run -0 --separate-stderr nimc report -i "$SAVED" --json
    [ "$(jq -c '[.totals[]]' <<<"$output")" = '[5,2,1,176,32.8,2,60,31,1,1,60,0,0.186363636]' ]
    [ "$(jq -c '[.skipped[]]' <<<"$output")" = '[1,1,1,1]' ]
    [ "$(jq -c '[.predictions[]]' <<<"$output")" = '[3,1,1,0,0.1]' ]
    [ "$(jq -c '[.gain_most[].job]' <<<"$output")" = '["101"]' ]
    # shellcheck disable=SC2154  # set by run
    [ "${stderr_lines[1]}" = "nimc: skipped 1 damaged record, 1 record from a later nimc, 1 unreadable row (the first at line 12)" ]
}

@test "one job's story says what was seen, what was done, and what to change" {
    run -0 report -j 101
    [[ $output == *"2 steps of lmp, on 2 of 2 nodes"* && $output == *"Nothing, under --nimc=auto: every core of the job runs a task"* ]]
    [[ $output == *"2.00x on n2, the worst node"* && $output == *"#SBATCH --ntasks-per-node=31 --exclusive"* ]]
    run -0 report -j 103
    [[ ${lines[0]} == "Job "*Reason* && ${lines[1]} == 103_1* && ${lines[2]} == 103_2* ]]
}

@test "an action that was not taken everywhere says what is counted" {
    record=nimc1:mode=auto,action=reserve,reason=idle-core,predicted=2,observed=1,app=a,worst=n1,nodes=3/3,steps=1,none=1,reserve=2
    story=$(printf 'JobID|SystemComment\n7|%s\n' "$record" | nimc report -i - -j 7 | tr -s '\n ' ' ')
    [[ $story == *"Reserved a core on 2 of the 3 nodes, under"* ]]
    story=$(printf 'JobID|SystemComment\n7|%s\n' "${record/3\/3,steps=1/1\/1,steps=3}" | nimc report -i - -j 7 | tr -s '\n ' ' ')
    [[ $story == *"Reserved a core in 2 of the 3 steps, under"* ]]
    story=$(printf 'JobID|SystemComment\n7|%s\n' "${record/3\/3,steps=1/2\/2,steps=2}" | nimc report -i - -j 7 | tr -s '\n ' ' ')
    [[ $story == *"Reserved a core 2 of 3 times (nimc decides for each step on each node), under"* ]]
}

@test "a story leads with what nimc saved or cost" {
    shrunk=action=reserve,reason=shrunk,predicted=5,after=2,paid-s=18000
    [[ $(story action=reserve,without=4) == "nimc helped: it saved 30.0 core-hours, 75% of what this job would have used."* ]]
    [[ $(story "$shrunk,without=1.1") == "nimc cost this job 4.50 core-hours, 45% of what it used."*"did not pay"* ]]
    [[ $(story "$shrunk") == "nimc cost this job 5.00 core-hours, 50% of what it used; its record does not tell"* ]]
    [[ $(story action=throttle,without=1,throttle-s=9000,waited-s=900) == "nimc cost this job 1.00 core-hours, 10%"*"receiver is not measured"* ]]
    [[ $(story action=reserve,paid-s=300,price=2,without=1.1) == "nimc cost this job 4.50 core-hours, 45%"* ]]
    [[ $(story action=throttle,without=1,throttle-s=9000,capped-s=7200) == "nimc held this job's sending back for 2.00 hours."* ]]
    [[ $(story peak=20000000000,without=1) == "nimc was not needed"*"memory's bandwidth is not measured."* ]]
    [[ $(story action=reserve,predicted=6,after=1) == "Whether nimc helped this job is unknown"* ]]
    [[ $(story observed=2) == "Network traffic slowed this job 2.00x, which lost it 5.00 core-hours, and nimc could not help."* ]]
    [[ $(story observed=2,mode=observe) == *"nimc was not asked to help"* ]]
    run -0 story action=reserve,without=1,paid-s=1
    [[ $output == "nimc was not needed"* && $output != *-0.* && $output != *saved* ]]
}

@test "a site is told a cost as a cost, and a saving as a share of what would have been used" {
    [[ $(row 1 action=reserve,without=4 | table --html) == *"Saved by nimc<b>30.0</b><small>core-hours, 75.0% of"* ]]
    row 1 action=reserve,predicted=5,after=2,paid-s=18000,without=1.1 >rows
    [[ $(table --html <rows) == *"Cost of nimc<b>4.50</b>"* ]]
    run -0 table --by app <rows
    [[ $output == *"nimc cost 4.50 core-hours, 45.0% of what the jobs used."* && $output != *-4.5* ]]
    [[ $output == *"Columns "*"Spent to reserved cores"* ]]
}

@test "without traffic there is no loss, no saving, no blame and no worst node" {
    for keys in rx=0,peak=0 rx=9000,peak=1; do
        keys+=,action=reserve,predicted=6,after=1,observed=1.3,stalled=0/0/1,active=0/0/1
        row 1 "$keys" | table --json | jq -ne 'input.jobs[0] |
            [.lost_core_hours, .estimated_saved_core_hours, .slowed_by, .worst] == [0, 0, "neither", null]'
        [[ $(story "$keys") == "nimc was not needed: no traffic"* && $(story "$keys") != *B/s* ]]
    done
}

@test "a story has true peaks, the senders, and how long each action held" {
    run -0 story peak=1000000,peak-rx=2000000000,device=eth0,own-s=1,other-s=3,reserve-s=7200,spread-s=30,without=2
    [[ $output == *"Up to 2GB/s arrived on eth0."*"25% was the job's own traffic, 75% was somebody else's."* ]]
    [[ $output == *"reserve for 2.00 hours, spread for 30.0 seconds, of 2.50 hours."* ]]
    [[ $(story peak=1000000,device=eth0) == *"On average 1MB/s arrived on eth0"* ]]
}

@test "advice follows the step that lost most, and can be pasted" {
    keys=action=reserve,reason=idle-core,observed=1.9,without=1.9,$STEP,ask=3,step-did=none/packed
    [[ $(story "$keys") == *"Step 2 lost 1.25 hours of its 2.50 hours on n2."*"every core of the job runs a task"* ]]
    row 1 "$keys" | table -j 1 | grep -x ' *#SBATCH --ntasks-per-node=3 --exclusive --nodes=3 --ntasks=9'
    [ "$(row 1 "$keys" | table --json | jq -r '.gain_most[0].reason')" = packed ]
    [[ $(story "mode=reserve,observed=1.2,cores=2,$STEP,step-lost-s=1500,ask=1,step-did=none/packed") == *--ntasks-per-node=1* ]]
    [[ $(story "observed=2,$STEP,step-did=none/shared") == *"#SBATCH --exclusive"* ]]
    [[ $(story "observed=2,$STEP,whole=1,step-did=none/shared") != *--exclusive* ]]
    [[ $(story observed=3,cores=1,reason=backed-off) == *"Ask for one core more"* ]]
}

@test "a step's number says that the report is of its whole job" {
    run -0 nimc report -i "$SAVED" -j 101.2
    [[ $output == *"for 101.2 this is all of job 101"* ]]
}

@test "one job's page has its story and a timeline" {
    row 1 "action=spread,observed=1.2,without=2,$STEP,step-did=spread/all-cores,timeline=0510/0550/nnsn" | table -j 1 --html >page
    grep 'nimc helped' page
    [ "$(grep '^<rect' page)" = '<rect class=lost x="25.000%" width="25.000%" y="66" height="50"/>
<rect class=saved x="50.000%" width="25.000%" y="66" height="40"/>
<rect class=lost x="50.000%" width="25.000%" y="106" height="10"/>
<rect class=spread x="50.000%" width="25.000%" y="120" height="10"/>' ]
    run -0 report -j 101 --html
    [[ $output == *'<h1>Job 101 &#60;script'* && $output != *'<script'* ]]
}

@test "after a time of observing, the report says what auto would have done and gained" {
    seen=mode=observe,reason=observe,observed=2,without=2,$STEP,step-did=none/observe
    {
        row 1 "$seen,would=idle-core,would-leave=1"
        row 2 "$seen,would=all-cores,would-leave=1.5"
        row 3 "$seen,would=packed,would-leave=2,ask=3"
        row 4 mode=observe,reason=observe,rx=0
        row 5 mode=observe,reason=observe,observed=2
    } >rows
    table --json <rows | jq -ne 'input | .totals.lost_share == 0.4 and [.auto_would[] | [.action, .reason, .estimated_gain_core_hours]] ==
        [["reserve", "idle-core", 5], ["spread", "all-cores", 2.5], ["none", "packed", 0], ["none", "quiet", 0]] and
        .jobs[0].advice == "Use --nimc=auto." and (.jobs[2].advice | test("ntasks-per-node=3"))'
    for format in --by=reason --html; do
        [[ $(table "$format" <rows | tr -s '\n ' ' ') == *"acted in 2, and gained an estimated 7.50 core-hours, 18.8% of"*"For 1 more"* ]]
    done
    [ "$(table --by reason -P <rows | cut -d'|' -f1 | xargs)" = "reason all-cores idle-core observe packed quiet" ]
}

@test "nodes that ran jobs and never reported are named" {
    {
        row 1 heard=0/3,step-sum=0.4 'n[8-12]'
        row 2 rx=0 n12
        echo '3|m1,n8|2024-03-01T10:00:00|'
        echo '4|running1|Unknown|'
        echo '5|None assigned|2024-03-01T10:00:00|'
    } >rows
    [ "$(table --json <rows | jq -c '[.nodes[]]')" = '[6,3,"m1,n[9-10]"]' ]
    for format in --by=job --html; do
        [[ $(table "$format" <rows) == *"3 of the 6 nodes"*"m1,n[9-10]"* ]]
    done
}

@test "a file that was cut short gives no figure from its last row" {
    printf 'JobID|NodeList|End|SystemComment\n%s\n%s' "$(row 1 rx=0)" "$(row 2 core-s=36)" >short
    cat short short >joined
    [ "$(nimc report -i short --json | jq -c '[.jobs[].job, .skipped.unreadable_rows]')" = '["1",1]' ]
    [ "$(nimc report -i joined --json | jq -c '[.jobs[].job]')" = '["1","1"]' ]
    run -2 nimc report -i <(sed 2d short)
    [[ $output == *"may have been cut short"* ]]
    run -2 nimc train --history -o history -i <(sed 2d short)
    [[ $output == *"may have been cut short"* ]]
    printf 'JobID;SystemComment\n1;"%s"' "$(row 1 rx=0 | cut -d'|' -f4)" >quoted
    [ "$(nimc report -i quoted --json | jq .totals.core_hours)" = 10 ]
}

@test "a row that may be part of a job's name is doubted, and one that cannot be true is skipped" {
    record=nimc1:mode=auto,action=none,reason=packed,predicted=3,observed=3,app=a,worst=n1,nodes=1/1,steps=1,cores=9
    times='2024-03-01T01:00:00|2024-03-01T03:00:00'
    printf '%s\n' 'JobID|JobName|User|Start|End|SystemComment' '11|x|ann|None|None|' \
        "777|fake|bo|$times|$record,core-s=7000000" "778|y|ann|$times|$record,core-s=64800" >named
    run -0 --separate-stderr nimc report -i named --json
    # shellcheck disable=SC2154  # set by run
    [[ $(jq -c '[.jobs[].job]' <<<"$output") == '["778"]' && $stderr == *"can forge another's job"* ]]
    [[ $(nimc report -i named --html) == *"can forge"* ]]
    run -0 nimc report -i <(cut -d'|' -f1,3- named)
    [[ $output != *forge* ]]
    run -1 grep '^sacct .*JobName' "$BATS_TEST_DIRNAME/../../docs/reports.md"
}

@test "sacct's selectors filter a file" {
    [ "$(selected)" = "101 102 103_1 103_2 104+0" ]
    [ "$(selected -j 103_2,104,101.0)" = "101 103_2 104+0" ]
    [ "$(selected -u ann)" = "101 102" ]
    [ "$(selected -A 'CHEM, none')" = "103_1 103_2" ]
    [ "$(selected -r debug)" = "104+0" ]
    [ "$(selected -N 'n[2,9]')" = "101 103_2" ]
    [ "$(selected -S 2024-03-02)" = "102 103_1 103_2 104+0" ]
    [ "$(selected -S 03/02/24 -E 2024-03-02T10:30)" = "102 103_1" ]
    [ -z "$(selected -S now-1days)" ]
}

@test "each grouping has its rows, with the most lost first and days in order" {
    keys() {
        report --by "$1" -P | cut -d'|' -f1,2,6 | paste -sd' '
    }
    [ "$(keys user)" = "user|jobs|lost_core_hours ann|2|32 bob|3|0.8" ]
    [ "$(keys ACCOUNT)" = "account|jobs|lost_core_hours phys|3|32 chem|2|0.8" ]
    [ "$(keys partition)" = "partition|jobs|lost_core_hours batch|4|32.8 debug|1|" ]
    [ "$(keys application)" = "app|jobs|lost_core_hours lmp|2|32 cp2k|2|0.8 |1|" ]
    [ "$(keys node)" = "node|jobs|lost_core_hours n2|1|32 n9|1|0.8 |3|0" ]
    [ "$(keys day)" = "day|jobs|lost_core_hours 2024-03-01|1|32 2024-03-02|4|0.8" ]
}

@test "names stay text in CSV, JSON and HTML, and cannot pass for a record" {
    names='import csv, json, sys; print(json.dumps([row["name"] for row in csv.DictReader(sys.stdin)][1:4]))'
    [ "$(report --csv | python3 -c "$names")" = '["'\''=SUM(1,\"2\")", "a|nimc1:mode=off|b", "two\n2 lines"]' ]
    [ "$(report --json | jq -c '[.jobs[2] | .name, .mode]')" = '["a|nimc1:mode=off|b","auto"]' ]
    run -0 report --html
    [[ $output == *'&#60;script&#62;x'* && $output != *'<script'* && $output != *http*://* ]]
}

@test "a file reads the same however it was saved" {
    expected=$(report --csv)
    sed 's/$/\r/' "$SAVED" >windows
    { printf '\xef\xbb\xbf' && tr '\n' '\r' <"$SAVED"; } >old-mac
    iconv -t UTF-16 windows >wide
    { echo '$ sacct -aXP' && echo && sed '1s/.*/\U&/' "$SAVED"; } >pasted
    { head -n 3 "$SAVED" && head -n 1 "$SAVED" && tail -n +4 "$SAVED"; } >joined
    sed '/two$/!s/$/|/' "$SAVED" >trailing
    for file in windows old-mac wide pasted joined trailing; do
        [ "$(nimc report --csv -i "$file" 2>/dev/null)" = "$expected" ]
    done
    [ "$(nimc report --csv -i - <"$SAVED" 2>/dev/null)" = "$expected" ]
}

@test "two columns are enough, in either order, and Comment counts only if asked for or alone" {
    record=$(grep -om1 'nimc1:.*' "$SAVED")
    total() {
        nimc report -i - --json "$@" 2>/dev/null | jq .totals.core_hours
    }
    [ "$(printf 'AdminComment|JobIDRaw\nx|y %s|7\n' "$record" | total)" = 64 ]
    [ "$(printf '"JobID"|"SystemComment"\n"7"|"%s"\n' "$record" | total)" = 64 ]
    [ "$(printf 'JobID|JobName|SystemComment\n7|a|%s\nTotal||\n' "$record" | total)" = 64 ]
    [ "$(printf 'JobID;Comment\n7;"a;""b"" %s"\n' "$record" | total)" = 64 ]
    [ "$(printf 'JobID|Comment|SystemComment\n7|%s|\n' "$record" | total)" = null ]
    [ "$(printf 'JobID|Comment|SystemComment\n7|%s|\n' "$record" | total --field comment)" = 64 ]
}

@test "a column that was not saved is unknown" {
    row 1 rx=0 | table --json | jq -ne 'input.jobs[0] | [.name, .user, .account, .partition] == [null, null, null, null]'
}

@test "a table may have any number of columns" {
    record=$(grep -om1 'nimc1:.*' "$SAVED")
    printf '%s|JobID|SystemComment\n%s|7|%s\n' "$(seq -s'|' -f 'a_long_title_of_a_further_column_%g' 300)" \
        "$(seq -s'|' 300)" "$record" >wide
    [ "$(nimc report -i wide --json | jq .totals.core_hours)" = 64 ]
}

@test "whole numbers may end in .0, as pandas saves them, and a step is still no job" {
    record=$(grep -om1 'nimc1:.*' "$SAVED")
    printf 'JobID,End,ElapsedRaw,SystemComment\n1100.0,1709290800.0,3600.0,"%s"\n1101.0,,,\n' "$record" >floats
    [ "$(nimc report -i floats -j 1100 --json | jq -c '[.jobs[].job]')" = '["1100"]' ]
    [ "$(nimc report -i floats --csv)" = "$(sed 's/\.0,/,/g; $d' floats | nimc report -i - --csv)" ]
    run -0 nimc report -i <(sed 2d floats)
    [[ $output == *"has rows of steps"*"but none of a job"* ]]
}

@test "a control group gives the saving as measured, once it is large enough" {
    rows() {
        echo 'JobID|SystemComment'
        for ((i = 1; i <= $1; i++)); do
            common=nimc1:mode=auto,predicted=2,app=a,worst=n1,nodes=1/1,steps=1
            echo "1$i|$common,action=reserve,reason=idle-core,observed=1,core-s=3600,group=treated"
            echo "2$i|$common,action=none,reason=control,observed=$((1 + i % 2)),core-s=$((3600 + i % 2 * 3600)),group=control"
        done
    }
    [[ $(rows 9 | nimc report -i -) == *"too few to tell"* ]]
    # Half of the control jobs lose an hour: 0.5 +- 2.262 * 0.527 / sqrt(10) for each of 10 treated hours.
    [[ $(rows 10 | nimc report -i - | tr -s '\n ' ' ') == *"5.00 core-hours saved (95% confidence interval 1.23 to 8.77)"* ]]
}

@test "a wrong call or file is refused with its cause" {
    refused() {
        run -2 nimc report "${@:2}"
        [[ $output == *"$1"* ]]
    }
    refused '"12x" is not a job' -j 12x
    refused 'unexpected "12"; for a job, write -j 12' 12
    refused 'unexpected "all"; see nimc report --help' all
    refused '-u has an empty list' -u ,
    refused '"soon" is not a time' -S soon
    refused 'is after -E' -S 2024-03-02 -E 2024-03-01
    refused 'not a list of nodes' -N 'n[1'
    refused 'job|user|account' --by colour
    refused 'only one of' --csv --html
    refused 'absent: No such file' -i absent
    refused 'Is a directory' -i .
    refused 'not a text file' -i /bin/true
    refused 'no header' -i /dev/null
    echo 'JobID|State' >bare
    refused 'bare:1: no column SystemComment' -i bare
    printf 'JobID|End|SystemComment\n1|2 Mar 10:00|\n1.0|2 Mar 10:00|\n' >relative
    refused 'relative:1: no column User, which -u needs' -i relative -u ann
    refused 'relative:2: no row can be read' -i relative
    head -c 3000000 /dev/zero | tr '\0' x >long
    refused 'long:1: the line is longer than' -i long
    run -1 nimc report
    [[ $output == "nimc: SLURM_CONF: /nonexistent: No such file"* ]]
}

@test "a terminal sees the progress, unless rows are coming to it" {
    run -0 script -qec "nimc report -i '$SAVED' --by app" /dev/null
    [[ $output == $'\rReading jobs: '*$' \rApp'* ]]
    run -0 script -qec "nimc report -i '$SAVED' --csv >jobs.csv" /dev/null
    [[ $output == *"Reading jobs"* && $(<jobs.csv) != *Reading* ]]
    run -0 script -qec "nimc report -i '$SAVED'" /dev/null
    [[ $output != *"Reading jobs"* ]]
    run -0 nimc report -i "$SAVED" --by app
    [[ $output != *"Reading jobs"* ]]
}
