/* Checking that spreading pays, through whole runs on simulated nodes whose cores are all in use. */
#include "simulation.h"

#include <stdlib.h>

#include "policy/spread_check.h"

static void spreading_that_costs_traffic_or_moves_nothing_is_taken_back(void **state)
{
    static const struct sim_traffic cases[] = {{.load = 0.6, .moved_rate = 0.7}, {.load = 0.6, .stays = true}};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(cases); i++) {
        sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
        sim_launch();
        sim.traffic[0] = cases[i];
        assert_after(0.9, "backing-off none no-gain");
        sim_run(600);
        assert_in_range(sim.changes, 10, 18);
        assert_true(sim_outcome().action == NIMC_ACTION_NONE && sim_outcome().reason == NIMC_REASON_NO_GAIN);
    }
}

/* The share of its time in which the step's queues were spread. */
static double spread_share_of(double seconds)
{
    const long turns = lround(seconds / SIM_TURN_S);
    double count = 0;

    for (long turn = 0; turn < turns; turn++) {
        sim_turn();
        count += sim.policy.plan.action == NIMC_ACTION_SPREAD && !sim_is_at_home();
    }
    return count / (double)turns;
}

static void a_job_that_gains_nothing_gets_its_queues_back_home_and_claims_no_saving(void **state)
{
    (void)state;
    for (int flows = 1; flows <= 500; flows += 499) {
        sim_given("core:128 pu:1", NIMC_MODE_AUTO, 128, 1, 0);
        sim_add_rps(0, "0");
        sim.meets_often = true;
        sim_launch();
        sim.traffic[0] = (struct sim_traffic){.load = 0.6, .flows = flows};
        assert_after(1.1, "backing-off none no-gain");
        assert_true(spread_share_of(1000) < 0.01);
        assert_true(sim_outcome().action == NIMC_ACTION_NONE && sim_outcome().reason == NIMC_REASON_NO_GAIN);
        assert_near(sim_outcome().account.without, sim_outcome().observed, 1e-3);
        assert_near(sim_outcome().profile.left_s / sim_outcome().profile.checked_s, 1, 1e-9);
    }
}

static void a_job_whose_barriers_become_frequent_is_checked_again(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
    sim_launch();
    sim.traffic[0].load = 0.6;
    assert_true(spread_share_of(1000) > 0.995);
    sim.meets_often = true;
    sim_run(256);
    assert_true(spread_share_of(1000) < 0.01);
}

static void a_gain_that_ends_between_checks_is_no_longer_claimed_and_soon_checked(void **state)
{
    static const double later_loads[] = {0.6, 0.3, 0.8};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(later_loads); i++) {
        sim_given("core:128 pu:1", NIMC_MODE_AUTO, 128, 1, 1);
        sim_launch();
        sim.traffic[0].load = 0.6;
        assert_after(2, "holding spread all-cores 0-127 rotating");
        sim.traffic[0].load = later_loads[i];
        assert_after(2, "holding spread all-cores 0-127 rotating");
        assert_true(sim.policy.spread_left_share < 0.1);
        sim.meets_often = true;
        sim_run(1);
        assert_true(sim.policy.spread_left_share > 0.999);
        assert_after(2, "backing-off none no-gain");
        assert_false(sim.policy.spread_check.is_following);
    }
}

static void what_has_not_paid_before_is_tried_only_under_a_heavy_load(void **state)
{
    (void)state;
    for (int known_by = 0; known_by < 3; known_by++) {
        sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
        sim.step.spread_left_share = known_by == 1 ? 1 : NAN;
        sim.prediction.spread_left_share = known_by == 2;
        sim_launch();
        sim.traffic[0].load = 0.25;
        assert_after(2, known_by ? "watching none packed" : "holding spread all-cores 0-7 rotating");
        sim.traffic[0].load = 0.6;
        assert_after(2, "holding spread all-cores 0-7 rotating");
    }
}

static void a_program_whose_phases_cast_doubt_is_not_checked_all_the_time(void **state)
{
    double share = 0;

    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
    sim_launch();
    sim.traffic[0].load = 0.6;
    for (int turn = 0; turn < 10000; turn++) {
        sim.meets_often = turn % 30 >= 20 && !sim.policy.spread_check.is_open;
        share += spread_share_of(SIM_TURN_S) / 10000;
    }
    assert_true(share > 0.97);
}

