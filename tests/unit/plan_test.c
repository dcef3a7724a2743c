#include "support.h"

#include <stdlib.h>
#include <string.h>

#include "base/program.h"
#include "base/text.h"
#include "node/topology.h"
#include "policy/explain.h"
#include "policy/layout.h"

static struct nimc_node node;
static struct nimc_nic nic;
static struct nimc_step step;
static struct nimc_prediction prediction;
static struct nimc_cpu_prediction hot_cpu;
static struct nimc_queues queues;
static struct nimc_plan plan;
static struct nimc_error err;
static const struct nimc_facts facts = {&node, &nic, &step, &prediction, &queues};

static int clear(void **state)
{
    (void)state;
    nimc_plan_clear(&plan);
    nimc_queues_clear(&queues);
    nimc_step_clear(&step);
    nimc_nic_clear(&nic);
    nimc_node_clear(&node);
    return 0;
}

static void set(hwloc_bitmap_t cpus, const char *list)
{
    assert_ok(nimc_cpus_parse(list, cpus, &err), &err);
}

static const char *text_of(hwloc_const_bitmap_t cpus)
{
    static char text[NIMC_CPUS_TEXT_SIZE];

    return nimc_cpus_format(cpus, text);
}

static struct nimc_queue *add_irq(const char *home)
{
    struct nimc_queue *queue = nimc_queues_add(&queues, NIMC_QUEUE_IRQ, "", 100 + queues.count);

    queue->is_in_use = true;
    set(queue->home_cpus, home);
    return queue;
}

/* A job that has the whole node, an onload NIC with one queue that is local to `local`, and no traffic. */
static void given(const char *topology, const char *local, enum nimc_mode mode, int tasks, int cores_per_task)
{
    clear(NULL);
    assert_ok(nimc_topology_read_synthetic(topology, &node, &err), &err);
    assert_ok(nimc_nic_init(&nic, "hfi1_0", &err), &err);
    nic.path = NIMC_PATH_ONLOAD;
    add_irq("");
    set(nic.local_cpus, local);
    assert_ok(nimc_step_init(&step, tasks, &err), &err);
    step.mode = mode;
    step.threshold = 0.05;
    step.may_shrink = mode == NIMC_MODE_RESERVE;
    step.owns_node = step.may_steer = true;
    hwloc_bitmap_copy(step.job_cpus, node.cpus);
    hwloc_bitmap_copy(step.reach_cpus, node.cpus);
    assert_ok(nimc_layout_tasks(&node, cores_per_task, &step, &err), &err);
    prediction = NIMC_PREDICTION_NONE;
    prediction.elsewhere = 1;
}

static void traffic_slows(int cpu, double slowdown)
{
    hot_cpu = (struct nimc_cpu_prediction){cpu, slowdown};
    prediction = (struct nimc_prediction){.source = NIMC_SOURCE_MODEL,
                                          .traffic = {1e9, 1e6, 0},
                                          .has_traffic = true,
                                          .driver_cpu = cpu,
                                          .cpus = &hot_cpu,
                                          .cpu_count = 1,
                                          .elsewhere = 1,
                                          .error_share = 0.1};
}

static void decide(void)
{
    nimc_plan_clear(&plan);
    assert_ok(nimc_decide(&facts, &plan, &err), &err);
}

/* "ACTION REASON [RESERVED] MASK MASK..." */
#define assert_plan(expected) assert_string_equal(decided(), expected)
static const char *decided(void)
{
    static char text[512];

    decide();
    nimc_text_format(text, sizeof(text), "%s %s [%s]", nimc_action_name(plan.action), nimc_reason_name(plan.reason),
                     text_of(plan.reserved_cpus));
    for (int i = 0; i < step.task_count; i++)
        nimc_text_append(text, sizeof(text), " %s", text_of(plan.task_cpus[i]));
    return text;
}

static const char *explained(void)
{
    static char text[NIMC_EXPLANATION_SIZE];

    return nimc_explain(&facts, &plan, text);
}

#define TWO_BY_TWO "package:2 core:2 pu:2"

