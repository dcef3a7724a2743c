#!/usr/bin/env bats
# nimc train and nimc predict, on the shipped data.

bats_require_minimum_version 1.5.0

setup() {
    # shellcheck source=tests/cli/sense.bash
    source "$BATS_TEST_DIRNAME/sense.bash"
    cd "$BATS_TEST_TMPDIR" || return
    data=$top/models/veth.csv
}

@test "train: it writes a model and its card, with a part for each action" {
    run -0 "$nimc" train --json -o site.model "$data"
    holds 'all(j["models"][0]["parts"][part]["rows"] >= 20 for part in ("none", "throttle", "reserve", "detector"))'
    grep 'software receive paths only' site.md
    run -0 "$nimc" predict --json --model site.model "$data"
    holds '{row["action"] for row in j["rows"] if row["source"] == "model"} == {"none", "throttle", "reserve"}'
    holds 'all(row["low"] <= row["predicted_slowdown"] <= row["high"] for row in j["rows"])'
    holds 'j["scores"]["model"]["error_share"] < j["scores"]["canary"]["error_share"]'
}

@test "train: runs that spread give the model a crossover, and change nothing else in it" {
    run -0 "$nimc" train --json --portable -o plain.model "$data"
    holds 'j["models"][0]["spread"] == {"crossover_us": None, "left_share": None}'
    run -0 "$nimc" train --json --portable -o spread.model "$data" "$top/models/veth-spread.csv"
    holds '100 < j["models"][0]["spread"]["crossover_us"] < 10000 and 0.5 < j["models"][0]["spread"]["left_share"] < 0.9'
    grep 'paid in most runs whose barriers were at least' spread.md
    cmp <(sed -n '/^== /,$p' plain.model) <(sed -n '/^== /,$p' spread.model)
}

@test "train: a spreadsheet's version of the data gives the same model" {
    "$nimc" train -o plain.model "$data"
    {
        printf '\xef\xbb\xbfCalibration of rack 3\r\n\r\n'
        awk -F, '{ for (i = NF; i; i--) printf "%s%s", (NR == 1 ? toupper($i) : $i), (i > 1 ? ";" : "\r\n\r\n") }' "$data" |
            tr . ,
    } >sheet.csv
    "$nimc" train -o sheet.model sheet.csv
    cmp plain.model sheet.model
}

@test "train: a better model, or somebody else's file, is replaced only by force" {
    "$nimc" train -o site.model "$data"
    "$nimc" train -o site.model "$data"
    cp site.model good.model
    awk -F, -v OFS=, 'NR > 1 { $6 = 1 + NR * 7 % 5 } 1' "$data" >spoilt.csv
    run -1 "$nimc" train -o site.model spoilt.csv
    [[ $output == *"site.model is kept"*"the new model errs by"* ]]
    cmp site.model good.model
    "$nimc" train --force -o site.model spoilt.csv
    run -1 cmp site.model good.model
    "$nimc" train -o site.model "$data"
    cmp site.model good.model

    run -2 "$nimc" train -o spoilt.csv "$data"
    [[ $(head -c 7 spoilt.csv) == version ]]
}

@test "train: each node type of a mixed cluster gets its own model" {
    awk -F, -v OFS=, 'NR > 1 { $2 = "slow"; $6 *= 2 } 1' "$data" >slow.csv
    run -2 "$nimc" train -o one.model "$data" slow.csv
    mkdir models
    run -0 "$nimc" train --json -o models "$data" slow.csv
    holds 'len(j["models"]) == 2 and j["models"][1]["model"] == "models/slow.model"'
    cat "$data" slow.csv >both.csv
    run -0 "$nimc" predict --json --model models both.csv
    holds 'j["scores"]["model"]["error_share"] < 0.2'
}

@test "train: bad or too little data is refused by line and cause" {
    awk -F, -v OFS=, 'NR == 7 { $6 = "slow" } 1' "$data" >bad.csv
    run -2 "$nimc" train bad.csv
    [[ $output == 'nimc: bad.csv:7: slowdown "slow" is not a number' ]]
    grep -E '^version|,sparse,' "$data" >one.csv
    run -2 "$nimc" train one.csv
    [[ $output == *"at least 2 workloads"* ]]
    run -2 "$nimc" train absent.csv
    run -2 "$nimc" train
    [[ -z $(find . -name '*.model') ]]
}