static void flows_that_come_and_go_do_not_keep_the_queues_at_home(void **state)
{
    double share = 0;

    (void)state;
    sim_given("core:64 pu:1", NIMC_MODE_AUTO, 64, 1, 64);
    sim_launch();
    for (int second = 0; second < 100; second++) {
        sim.traffic[(second + 62) % 64].load = 0;
        sim.traffic[second % 64].load = 0.5;
        share += spread_share_of(1) / 100;
    }
    assert_true(sim.changes >= 100 && share > 0.95);
}

static void noise_in_the_progress_seldom_sways_the_check(void **state)
{
    (void)state;
    for (int meets_often = 0; meets_often <= 1; meets_often++) {
        int kept = 0;

        for (unsigned short seed = 0; seed < 200; seed++) {
            sim_given("core:2 pu:1", NIMC_MODE_AUTO, 2, 1, 1);
            sim.meets_often = meets_often;
            sim.noise = 0.2;
            sim.seed[2] = seed;
            sim_launch();
            sim.traffic[0].load = 0.4;
            sim_run(2.9);
            kept += sim.policy.state == NIMC_STATE_HOLDING;
        }
        assert_in_range(kept, meets_often ? 0 : 195, meets_often ? 30 : 200);
    }
}

static void nodes_that_began_at_different_times_are_at_home_in_the_same_windows(void **state)
{
    char at_home[2][1001] = {""};

    (void)state;
    for (int node = 0; node < 2; node++) {
        sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
        sim.meets_often = true;
        sim.launch_clock_s = 1.8e9 + 1.3 * node;
        sim_launch();
        sim.traffic[0].load = 0.6;
        sim_run(20 - 1.3 * node);
        for (int turn = 0; turn < 1000; turn++) {
            sim_turn();
            at_home[node][turn] = sim_is_at_home() ? 'h' : '-';
        }
    }
    assert_contains(at_home[0], "h-h");
    assert_string_equal(at_home[0], at_home[1]);
}

static void the_mode_spread_gives_way_where_it_costs_traffic(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_SPREAD, 8, 1, 1);
    sim_launch();
    sim.traffic[0] = (struct sim_traffic){.load = 0.9, .moved_rate = 0.95};
    sim.sent_bytes_per_s[0] = 1e6;
    assert_after(1, "backing-off none no-gain");
    assert_true(spread_share_of(1000) < 0.01);
}

static void no_thread_is_sampled_while_a_check_has_too_little_traffic(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 1);
    sim_launch();
    sim.traffic[0].load = 0.6;
    sim_run(0.3);
    assert_true(sim.policy.spread_check.is_running && sim.policy.spread_check.cpus[NIMC_SAMPLED_HOME] == 0);
    sim.traffic[0].load = 0.01;
    sim_run(0.2);
    assert_false(sim.policy.spread_check.is_running || sim_is_at_home());
    sim.traffic[0].load = 0.6;
    assert_after(1, "holding spread all-cores 0-7 rotating");
    assert_true(sim.policy.spread_check.is_following);
    sim.traffic[0].load = 0.01;
    sim_turn();
    assert_false(sim.policy.spread_check.is_following);
}

static void given_one_flow(const char *topology, enum nimc_mode mode, int tasks, double load)
{
    sim_given(topology, mode, tasks, 1, 1);
    sim_launch();
    sim.traffic[0].load = load;
}

/* The job's mean speed, against that with every queue at home. */
static double speedup_over(double seconds)
{
    double aided = 0, unaided = 0;

    for (long left = lround(seconds / SIM_TURN_S); left > 0; left--) {
        sim_turn();
        aided += sim.speed;
        unaided += sim.speed_unaided;
    }
    return aided / unaided;
}

static void a_gain_beyond_doubt_takes_two_windows_at_home(void **state)
{
    int at_home = 0;

    (void)state;
    given_one_flow("core:128 pu:1", NIMC_MODE_AUTO, 128, 0.6);
    for (int turn = 0; turn < 20; turn++) {
        sim_turn();
        at_home += sim_is_at_home();
    }
    assert_decision("holding spread all-cores 0-127 rotating");
    assert_int_equal(at_home, 2);
    assert_int_equal(nimc_spread_check_sampled_cpu(&sim.policy.spread_check, NIMC_SAMPLED_PEER), -1);
}

static void a_check_waits_for_a_program_that_is_starting_up(void **state)
{
    (void)state;
    given_one_flow("core:8 pu:1", NIMC_MODE_AUTO, 8, 0.6);
    sim.is_starting = true;
    sim_run(0.7);
    assert_near(spread_share_of(2), 1, 1e-9);
    sim.is_starting = false;
    assert_after(0.7, "holding spread all-cores 0-7 rotating");
}