static void a_free_core_is_taken_in_advance_only_on_an_onload_path(void **state)
{
    (void)state;
    given(TWO_BY_TWO, "4-7", NIMC_MODE_AUTO, 3, 1);
    assert_plan("reserve idle-core [6-7] 0-1 2-3 4-5");
    nic.path = NIMC_PATH_OFFLOAD;
    assert_plan("none offload [] 0-1 2-3 4-5");
    nic.path = NIMC_PATH_UNKNOWN;
    assert_plan("none quiet [] 0-1 2-3 4-5");
    traffic_slows(0, 2);
    assert_plan("reserve idle-core [6-7] 0-1 2-3 4-5");
    assert_near(plan.predicted, 2, 0);
    assert_near(plan.predicted_after, 1, 0);
}

static void tasks_shift_to_free_a_local_core_unless_pinned_or_confined(void **state)
{
    (void)state;
    given(TWO_BY_TWO, "0-3", NIMC_MODE_AUTO, 3, 1);
    assert_plan("reserve idle-core [2-3] 0-1 4-5 6-7");
    step.is_pinned = true;
    assert_plan("reserve idle-core [6-7] 0-1 2-3 4-5");
    step.is_pinned = false;
    set(step.reach_cpus, "0-5");
    assert_plan("reserve idle-core [6-7] 0-1 2-3 4-5");
}

static void no_shift_spreads_a_task_over_two_numa_nodes(void **state)
{
    (void)state;
    given("numa:2 core:4 pu:1", "0-3", NIMC_MODE_AUTO, 3, 2);
    assert_plan("reserve idle-core [3] 0-1 4-5 6-7");
    set(step.reach_cpus, "0-6");
    assert_plan("reserve idle-core [7] 0-1 2-3 4-5");
}

static void a_specialized_core_comes_first_even_on_a_shared_node(void **state)
{
    (void)state;
    given(TWO_BY_TWO, "0-3", NIMC_MODE_AUTO, 1, 1);
    set(step.job_cpus, "0-3");
    set(step.special_cpus, "6-7");
    step.owns_node = false;
    assert_plan("reserve specialized-core [6-7] 0-1");
    assert_true(nimc_plan_moves_any(&plan));
}

static void on_a_shared_node_only_the_tasks_move(void **state)
{
    (void)state;
    given(TWO_BY_TWO, "", NIMC_MODE_AUTO, 1, 1);
    set(step.job_cpus, "0-3");
    step.owns_node = false;
    traffic_slows(0, 3);
    assert_plan("reserve idle-core [0-1] 2-3");
    assert_false(nimc_plan_moves_any(&plan));
    traffic_slows(6, 3);
    assert_plan("none harmless [] 0-1");
    step.mode = NIMC_MODE_RESERVE;
    assert_plan("none shared [] 0-1");
}

static void immovable_work_gets_the_core_that_it_is_on(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_AUTO, 3, 1);
    queues.items[0].is_fixed = true;
    set(queues.items[0].home_cpus, "0");
    assert_plan("reserve idle-core [0] 1 2 3");
    assert_false(nimc_plan_moves_any(&plan));
}

static void a_full_node_is_packed_and_gets_advice(void **state)
{
    (void)state;
    given("package:2 core:18 pu:1", "", NIMC_MODE_RESERVE, 36, 1);
    decide();
    assert_int_equal(plan.reason, NIMC_REASON_PACKED);
    assert_contains(explained(), "Next time: #SBATCH --ntasks-per-node=35 --exclusive");
    assert_true(nimc_falls_short(&facts, &plan));
}

