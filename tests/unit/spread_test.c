/* Spreading through whole runs, on simulated nodes whose cores are all in use. */
#include "simulation.h"
#include "tree.h"

#include "node/topology.h"
#include "policy/layout.h"

static struct nimc_error err;

static struct nimc_queue *queue_at(int index)
{
    return &sim.seen.queues.items[index];
}

static void one_heavy_flow_rotates_for_as_long_as_it_lasts(void **state)
{
    (void)state;
    sim_given("core:128 pu:1", NIMC_MODE_AUTO, 128, 1, 64);
    sim.scan_period = 50;
    sim_launch();
    assert_after(10, "watching none quiet");
    sim.traffic[7].load = 0.6;
    assert_after(0.2, "checking spread all-cores 0-127 rotating");
    assert_after(20, "holding spread all-cores 0-127 rotating");
    assert_true(sim_count_moved() == 1 && queue_at(7)->rotates);
    assert_near(sim.worst, 0.6 / 128, 1e-9);

    sim.traffic[7].load = 0;
    sim_turn();
    assert_false(sim.policy.plan.is_rotating);
    assert_after(3.2, "watching none quiet");
    assert_int_equal(sim.changes, 2);
    assert_true(sim_outcome().action == NIMC_ACTION_SPREAD && sim_outcome().reason == NIMC_REASON_ALL_CORES);
}

static void many_flows_get_a_wide_mask_and_stay_in_order(void **state)
{
    (void)state;
    sim_given("core:64 pu:1", NIMC_MODE_AUTO, 64, 1, 0);
    sim_add_rps(0, "0");
    sim_launch();
    sim.traffic[0] = (struct sim_traffic){.load = 0.8, .flows = 500};
    assert_after(10, "holding spread all-cores 0-63");
    assert_near(sim.worst, 0.8 / 64, 1e-9);
}

static void one_flow_behind_a_wide_mask_goes_on_to_rotate(void **state)
{
    (void)state;
    sim_given("core:2 pu:1", NIMC_MODE_AUTO, 2, 1, 0);
    sim_add_rps(0, "0");
    sim_launch();
    sim.traffic[0].load = 0.6;
    assert_after(1.2, "holding spread all-cores 0-1 rotating");
    assert_near(sim.worst, 0.3, 1e-9);
}

static void interrupts_that_crowd_one_core_get_a_core_each(void **state)
{
    (void)state;
    sim_given("core:64 pu:1", NIMC_MODE_AUTO, 64, 1, 0);
    for (int i = 0; i < 32; i++)
        sim_add_irq(0, 0);
    sim_launch();
    for (int i = 0; i < 32; i++)
        sim.traffic[i].load = 0.025;
    sim_run(20);
    assert_int_equal(sim.policy.plan.action, NIMC_ACTION_SPREAD);
    assert_true(hwloc_bitmap_iszero(sim.policy.plan.rotating_queues) && sim.changes == 1);
    assert_near(sim.worst, 0.025, 1e-9);
}

static void work_that_is_even_already_or_light_stays_at_home(void **state)
{
    (void)state;
    sim_given("core:64 pu:1", NIMC_MODE_AUTO, 64, 1, 64);
    sim_launch();
    sim.traffic[3].load = 0.07;
    assert_after(30, "watching none packed");
    for (int i = 0; i < 64; i++)
        sim.traffic[i].load = 0.3;
    assert_after(30, "watching none packed");
    assert_int_equal(sim.changes, 0);
}

static void the_cores_near_the_nic_come_first_while_they_are_enough(void **state)
{
    (void)state;
    sim_given("package:4 core:8 pu:1", NIMC_MODE_AUTO, 32, 1, 32);
    sim_set(sim.nic.local_cpus, "8-15");
    sim_launch();
    sim.traffic[9].load = 0.3;
    assert_after(5, "holding spread all-cores 8-15 rotating");
    sim.traffic[9].load = 0;
    sim_run(5);
    sim.traffic[9].load = 0.9;
    assert_after(5, "holding spread all-cores 0-31 rotating");
}