static void a_program_that_never_shows_progress_is_not_kept_spread(void **state)
{
    (void)state;
    given_one_flow("core:8 pu:1", NIMC_MODE_AUTO, 8, 0.6);
    sim.is_starting = true;
    assert_after(3.5, "backing-off none no-gain");
    sim_run(1000);
    assert_true(spread_share_of(1000) < 0.02);
    assert_near(sim_outcome().account.without, sim_outcome().observed, 1e-3);
}

static void given_a_full_core(double moved_rate)
{
    sim_given("core:2 pu:1", NIMC_MODE_AUTO, 2, 1, 0);
    sim_add_rps(0, "0");
    sim_launch();
    sim.traffic[0] = (struct sim_traffic){.load = 0.86, .flows = 64, .moved_rate = moved_rate};
    sim.sent_bytes_per_s[0] = 1e6;
}

static void traffic_that_fills_every_core_that_it_gets_goes_home_soon_and_for_long(void **state)
{
    static const double moved_rates[] = {1.8, 2, 3};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(moved_rates); i++) {
        given_a_full_core(moved_rates[i]);
        assert_true(spread_share_of(60) < 0.035);
        assert_true(sim_outcome().action == NIMC_ACTION_NONE && sim_outcome().reason == NIMC_REASON_NO_GAIN);
    }
}

static void a_backlog_that_drains_does_not_end_the_spreading(void **state)
{
    int backlog = 0;

    (void)state;
    given_a_full_core(1);
    for (int turn = 0; turn < 30; turn++) {
        backlog = sim_is_at_home() || turn < 2 ? 4 : backlog - 1;
        sim.traffic[0].moved_rate = backlog > 0 ? 2.2 : 1;
        sim_turn();
    }
    assert_decision("holding spread all-cores 0-1");
}

static void a_sender_that_is_slowed_much_gets_its_queue_back_in_half_a_second(void **state)
{
    (void)state;
    given_one_flow("core:8 pu:1", NIMC_MODE_AUTO, 8, 0.6);
    sim.traffic[0].moved_rate = 0.85;
    sim.sent_bytes_per_s[0] = 1e6;
    assert_after(0.5, "backing-off none no-gain");
}

static void a_job_that_loses_need_not_wait_for_the_verdict_on_the_traffic(void **state)
{
    (void)state;
    given_one_flow("core:8 pu:1", NIMC_MODE_AUTO, 8, 0.6);
    sim.meets_often = true;
    sim.sent_bytes_per_s[0] = 1e6;
    assert_after(0.7, "backing-off none no-gain");
}

static void the_work_stays_at_home_for_as_long_as_a_peer_is_the_slow_one(void **state)
{
    (void)state;
    given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, 0.5);
    for (int round = 0; round < 20; round++) {
        sim.spare_share = 0;
        sim_run(round ? 0.3 : 1);
        assert_true(speedup_over(3) > 1.4);
        sim.spare_share = 0.7;
        sim_run(0.3);
        assert_near(speedup_over(2), 1, 1e-9);
    }
    assert_int_equal(sim.changes, 1);
    assert_true(sim_outcome().profile.left_s > 0.6 * sim_outcome().profile.checked_s);
}

static void a_peer_that_stays_the_slow_one_ends_the_spreading_with_no_saving(void **state)
{
    (void)state;
    given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, 0.5);
    sim.spare_share = 0.7;
    assert_true(speedup_over(7) > 0.99);
    assert_decision("backing-off none no-gain");
    assert_true(speedup_over(1000) > 0.999);
    assert_true(sim_outcome().action == NIMC_ACTION_NONE && sim_outcome().reason == NIMC_REASON_NO_GAIN);
    assert_true(sim_outcome().profile.left_s > 0.999 * sim_outcome().profile.checked_s);
    assert_near(sim_outcome().account.without, sim_outcome().observed, 1e-3);
}

static void a_job_that_is_just_balanced_at_home_is_spread_ever_more_rarely(void **state)
{
    (void)state;
    given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, 0.35);
    sim.spare_share = 0.35;
    assert_true(spread_share_of(6) < 0.1);
    assert_after(1, "backing-off none no-gain");
}