static void a_threaded_task_pays_only_with_consent_and_where_it_gains(void **state)
{
    (void)state;
    given("core:4 pu:2", "", NIMC_MODE_AUTO, 1, 4);
    step.may_shrink = true;
    assert_plan("none quiet [] 0-7");
    traffic_slows(2, 1.35);
    assert_plan("none too-costly [] 0-7");
    traffic_slows(2, 1.45); /* over the threshold, and within the model's error */
    assert_plan("none too-costly [] 0-7");
    traffic_slows(2, 1.6); /* spreading would leave less */
    assert_plan("none too-costly [] 0-7");
    traffic_slows(2, 2);
    assert_plan("none unproven [] 0-7");
    step.lasting_slowdown = 1.02; /* the traffic has come only at its launches */
    assert_plan("none unproven [] 0-7");
    step.lasting_slowdown = 2;
    assert_plan("reserve shrunk [2-3] 0-1,4-7");
    assert_near(plan.predicted_after, 4.0 / 3, 1e-12);
    assert_int_equal(plan.shrunk_task, 0);
    assert_int_equal(plan.shrunk_cpus, 6);
    prediction.spread_left_share = 0.3;
    assert_plan("none too-costly [] 0-7");
    step.spread_left_share = 1; /* the program's own runs count for more than the model */
    assert_plan("reserve shrunk [2-3] 0-1,4-7");
    prediction.spread_left_share = 0;
    step.spread_left_share = 0.3;
    assert_plan("none too-costly [] 0-7");
    step.spread_left_share = 1;
    step.lasting_slowdown = 1.6;
    traffic_slows(2, 1.6);
    assert_plan("reserve shrunk [2-3] 0-1,4-7");
    step.may_shrink = false;
    assert_plan("none no-consent [] 0-7");
    assert_null(strstr(explained(), "--nimc-rate"));
    prediction.has_own_traffic = true;
    step.sent_bytes_per_s = prediction.traffic.rx_bytes_per_s / 10;
    assert_null(strstr(explained(), "--nimc-rate"));
    step.sent_bytes_per_s = prediction.traffic.rx_bytes_per_s;
    assert_contains(explained(), "throttles only a step that gives --nimc-rate");
}

static void threads_that_have_a_core_each_keep_one_each(void **state)
{
    (void)state;
    given("core:4 pu:2", "", NIMC_MODE_AUTO, 1, 4);
    step.cpus_per_task = 1;
    step.threads_per_task = 4;
    assert_plan("none quiet [] 0-7");
    step.threads_per_task = 3;
    assert_plan("reserve idle-core [6-7] 0-5");

    step.mode = NIMC_MODE_RESERVE;
    step.cpus_per_task = 8;
    step.threads_per_task = 4;
    assert_plan("reserve shrunk [6-7] 0-5");
    assert_int_equal(plan.shrunk_cpus, 6);
    assert_int_equal(plan.shrunk_threads, 3);
    step.threads_per_task = 8;
    decide();
    assert_int_equal(plan.shrunk_threads, 6);
}

static void consent_does_not_end_the_search_for_an_idle_core(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_AUTO, 1, 4);
    step.may_shrink = true;
    step.ranks = NIMC_RANKS_PRESUMED;
    assert_plan("none quiet [] 0-3");
    assert_true(plan.awaits_idle_core);
}

static void only_launchers_are_taken_for_launchers(void **state)
{
    (void)state;
    assert_true(nimc_program_is_launcher("prun") && nimc_program_is_launcher("mpiexec.hydra"));
    assert_false(nimc_program_is_launcher("prune") || nimc_program_is_launcher("hydra_solver"));
}

static void unbound_ranks_lose_a_core_only_if_they_have_one_to_spare(void **state)
{
    (void)state;
    given("core:3 pu:2", "", NIMC_MODE_AUTO, 2, 1);
    step.cpus_per_task = 1;
    set(step.task_cpus[0], "0-5");
    set(step.task_cpus[1], "0-5");
    assert_plan("reserve idle-core [4-5] 0-3 0-3");
    assert_int_equal(plan.shrunk_task, -1);

    step.mode = NIMC_MODE_RESERVE;
    set(step.job_cpus, "0-3"); /* the rest of their masks is another job's */
    assert_plan("none packed [] 0-5 0-5");
}

static void hidden_ranks_are_waited_for(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_AUTO, 1, 4);
    step.cpus_per_task = 1;
    step.ranks = NIMC_RANKS_HIDDEN;
    traffic_slows(0, 3);
    assert_plan("none unseen [] 0-3");
    assert_true(plan.awaits_idle_core);
    step.ranks_per_task = 4;
    assert_plan("none packed [] 0-3");
    assert_false(plan.awaits_idle_core);
}