static void idle_siblings_take_the_work_until_the_job_uses_them(void **state)
{
    (void)state;
    sim_given("core:4 pu:2", NIMC_MODE_AUTO, 4, 1, 1);
    sim_launch();
    sim.traffic[0].load = 0.8;
    assert_after(5, "holding spread idle-siblings 1,3,5,7 rotating");
    assert_near(sim.worst, 0.8 / 4 * 0.35, 1e-9);
    sim_set(sim.own_cpus, "0-7");
    assert_after(5, "holding spread all-cores 1,3,5,7 rotating");
}

static void idle_siblings_keep_the_work_where_the_job_cannot_be_sampled(void **state)
{
    (void)state;
    sim_given("core:4 pu:2", NIMC_MODE_AUTO, 4, 1, 1);
    sim.is_unsampled = true;
    sim_launch();
    sim.traffic[0].load = 0.8;
    assert_after(6, "holding spread idle-siblings 1,3,5,7 rotating");
}

static void ranks_of_one_thread_on_a_real_node_have_siblings_from_the_launch(void **state)
{
    (void)state;
    sim_reset();
    assert_ok(nimc_topology_read_xml(test_shared("data/topologies/cts1-pascal.xml"), NULL, &sim.node, &sim.nic, &err),
              &err);
    nimc_nic_clear(&sim.nic);
    sim_add_step(NIMC_MODE_AUTO, 36, 1);
    assert_ok(nimc_layout_limit_threads(&sim.node, 1, &sim.step, &err), &err);
    sim_add_device("hfi1_0", NIMC_PATH_ONLOAD, NULL);
    sim_set(sim.nic.local_cpus, "18-35,54-71");
    sim_add_irq(0, 18);
    sim_launch();
    assert_decision("holding spread idle-siblings 54-71");
    assert_false(sim.policy.plan.is_rotating);
}

static void a_core_that_another_step_takes_is_left_out(void **state)
{
    (void)state;
    sim_given("core:4 pu:1", NIMC_MODE_AUTO, 1, 4, 1);
    sim_launch();
    sim.traffic[0].load = 0.6;
    assert_after(5, "holding spread all-cores 0-3 rotating");
    sim_set(sim.other_cpus, "3");
    sim_set(sim.own_cpus, "0-2");
    assert_after(2, "holding spread all-cores 0-2 rotating");
}

static void on_a_shared_node_nothing_is_spread(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 4, 1, 8);
    sim.step.owns_node = false;
    sim_set(sim.step.job_cpus, "0-3");
    sim_set(sim.step.reach_cpus, "0-3");
    sim_launch();
    sim.traffic[1].load = 0.5;
    assert_after(10, "watching none shared");
    assert_int_equal(sim.changes, 0);
}

static void an_interrupt_keeps_within_its_lustre_partition(void **state)
{
    (void)state;
    sim_given("core:32 pu:1", NIMC_MODE_AUTO, 32, 1, 32);
    sim_set(queue_at(18)->allowed_cpus, "16-23");
    sim_launch();
    sim.traffic[18].load = 0.9;
    assert_after(5, "holding spread all-cores 16-23 rotating");
}

static void threads_of_a_file_system_go_to_siblings_and_are_named_where_there_are_none(void **state)
{
    (void)state;
    for (int threads = 1; threads <= 2; threads++) {
        sim_given(threads == 1 ? "core:4 pu:1" : "core:4 pu:2", NIMC_MODE_AUTO, 4, 1, 0);
        sim.nic.path = NIMC_PATH_OFFLOAD;
        queue_at(sim_add_rps(0, "0"))->kind = NIMC_QUEUE_FILESYSTEM;
        sim_launch();
        sim.traffic[0] = (struct sim_traffic){.load = 0.5, .flows = 2};
        assert_after(10, threads == 1 ? "watching none file-system" : "holding spread idle-siblings 1,3,5,7");
    }
}