static void a_slowed_sender_is_seen_in_the_windows_that_a_slow_peer_ends(void **state)
{
    (void)state;
    given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, 0.35);
    sim.spare_share = 0.35;
    sim.traffic[0].moved_rate = 0.85;
    sim.sent_bytes_per_s[0] = 1e6;
    assert_after(0.5, "backing-off none no-gain");
}

static void the_mode_spread_does_not_ask_who_is_the_slow_one(void **state)
{
    (void)state;
    given_one_flow("core:2 pu:1", NIMC_MODE_SPREAD, 2, 0.5);
    sim.spare_share = 0.7;
    assert_true(spread_share_of(100) > 0.95);
}

static void one_wait_at_a_rare_barrier_does_not_keep_the_work_at_home(void **state)
{
    (void)state;
    for (int tenths = 3; tenths <= 7; tenths++) {
        double share = 0;

        given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, tenths / 10.0);
        sim_run(1);
        for (int barrier = 0; barrier < 20; barrier++) {
            sim.meets_seldom = false;
            sim.spare_share = 1;
            sim_run(0.3);
            assert_true(sim_is_at_home());
            sim.meets_seldom = true;
            share += spread_share_of(3) / 20;
        }
        assert_true(share > 0.8);
    }
}

static void jobs_whose_balance_changes_at_random_are_no_slower_than_at_home(void **state)
{
    double sum = 0;

    (void)state;
    for (unsigned short seed = 0; seed < 100; seed++) {
        unsigned short draws[3] = {1, 2, seed};
        double speedup = 0;

        given_one_flow("core:2 pu:1", NIMC_MODE_AUTO, 2, 0.2 + 0.5 * erand48(draws));
        sim.noise = 0.1;
        sim.seed[2] = seed;
        for (int phase = 0; phase < 20; phase++) {
            sim.spare_share = erand48(draws) < 0.5 ? 0 : 0.8 * erand48(draws);
            speedup += speedup_over(2) / 20;
        }
        assert_true(speedup > 0.99);
        sum += speedup;
    }
    assert_true(sum / 100 > 1.2);
}

static void going_to_and_fro_ends_however_long_the_windows_are(void **state)
{
    static const double windows_s[] = {0.1, 0.5, 5};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(windows_s); i++) {
        const struct nimc_window home = {true, .seconds = windows_s[i], .computing_shares = {0.5, 0.83},
                                         .loads = {0.4}};
        const struct nimc_window spread = {false, .seconds = windows_s[i], .computing_shares = {0.4, 0.66},
                                           .loads = {0.2, 0.2}};
        struct nimc_imbalance imbalance = {0};
        int tries = 0;

        nimc_imbalance_add(&imbalance, &home, 0.05);
        for (int window = 0; window < 60 && !nimc_imbalance_lasts(&imbalance); window++) {
            tries += !imbalance.favours_home;
            nimc_imbalance_add(&imbalance, imbalance.favours_home ? &home : &spread, 0.05);
        }
        assert_true(nimc_imbalance_lasts(&imbalance));
        assert_in_range(tries, 1, 4);
    }
}

static void short_bursts_of_computing_prove_no_gain(void **state)
{
    (void)state;
    for (int period = 3; period <= 7; period++) {
        given_one_flow("core:128 pu:1", NIMC_MODE_AUTO, 128, 0.6);
        sim.meets_often = true;
        for (int turn = 0; turn < 600; turn++) {
            sim.is_starting = turn < 10 || turn % period != 0;
            sim_turn();
        }
        assert_near(sim_outcome().account.without, sim_outcome().observed, 1e-3);
    }
}

static void one_pause_of_a_sender_does_not_end_the_spreading(void **state)
{
    (void)state;
    for (int paused = 0; paused < 10; paused++) {
        given_one_flow("core:8 pu:1", NIMC_MODE_AUTO, 8, 0.6);
        sim.sent_bytes_per_s[0] = 1e6;
        for (int turn = 0; turn < 25; turn++) {
            sim.traffic[0].moved_rate = turn == paused ? 0.5 : 1;
            sim_turn();
        }
        assert_decision("holding spread all-cores 0-7 rotating");
    }
}

static void work_from_two_cores_stays_spread_although_one_of_them_has_time(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 8);
    sim.spare_share = 0.7;
    sim_launch();
    sim.traffic[0].load = 0.6;
    sim.traffic[5].load = 0.55;
    sim_run(2);
    assert_true(speedup_over(10) > 1.5);
}