static void a_standing_reservation_is_joined_and_never_moved(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_RESERVE, 2, 1);
    set(queues.items[0].moved_cpus, "1");
    assert_plan("reserve idle-core [1] 0 2");
    set(step.busy_cpus, "2-3");
    assert_plan("none packed [] 0 1");
}

static void auto_throttles_only_what_is_declared_and_seen_to_be_sent(void **state)
{
    (void)state;
    given("core:2 pu:1", "", NIMC_MODE_AUTO, 2, 1);
    traffic_slows(0, 3);
    step.sent_bytes_per_s = 2e9;
    assert_plan("none packed [] 0 1");
    step.rate_bytes_per_s = 3e8;
    assert_plan("throttle background [] 0 1");
    assert_near(plan.rate_bytes_per_s, 3e8, 0);
    step.sent_bytes_per_s = NAN;
    assert_plan("none packed [] 0 1");
    assert_contains(explained(), "will be throttled if it sends well over 300MB/s");

    step.mode = NIMC_MODE_THROTTLE;
    assert_plan("throttle requested [] 0 1");
    step.rate_bytes_per_s = 0;
    assert_plan("none no-rate [] 0 1");
    step.mode = NIMC_MODE_OBSERVE;
    assert_plan("none observe [] 0 1");
    assert_near(plan.predicted, 3, 0);
}

static void a_throttle_is_weighed_against_a_paid_core_once_the_step_s_own_traffic_is_known(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_AUTO, 1, 4);
    traffic_slows(0, 2);
    step.may_shrink = true;
    step.lasting_slowdown = 2;
    step.sent_bytes_per_s = prediction.traffic.rx_bytes_per_s;
    step.rate_bytes_per_s = step.sent_bytes_per_s / 10;
    assert_plan("reserve shrunk [0] 1-3");
    prediction.has_own_traffic = true;
    assert_plan("throttle background [] 0-3");
    assert_near(plan.predicted_after, 1 / (1 - 0.05), 1e-9);
    /* Most of what arrives is somebody else's. */
    prediction.traffic.rx_bytes_per_s *= 10;
    assert_plan("reserve shrunk [0] 1-3");
}

/* Where each queue goes, with a dash for one that stays. */
static const char *moves(void)
{
    static char text[128];

    text[0] = '\0';
    for (int i = 0; i < queues.count; i++)
        nimc_text_append(text, sizeof(text), "%s%s", i ? " " : "",
                         nimc_plan_moves(&plan, i) ? text_of(plan.queue_cpus[i]) : "-");
    return text;
}

static void auto_moves_no_more_unmeasured_than_shared_a_core_before(void **state)
{
    (void)state;
    given("core:4 pu:1", "", NIMC_MODE_AUTO, 3, 1);
    set(queues.items[0].home_cpus, "0");
    add_irq("0");
    assert_plan("reserve idle-core [3] 0 1 2");
    assert_string_equal(moves(), "3 3");

    add_irq("1");
    assert_plan("none quiet [] 0 1 2");
    assert_true(plan.awaits_idle_core);
    traffic_slows(1, 2);
    assert_plan("reserve idle-core [3] 0 1 2");
    assert_string_equal(moves(), "- - 3");

    step.mode = NIMC_MODE_RESERVE;
    assert_plan("reserve idle-core [3] 0 1 2");
    assert_string_equal(moves(), "3 3 3");

    /* One queue, which the site has spread over two cores. */
    given("core:2 pu:1", "", NIMC_MODE_AUTO, 1, 1);
    queues.items[0].kind = NIMC_QUEUE_RPS;
    queues.items[0].has_mask = true;
    set(queues.items[0].home_cpus, "0-1");
    assert_plan("none quiet [] 0");
    traffic_slows(0, 2);
    assert_plan("none measuring [] 0");
}

static void no_task_is_split_to_clear_the_core_of_immovable_work(void **state)
{
    (void)state;
    given("numa:2 core:4 pu:1", "0-3", NIMC_MODE_AUTO, 1, 4);
    set(step.reach_cpus, "0-4");
    queues.items[0].is_fixed = true;
    set(queues.items[0].home_cpus, "0");
    assert_plan("none quiet [] 0-3");
    assert_near(plan.core_price, 4.0 / 3, 1e-12);
    step.mode = NIMC_MODE_RESERVE;
    assert_plan("reserve shrunk [0] 1-3");
}