static void spreading_ends_where_work_that_cannot_move_holds_the_job_up_anyway(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 8);
    queue_at(5)->is_fixed = true;
    sim_launch();
    sim.traffic[0].load = 0.4;
    assert_after(5, "holding spread all-cores 0-7 rotating");
    sim.traffic[5].load = 0.6;
    assert_after(0.3, "watching none packed");
    sim_run(60);
    assert_int_equal(sim.changes, 2);
}

static void spreading_stays_beside_idle_cores_that_have_proved_too_few(void **state)
{
    (void)state;
    sim_given("core:16 pu:1", NIMC_MODE_AUTO, 15, 1, 0);
    sim_add_rps(0, "0-1");
    sim_launch();
    sim.traffic[0] = (struct sim_traffic){.load = 0.4, .flows = 100};
    assert_after(2, "holding reserve idle-core 15");
    sim.traffic[0].load = 1.4;
    assert_after(2, "holding spread all-cores 0-14");

    const int changes = sim.changes;
    assert_after(50, "holding spread all-cores 0-14");
    assert_int_equal(sim.changes, changes);
}

static void a_flow_that_outgrows_its_turns_gets_its_cores_back(void **state)
{
    (void)state;
    sim_given("core:8 pu:1", NIMC_MODE_AUTO, 8, 1, 0);
    sim_add_rps(0, "0-3");
    sim_launch();
    sim.traffic[0].load = 0.6;
    assert_after(5, "holding spread all-cores 0-7 rotating");
    sim.traffic[0] = (struct sim_traffic){.load = 2, .flows = 64};
    sim_run(0.2);
    assert_near(sim.delivered, 2, 1e-9);
}

static void the_mode_spread_does_as_it_is_told_beside_an_idle_core(void **state)
{
    (void)state;
    sim_given("core:4 pu:1", NIMC_MODE_SPREAD, 3, 1, 4);
    sim_launch();
    assert_false(queue_at(3)->is_held);
    assert_decision("holding spread all-cores 0-2");
    sim.traffic[0].load = 0.6;
    assert_after(60, "holding spread all-cores 0-2 rotating");
    assert_near(sim.worst, 0.2, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_heavy_flow_rotates_for_as_long_as_it_lasts),
        cmocka_unit_test(many_flows_get_a_wide_mask_and_stay_in_order),
        cmocka_unit_test(one_flow_behind_a_wide_mask_goes_on_to_rotate),
        cmocka_unit_test(interrupts_that_crowd_one_core_get_a_core_each),
        cmocka_unit_test(work_that_is_even_already_or_light_stays_at_home),
        cmocka_unit_test(the_cores_near_the_nic_come_first_while_they_are_enough),
        cmocka_unit_test(idle_siblings_take_the_work_until_the_job_uses_them),
        cmocka_unit_test(idle_siblings_keep_the_work_where_the_job_cannot_be_sampled),
        cmocka_unit_test(ranks_of_one_thread_on_a_real_node_have_siblings_from_the_launch),
        cmocka_unit_test(a_core_that_another_step_takes_is_left_out),
        cmocka_unit_test(on_a_shared_node_nothing_is_spread),
        cmocka_unit_test(an_interrupt_keeps_within_its_lustre_partition),
        cmocka_unit_test(threads_of_a_file_system_go_to_siblings_and_are_named_where_there_are_none),
        cmocka_unit_test(spreading_ends_where_work_that_cannot_move_holds_the_job_up_anyway),
        cmocka_unit_test(spreading_stays_beside_idle_cores_that_have_proved_too_few),
        cmocka_unit_test(a_flow_that_outgrows_its_turns_gets_its_cores_back),
        cmocka_unit_test(the_mode_spread_does_as_it_is_told_beside_an_idle_core),
    };

    return cmocka_run_group_tests(tests, NULL, sim_clear);
}