static void a_core_that_another_step_takes_while_the_work_waits_at_home_gets_none(void **state)
{
    (void)state;
    sim_given("core:4 pu:1", NIMC_MODE_AUTO, 1, 4, 1);
    sim_launch();
    sim.traffic[0].load = 0.5;
    sim.spare_share = 0.7;
    sim_run(1);
    assert_true(sim_is_at_home());
    sim_set(sim.own_cpus, "0-2");
    sim_set(sim.other_cpus, "3");
    sim_run(1);
    sim.spare_share = 0;
    for (int turn = 0; turn < 20; turn++) {
        sim_turn();
        assert_false(hwloc_bitmap_isset(sim.seen.queues.items[0].moved_cpus, 3));
    }
    assert_decision("holding spread all-cores 0-2 rotating");
}

static void a_program_that_falls_in_with_the_windows_is_found_out(void **state)
{
    (void)state;
    for (int meets_often = 0; meets_often <= 1; meets_often++) {
        given_one_flow("core:128 pu:1", NIMC_MODE_AUTO, 128, 0.4);
        sim.meets_often = meets_often;
        sim.shifted_share = 0.08;
        sim_run(10);

        const double share = spread_share_of(1000);
        assert_true(meets_often ? share < 0.04 : share > 0.99);
        if (meets_often)
            assert_near(sim_outcome().account.without, sim_outcome().observed, 0.01);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spreading_that_costs_traffic_or_moves_nothing_is_taken_back),
        cmocka_unit_test(a_job_that_gains_nothing_gets_its_queues_back_home_and_claims_no_saving),
        cmocka_unit_test(a_job_whose_barriers_become_frequent_is_checked_again),
        cmocka_unit_test(a_gain_that_ends_between_checks_is_no_longer_claimed_and_soon_checked),
        cmocka_unit_test(what_has_not_paid_before_is_tried_only_under_a_heavy_load),
        cmocka_unit_test(a_program_whose_phases_cast_doubt_is_not_checked_all_the_time),
        cmocka_unit_test(flows_that_come_and_go_do_not_keep_the_queues_at_home),
        cmocka_unit_test(noise_in_the_progress_seldom_sways_the_check),
        cmocka_unit_test(nodes_that_began_at_different_times_are_at_home_in_the_same_windows),
        cmocka_unit_test(the_mode_spread_gives_way_where_it_costs_traffic),
        cmocka_unit_test(no_thread_is_sampled_while_a_check_has_too_little_traffic),
        cmocka_unit_test(a_gain_beyond_doubt_takes_two_windows_at_home),
        cmocka_unit_test(a_check_waits_for_a_program_that_is_starting_up),
        cmocka_unit_test(a_program_that_never_shows_progress_is_not_kept_spread),
        cmocka_unit_test(traffic_that_fills_every_core_that_it_gets_goes_home_soon_and_for_long),
        cmocka_unit_test(a_backlog_that_drains_does_not_end_the_spreading),
        cmocka_unit_test(a_sender_that_is_slowed_much_gets_its_queue_back_in_half_a_second),
        cmocka_unit_test(a_job_that_loses_need_not_wait_for_the_verdict_on_the_traffic),
        cmocka_unit_test(the_work_stays_at_home_for_as_long_as_a_peer_is_the_slow_one),
        cmocka_unit_test(a_peer_that_stays_the_slow_one_ends_the_spreading_with_no_saving),
        cmocka_unit_test(a_job_that_is_just_balanced_at_home_is_spread_ever_more_rarely),
        cmocka_unit_test(a_slowed_sender_is_seen_in_the_windows_that_a_slow_peer_ends),
        cmocka_unit_test(the_mode_spread_does_not_ask_who_is_the_slow_one),
        cmocka_unit_test(one_wait_at_a_rare_barrier_does_not_keep_the_work_at_home),
        cmocka_unit_test(jobs_whose_balance_changes_at_random_are_no_slower_than_at_home),
        cmocka_unit_test(going_to_and_fro_ends_however_long_the_windows_are),
        cmocka_unit_test(short_bursts_of_computing_prove_no_gain),
        cmocka_unit_test(one_pause_of_a_sender_does_not_end_the_spreading),
        cmocka_unit_test(work_from_two_cores_stays_spread_although_one_of_them_has_time),
        cmocka_unit_test(a_core_that_another_step_takes_while_the_work_waits_at_home_gets_none),
        cmocka_unit_test(a_program_that_falls_in_with_the_windows_is_found_out),
    };

    return cmocka_run_group_tests(tests, NULL, sim_clear);
}
