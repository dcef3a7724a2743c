/* What a record says of a run, against the same work done on the simulated node without nimc. */
#include "simulation.h"

#include <string.h>

#include "record/entry.h"
#include "record/outcome_json.h"
#include "record/totals.h"

#define WORK_S 100

static struct nimc_error err;

static double steady(double at_s)
{
    (void)at_s;
    return 0.6;
}

static double bursty(double at_s)
{
    return fmod(at_s, 4) < 2 ? 0.6 : 0;
}

static double at_launch(double at_s)
{
    return at_s < 20 ? 0.6 : 0;
}

static double late(double at_s)
{
    return at_s > 50 ? 0.6 : 0;
}

static double none(double at_s)
{
    (void)at_s;
    return 0;
}

/* Do WORK_S of work on three of four cores, or threaded on all. Returns its outcome. */
static struct nimc_outcome run(enum nimc_mode mode, bool is_threaded, double (*load_at)(double))
{
    sim_given("core:4 pu:1", mode, is_threaded ? 1 : 3, is_threaded ? 4 : 1, 1);
    sim_launch();
    for (double done_s = 0; done_s < WORK_S;) {
        sim.traffic[0].load = load_at(sim.seen.at_s);
        sim_turn();
        done_s += SIM_TURN_S * (1 - sim.worst) * (sim.policy.plan.shrunk_task >= 0 ? 0.75 : 1);
    }
    return sim_outcome();
}

static void the_time_without_nimc_is_told_right_however_the_traffic_comes(void **state)
{
    double (*const traffics[])(double) = {steady, bursty, at_launch, late, none};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(traffics); i++) {
        const struct nimc_outcome plain = run(NIMC_MODE_OBSERVE, false, traffics[i]);

        assert_near(plain.observed / (plain.seconds / WORK_S), 1, 0.02);
        assert_near(plain.account.without, plain.observed, 1e-9);
        assert_near(run(NIMC_MODE_AUTO, false, traffics[i]).account.without / plain.observed, 1, 0.05);
        assert_near(run(NIMC_MODE_RESERVE, true, traffics[i]).account.without / plain.observed, 1, 0.05);
    }
}

static void a_step_that_sleeps_has_lost_and_saved_nothing_meanwhile(void **state)
{
    (void)state;
    sim_given("core:2 pu:1", NIMC_MODE_OBSERVE, 1, 1, 1);
    sim_launch();
    sim.traffic[0].load = 0.5;
    sim_run(10);
    sim_set(sim.own_cpus, "");
    sim_run(90);
    assert_near(sim_outcome().observed, 100.0 / 95, 0.002);
    assert_near(sim_outcome().account.without, 100.0 / 95, 0.002);
}

static void what_the_model_adds_counts_and_decides(void **state)
{
    (void)state;
    sim_given("core:4 pu:1", NIMC_MODE_AUTO, 3, 1, 3);
    sim_launch();
    sim.traffic[0].load = 0.04;
    assert_after(10, "watching none harmless");
    sim.seen.queues.items[0].extra_share = sim.seen.queues.items[0].at_home.extra_share = 3;
    assert_after(1, "holding reserve idle-core 3");
    assert_near(sim.ledger.latest.unaided, 0.16, 1e-9);
}

static void work_that_costs_more_where_it_was_moved_is_no_greater_saving(void **state)
{
    (void)state;
    sim_given("core:4 pu:1", NIMC_MODE_AUTO, 3, 1, 3);
    sim_launch();
    sim.traffic[0] = (struct sim_traffic){.load = 0.4, .moved_cost = 1.5};
    assert_after(10, "holding reserve idle-core 3");
    assert_near(sim.ledger.latest.unaided, 0.4, 1e-9);
}

static void an_observed_step_tells_what_auto_would_have_done(void **state)
{
    struct nimc_account account = run(NIMC_MODE_OBSERVE, false, steady).account;

    (void)state;
    assert_int_equal(account.would_reason, NIMC_REASON_IDLE_CORE);
    assert_near(account.would_leave, 1, 0.01);
    assert_int_equal(sim.changes, 0);

    account = run(NIMC_MODE_OBSERVE, true, steady).account;
    assert_int_equal(account.would_reason, NIMC_REASON_ALL_CORES);
    assert_near(account.would_leave, 1 / (1 - NIMC_ROTATION_SHARE * 0.6 - NIMC_ROTATION_CPU_SHARE), 0.02);
    assert_true(isnan(run(NIMC_MODE_OBSERVE, true, none).account.would_leave));
}

static void spreading_saves_what_the_clock_says_and_nothing_where_barriers_are_frequent(void **state)
{
    (void)state;
    for (int meets_often = 0; meets_often <= 1; meets_often++) {
        double done_s = 0;

        sim_given("core:64 pu:1", NIMC_MODE_SPREAD, 64, 1, 1);
        sim.meets_often = meets_often;
        sim_launch();
        sim.traffic[0].load = 0.6;
        while (done_s < WORK_S) {
            sim_turn();
            done_s += SIM_TURN_S * (1 - sim.worst);
        }
        assert_near(sim_outcome().observed / (sim.seen.at_s / WORK_S), 1, 0.02);
        assert_near(sim_outcome().account.without, 2.5, 0.1);
        assert_near(sim_outcome().observed, meets_often ? 2.5 : 1.03, 0.03);
    }
}