@test "predict: rare bursts matter more to a larger job" {
    printf 'lost_share,interrupted_share\n0.5,0.5\n' >row.csv
    run -0 "$nimc" predict --json --nodes 1 --duty 1% row.csv
    holds 'j["rows"][0]["job_slowdown"] < 1.01 and j["scores"] is None'
    run -0 "$nimc" predict --json --nodes 1000 --duty 1% row.csv
    holds 'abs(j["rows"][0]["job_slowdown"] - j["rows"][0]["predicted_slowdown"]) < 0.01'
    run -2 "$nimc" predict --nodes 8 row.csv
    run -2 "$nimc" predict --scale row.csv
    run -2 "$nimc" predict --model row.csv row.csv
}

@test "predict: the analytic estimate puts the paper's 11 machines in the right class" {
    [[ -f $shared/papers/stream-triad.tsv ]] || skip "the paper's tables are not here"
    run -0 "$nimc" predict --json --machines "$shared/papers/stream-triad.tsv"
    holds 'len(j["machines"]) == j["left_out_right"] == j["built_in_right"] == 11'
}

@test "predict: the paper's writers slow a job more the larger it is, and more where they meet on a node" {
    [[ -f $shared/papers/writers.tsv ]] || skip "the paper's tables are not here"
    run -0 "$nimc" predict --json --scale --slowdown 2.1 "$shared/papers/writers.tsv"
    holds '[round(size["slowdowns"]["fixed_0.2_percent"], 1) for size in j["sizes"]] == [1, 1.5, 1.9, 2.1, 2.2, 2.4]'
    holds 'round(j["sizes"][-1]["slowdowns"]["daly_qdr_onload"], 1) == 3.6'
}

@test "predict: a share is not taken for a number of writers" {
    printf 'ranks,writers\n8192,0.2%%\n' >writers.csv
    run -2 "$nimc" predict --scale --slowdown 2.1 writers.csv
    [[ $output == *'writers.csv:2: writers "0.2%" is a share'* ]]
}

@test "train: a terminal sees the progress, wiped before the card, and a pipe sees none" {
    run -0 script -qec "'$nimc' train '$data'" /dev/null
    [[ $output == *$'\rReading rows'*$'\rPart 5 of 5, none: validating'*$' \r# Model card'* ]]
    run -0 "$nimc" train "$data"
    [[ $output != *$'\r'* ]]
}

@test "train: a new directory is made, and a place that is not there is refused before the work" {
    run -0 "$nimc" train --portable -o site/models/ "$data"
    [[ -s site/models/default.model ]]
    run -1 "$nimc" train -o absent/site.model "$data"
    [[ $output == "nimc: cannot write to absent: No such file or directory" ]]
}

@test "train --history replaces only a history, and only with one that has seen records" {
    record='nimc1:mode=auto,action=none,reason=quiet,predicted=1,observed=2,app=lmp,worst=n1,nodes=1/1,steps=1'
    printf 'JobID|User|End|SystemComment\n' >none.txt
    { cat none.txt && printf "%s|%s|2024-03-01T10:00:00|$record,launch=lmp/1/2/1,watched-s=9,struck-s=9,lost-s=4\n" \
        1 root 2 no-such-user; } >jobs.txt
    run -0 "$nimc" train --history -i jobs.txt -o history
    [[ $output == *"such as no-such-user, were skipped: 1"*"1 program of 1 user, learned from 1 of 2 recorded jobs." ]]
    [[ $(stat -c %a history) == 600 && $(tail -1 history) == "0 "*" launch=lmp/1/2/1,watched-s=9,struck-s=9,lost-s=4,runs=1,lasting=1.8" ]]

    cp history before
    run -1 "$nimc" train --history -i none.txt -o history
    cut -d'|' -f1,3,4 jobs.txt >nameless.txt
    run -2 "$nimc" train --history -i nameless.txt -o history
    [[ $output == *"have no user"* ]]
    sed '1s/$/|JobName/; 2,$s/$/|x/' jobs.txt >named.txt
    run -2 "$nimc" train --history -i named.txt -o history
    [[ $output == *"could forge another's job"* ]]
    cmp history before
    run -2 "$nimc" train --history -i jobs.txt -o jobs.txt
    [[ $output == *"is no history"* ]]
    run -2 "$nimc" train --history -i jobs.txt
    [[ $output == *"--output"* ]]
}