static void a_program_that_names_its_cpus_keeps_its_masks(void **state)
{
    (void)state;
    given("core:4 pu:1", "0", NIMC_MODE_RESERVE, 1, 4);
    step.places_threads = true;
    assert_plan("none pinned [] 0-3");
    given("core:4 pu:1", "0", NIMC_MODE_RESERVE, 3, 1);
    step.places_threads = true;
    assert_plan("reserve idle-core [3] 0 1 2");
}

static void slurms_numbers_follow_its_own_idea_of_a_core(void **state)
{
    (void)state;
    given("core:4 pu:2(indexes=0,4,1,5,2,6,3,7)", "", NIMC_MODE_AUTO, 1, 1);
    set(step.busy_cpus, "1-2");
    nimc_layout_from_slurm(&node, (struct nimc_slurm_numbering){2, 2}, step.busy_cpus, false, step.job_cpus);
    assert_string_equal(text_of(step.job_cpus), "1-2,5-6");
    nimc_layout_from_slurm(&node, (struct nimc_slurm_numbering){2, 2}, step.busy_cpus, true, step.job_cpus);
    assert_string_equal(text_of(step.job_cpus), "1,4");

    /* ThreadsPerCore=1 on this hardware, before Slurm 23.11 and from it. */
    nimc_layout_from_slurm(&node, (struct nimc_slurm_numbering){1, 1}, step.busy_cpus, false, step.job_cpus);
    assert_string_equal(text_of(step.job_cpus), "1,4");
    for (int are_cpus = 0; are_cpus <= 1; are_cpus++) {
        nimc_layout_from_slurm(&node, (struct nimc_slurm_numbering){1, 2}, step.busy_cpus, are_cpus, step.job_cpus);
        assert_string_equal(text_of(step.job_cpus), "1-2");
    }
}

static int draw(int below)
{
    static uint64_t seed = 2026;

    seed = seed * 6364136223846793005ULL + 1442695040888963407ULL;
    return (int)((seed >> 33) % (uint64_t)below);
}

static void draw_facts(void)
{
    char topology[64];
    int packages = 1 + draw(3);
    int cores = 1 + draw(40);
    int cores_per_task = 1 + draw(cores < 4 ? cores : 4);
    int most_tasks = packages * cores / cores_per_task;

    nimc_text_format(topology, sizeof(topology), "numa:%d core:%d pu:%d", packages, cores, 1 << draw(3));
    given(topology, "", draw(2) ? NIMC_MODE_AUTO : NIMC_MODE_RESERVE, draw(2) ? most_tasks : 1 + draw(most_tasks),
          cores_per_task);
    hwloc_bitmap_copy(nic.local_cpus, node.cores[draw(node.core_count)].cpus);
    queues.items[0].is_fixed = draw(4) == 0;
    step.lasting_slowdown = 1 + draw(30) / 10.0;
    step.may_shrink |= draw(2);
    step.is_pinned = draw(4) == 0;
    for (int i = step.task_count * cores_per_task; i < node.core_count; i++) {
        int fate = draw(8);

        if (fate == 0)
            hwloc_bitmap_or(step.busy_cpus, step.busy_cpus, node.cores[i].cpus);
        if (fate == 1 && draw(4) == 0) {
            hwloc_bitmap_andnot(step.job_cpus, step.job_cpus, node.cores[i].cpus);
            step.owns_node = false;
        }
    }
    if (draw(2))
        traffic_slows(draw(hwloc_bitmap_weight(node.cpus)), 1 + draw(30) / 10.0);
}