static void waiting_for_a_throttle_is_a_cost(void **state)
{
    (void)state;
    sim_given("core:2 pu:1", NIMC_MODE_THROTTLE, 2, 1, 1);
    sim.step.rate_bytes_per_s = sim.sent_bytes_per_s[0] = 1e8;
    sim_launch();
    sim_run(10);
    sim_set(sim.own_cpus, "");
    sim_run(4);
    sim.sent_bytes_per_s[0] = 0;
    sim_run(4);
    assert_near(sim_outcome().account.waited_s, 4, 0.11);
    assert_near(sim_outcome().account.capped_s, 14, 0.11);
}

static void add_through_the_spool(struct nimc_totals *totals, struct nimc_outcome outcome, uint32_t step_id)
{
    char slot[NIMC_OUTCOME_BYTES];

    outcome.step_id = step_id;
    outcome.mode = NIMC_MODE_AUTO;
    outcome.cores = outcome.cores ? outcome.cores : 4;
    assert_ok(nimc_outcome_encode(slot, &outcome, &err), &err);
    assert_true(nimc_outcome_decode(slot, &outcome));
    nimc_totals_add(totals, &outcome);
}

static const char *record_of(const struct nimc_totals *totals)
{
    static char text[NIMC_ENTRY_SIZE];
    struct nimc_summary summary;

    nimc_totals_finish(totals, &summary);
    assert_int_equal(nimc_entry_read(nimc_entry_format(&summary, text, sizeof(text)), &summary), NIMC_ENTRY_GOOD);
    return nimc_entry_format(&summary, text, sizeof(text));
}

static void trivial_steps_do_not_hide_the_one_that_lost_most(void **state)
{
    struct nimc_totals totals = {0};

    (void)state;
    add_through_the_spool(&totals, run(NIMC_MODE_AUTO, false, none), 0);
    add_through_the_spool(&totals, run(NIMC_MODE_AUTO, true, late), 1);
    add_through_the_spool(&totals, run(NIMC_MODE_AUTO, false, none), 2);
    assert_contains(record_of(&totals), ",peak-rx=600000000,");
    assert_contains(record_of(&totals), ",spread-s=58.9,");
    assert_contains(record_of(&totals), ",step=1,");
    assert_contains(record_of(&totals),
                    ",step-did=spread/all-cores,timeline=00000022222222/00000046666666/nnnnnnssssssss");
}

static void a_small_step_that_sleeps_beside_a_large_one_hides_none_of_its_loss(void **state)
{
    struct nimc_outcome large = run(NIMC_MODE_OBSERVE, false, steady), small = NIMC_OUTCOME_NONE;
    struct nimc_totals totals = {0};

    (void)state;
    large.cores = 1000;
    small.cores = 1;
    small.seconds = large.seconds;
    add_through_the_spool(&totals, large, 0);
    add_through_the_spool(&totals, small, 1);
    assert_contains(record_of(&totals), ",observed=2.49");
}

static void a_shrunk_tasks_price_goes_on_record(void **state)
{
    struct nimc_totals totals = {0};

    (void)state;
    add_through_the_spool(&totals, run(NIMC_MODE_RESERVE, true, none), 0);
    assert_contains(record_of(&totals), ",without=1,price=1.333,");
}

static void work_on_an_idle_sibling_that_nimc_has_left_there_is_not_its_fault(void **state)
{
    (void)state;
    sim_given("core:4 pu:2", NIMC_MODE_RESERVE, 3, 1, 1);
    sim_launch();
    sim_add_irq(0, 1);
    sim.seen.queues.items[1].is_fixed = true;
    sim.traffic[1].load = 0.6;
    sim_run(0.5);
    assert_true(sim_count_moved() == 1 && sim.ledger.latest.lost > 0.2);
    assert_near(sim.ledger.latest.unaided, sim.ledger.latest.lost, 1e-9);
}

static void an_agent_that_did_not_see_the_end_has_failed(void **state)
{
    struct nimc_outcome outcome = NIMC_OUTCOME_NONE;
    struct nimc_totals totals = {0};

    (void)state;
    add_through_the_spool(&totals, run(NIMC_MODE_AUTO, false, steady), 0);
    assert_null(strstr(record_of(&totals), "failed="));
    sim.ledger.has_ended = false;
    nimc_ledger_sum_up(&sim.ledger, &outcome);
    add_through_the_spool(&totals, outcome, 1);
    assert_contains(record_of(&totals), ",failed=1,");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_time_without_nimc_is_told_right_however_the_traffic_comes),
        cmocka_unit_test(a_step_that_sleeps_has_lost_and_saved_nothing_meanwhile),
        cmocka_unit_test(what_the_model_adds_counts_and_decides),
        cmocka_unit_test(work_that_costs_more_where_it_was_moved_is_no_greater_saving),
        cmocka_unit_test(an_observed_step_tells_what_auto_would_have_done),
        cmocka_unit_test(spreading_saves_what_the_clock_says_and_nothing_where_barriers_are_frequent),
        cmocka_unit_test(waiting_for_a_throttle_is_a_cost),
        cmocka_unit_test(trivial_steps_do_not_hide_the_one_that_lost_most),
        cmocka_unit_test(a_small_step_that_sleeps_beside_a_large_one_hides_none_of_its_loss),
        cmocka_unit_test(a_shrunk_tasks_price_goes_on_record),
        cmocka_unit_test(work_on_an_idle_sibling_that_nimc_has_left_there_is_not_its_fault),
        cmocka_unit_test(an_agent_that_did_not_see_the_end_has_failed),
    };

    return cmocka_run_group_tests(tests, NULL, sim_clear);
}
