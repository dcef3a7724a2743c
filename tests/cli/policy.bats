#!/usr/bin/env bats
# The scoring of the benchmark policy, on made-up runs.

@test "the oracle delivers its bytes, is picked in the survey, and is timed in the duel" {
    cd "$BATS_TEST_DIRNAME/../bench"
    python3 -B - <<'END'
from policy_job import Run
from policy_scenarios import SCENARIOS
from policy_score import Outcome, sum_up

outcome = Outcome()
for phase, policy, seconds, arrived in (
    ("first", "auto", 6, 100), ("survey", "auto", 2, 100), ("survey", "never", 4, 100), ("survey", "reserve", 2, 100),
    ("survey", "throttle", 1, 99), ("duel", "auto", 3.6, 100), ("duel", "reserve", 3, 100),
):
    for _ in range(2):
        outcome.add(phase, policy, Run("1", seconds, arrived, 100, 1, "none", []))
figure, details = sum_up({"one": outcome})
fixed = details["fixed_policies"]

assert details["scenarios"]["one"]["oracle"] == "reserve"
assert round(figure.value, 6) == 1.2 and details["auto_surely_behind_in"] == ["one"]
assert round(details["first_run_to_oracle"].value, 6) == 2
assert round(fixed["never"]["auto_to_it"].value, 6) == 0.5
assert fixed["throttle"]["disqualified_in"] == fixed["core-spec"]["refused_in"] == 1
assert not any(details["targets_met"].values())
assert len({scenario.name for scenario in SCENARIOS}) >= 24
END
}