static void no_plan_breaks_a_promise(void **state)
{
    hwloc_bitmap_t used = hwloc_bitmap_alloc();
    int reserved = 0;

    (void)state;
    for (int round = 0; round < 2000; round++) {
        draw_facts();
        decide();
        hwloc_bitmap_or(used, plan.reserved_cpus, step.busy_cpus);
        for (int i = 0; i < step.task_count; i++) {
            int lost = hwloc_bitmap_weight(step.task_cpus[i]) - hwloc_bitmap_weight(plan.task_cpus[i]);

            assert_false(hwloc_bitmap_iszero(plan.task_cpus[i]));
            assert_false(hwloc_bitmap_intersects(plan.task_cpus[i], used));
            assert_int_equal(lost, i == plan.shrunk_task ? hwloc_bitmap_weight(plan.reserved_cpus) : 0);
            assert_true(!step.is_pinned || hwloc_bitmap_isincluded(plan.task_cpus[i], step.task_cpus[i]));
            hwloc_bitmap_or(used, used, plan.task_cpus[i]);
        }
        assert_true(hwloc_bitmap_isincluded(used, step.job_cpus));
        assert_true(plan.shrunk_task < 0 || step.may_shrink);
        assert_true(!nimc_plan_moves_any(&plan) || (step.owns_node && !queues.items[0].is_fixed));
        if (plan.action == NIMC_ACTION_RESERVE) {
            int core = nimc_node_core_of(&node, hwloc_bitmap_first(plan.reserved_cpus));

            assert_true(hwloc_bitmap_isequal(plan.reserved_cpus, node.cores[core].cpus));
            assert_false(hwloc_bitmap_intersects(plan.reserved_cpus, step.busy_cpus));
            reserved++;
        }
    }
    assert_in_range(reserved, 500, 1900);
    hwloc_bitmap_free(used);
}

static void cpu_lists_and_masks(void **state)
{
    static const char *const bad[] = {"3-", "-1", "2-1", "1,,2", "1,", "a", "0x3", "99999"};
    char text[NIMC_CPUS_TEXT_SIZE];
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    (void)state;
    set(cpus, "010, 0 - 1,64");
    assert_string_equal(text_of(cpus), "0-1,10,64");
    assert_string_equal(nimc_cpus_format_mask(cpus, text), "1,00000000,00000403");
    assert_ok(nimc_cpus_parse_mask("00000001,00000000,80000000", cpus, &err), &err);
    assert_string_equal(text_of(cpus), "31,64");
    for (size_t i = 0; i < NIMC_COUNT(bad); i++)
        assert_int_equal(nimc_cpus_parse(bad[i], cpus, &err), -1);
    hwloc_bitmap_free(cpus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_free_core_is_taken_in_advance_only_on_an_onload_path),
        cmocka_unit_test(tasks_shift_to_free_a_local_core_unless_pinned_or_confined),
        cmocka_unit_test(no_shift_spreads_a_task_over_two_numa_nodes),
        cmocka_unit_test(a_specialized_core_comes_first_even_on_a_shared_node),
        cmocka_unit_test(on_a_shared_node_only_the_tasks_move),
        cmocka_unit_test(immovable_work_gets_the_core_that_it_is_on),
        cmocka_unit_test(a_full_node_is_packed_and_gets_advice),
        cmocka_unit_test(a_threaded_task_pays_only_with_consent_and_where_it_gains),
        cmocka_unit_test(threads_that_have_a_core_each_keep_one_each),
        cmocka_unit_test(consent_does_not_end_the_search_for_an_idle_core),
        cmocka_unit_test(only_launchers_are_taken_for_launchers),
        cmocka_unit_test(unbound_ranks_lose_a_core_only_if_they_have_one_to_spare),
        cmocka_unit_test(hidden_ranks_are_waited_for),
        cmocka_unit_test(a_standing_reservation_is_joined_and_never_moved),
        cmocka_unit_test(auto_throttles_only_what_is_declared_and_seen_to_be_sent),
        cmocka_unit_test(a_throttle_is_weighed_against_a_paid_core_once_the_step_s_own_traffic_is_known),
        cmocka_unit_test(auto_moves_no_more_unmeasured_than_shared_a_core_before),
        cmocka_unit_test(no_task_is_split_to_clear_the_core_of_immovable_work),
        cmocka_unit_test(a_program_that_names_its_cpus_keeps_its_masks),
        cmocka_unit_test(slurms_numbers_follow_its_own_idea_of_a_core),
        cmocka_unit_test(no_plan_breaks_a_promise),
        cmocka_unit_test(cpu_lists_and_masks),
    };

    return cmocka_run_group_tests(tests, NULL, clear);
}
