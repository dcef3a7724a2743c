#include "simulation.h"

#include <stdlib.h>
#include <string.h>

#include "node/topology.h"
#include "policy/layout.h"
#include "policy/spread_check.h"
#include "policy/spread_cpus.h"

#define FLOOR_BYTES_PER_S 1e6
#define COMPUTING_SHARE 0.7 /* of a thread that nothing disturbs */
#define STARVED_SHARE 0.05

struct simulation sim;
static struct nimc_error err;

int sim_clear(void **state)
{
    (void)state;
    nimc_observations_close(&sim.saved);
    nimc_policy_clear(&sim.policy);
    nimc_observation_clear(&sim.seen);
    nimc_step_clear(&sim.step);
    nimc_nic_clear(&sim.nic);
    nimc_node_clear(&sim.node);
    hwloc_bitmap_free(sim.own_cpus);
    hwloc_bitmap_free(sim.other_cpus);
    memset(&sim, 0, sizeof(sim));
    return 0;
}

void sim_reset(void)
{
    sim_clear(NULL);
    assert_ok(nimc_observation_init(&sim.seen, &err), &err);
    sim.own_cpus = hwloc_bitmap_alloc();
    sim.other_cpus = hwloc_bitmap_alloc();
    sim.prediction = NIMC_PREDICTION_NONE;
    sim.prediction.elsewhere = 1;
    sim.policy.facts = (struct nimc_facts){.node = &sim.node, .nic = &sim.nic, .step = &sim.step};
}

void sim_add_step(enum nimc_mode mode, int tasks, int cores_per_task)
{
    assert_ok(nimc_step_init(&sim.step, tasks, &err), &err);
    sim.step.mode = mode;
    sim.step.threshold = 0.05;
    sim.step.may_shrink = mode == NIMC_MODE_RESERVE;
    sim.step.owns_node = sim.step.may_steer = true;
    hwloc_bitmap_copy(sim.step.job_cpus, sim.node.cpus);
    hwloc_bitmap_copy(sim.step.reach_cpus, sim.node.cpus);
    assert_ok(nimc_layout_tasks(&sim.node, cores_per_task, &sim.step, &err), &err);
}

int sim_add_device(const char *name, enum nimc_path path, hwloc_const_bitmap_t local_cpus)
{
    struct nimc_nic *nic = &sim.nic;

    for (int i = 0; i < sim.seen.device_count; i++)
        nic = nic->others ? nic->others : (nic->others = calloc(1, sizeof(*nic)));
    assert_ok(nimc_nic_init(nic, name, &err), &err);
    nic->path = path;
    if (local_cpus)
        hwloc_bitmap_copy(nic->local_cpus, local_cpus);
    return sim.seen.device_count++;
}

static struct nimc_queue *add_queue(enum nimc_queue_kind kind, int device)
{
    struct nimc_queues *queues = &sim.seen.queues;

    assert_true(queues->count < SIM_QUEUE_LIMIT);

    struct nimc_queue *queue = nimc_queues_add(queues, kind, nimc_nic_at(&sim.nic, device)->name, queues->count);
    queue->device = device;
    queue->is_in_use = true;
    return queue;
}

int sim_add_irq(int device, int home_cpu)
{
    hwloc_bitmap_only(add_queue(NIMC_QUEUE_IRQ, device)->home_cpus, (unsigned)home_cpu);
    return sim.seen.queues.count - 1;
}

int sim_add_rps(int device, const char *home_cpus)
{
    struct nimc_queue *queue = add_queue(NIMC_QUEUE_RPS, device);

    queue->has_mask = true;
    assert_ok(nimc_cpus_parse(home_cpus, queue->home_cpus, &err), &err);
    return sim.seen.queues.count - 1;
}

void sim_given(const char *topology, enum nimc_mode mode, int tasks, int cores_per_task, int queues)
{
    sim_reset();
    assert_ok(nimc_topology_read_synthetic(topology, &sim.node, &err), &err);
    sim_add_step(mode, tasks, cores_per_task);
    sim_add_device("eth0", NIMC_PATH_ONLOAD, NULL);
    for (int i = 0; i < queues; i++)
        sim_add_irq(0, i);
}

void sim_set(hwloc_bitmap_t cpus, const char *list)
{
    assert_ok(nimc_cpus_parse(list, cpus, &err), &err);
}

int sim_count_moved(void)
{
    int count = 0;

    NIMC_QUEUES_FOREACH(queue, &sim.seen.queues)
        count += queue->is_held;
    return count;
}

bool sim_is_at_home(void)
{
    return sim.policy.spread_check.places != NULL;
}

/* Returns whether the kernel has refused a queue. */
static bool decide_and_apply(void)
{
    const struct nimc_plan *plan = &sim.policy.plan;
    const bool was_at_home = sim_is_at_home();
    bool has_changed = false, has_refused = false;

    assert_ok(nimc_policy_decide(&sim.policy, &sim.seen, &err), &err);
    nimc_observations_write(&sim.saved, &sim.seen, &sim.policy);
    for (int i = 0; i < plan->queue_count; i++) {
        struct nimc_queue *queue = &sim.seen.queues.items[i];

        if (nimc_plan_moves(plan, i) && sim.traffic[i].is_managed) {
            queue->is_fixed = has_refused = true;
        } else if (nimc_plan_moves(plan, i) || queue->is_held) {
            has_changed |= !nimc_plan_matches(plan, &sim.seen.queues, i);
            hwloc_bitmap_copy(queue->moved_cpus, plan->queue_cpus[i]);
            queue->is_held = nimc_plan_moves(plan, i);
            queue->is_spread = queue->is_held && plan->action == NIMC_ACTION_SPREAD;
            queue->rotates = nimc_plan_rotates(plan, i);
        }
    }
    sim.changes += has_changed && !sim_is_at_home() && !(was_at_home && plan->action == NIMC_ACTION_SPREAD);
    return has_refused;
}

static void enter(void)
{
    const struct nimc_plan *plan = &sim.policy.plan;

    (void)nimc_ledger_enter(&sim.ledger, sim.seen.at_s, nimc_plan_effect(plan, &sim.seen.queues), plan);
}

void sim_launch(void)
{
    sim.ledger = (struct nimc_ledger){
        .nic = &sim.nic, .step = &sim.step, .floor_bytes_per_s = FLOOR_BYTES_PER_S, .profile = NIMC_PROFILE_NONE};
    sim.seen.prediction = &sim.prediction;
    while (decide_and_apply())
        continue;
    enter();
    sim.changes = 0;
    for (int task = 0; task < sim.step.task_count; task++) {
        int wanted = sim.step.cpus_per_task;

        for (int i = 0; wanted > 0 && i < sim.node.core_count; i++) {
            hwloc_const_bitmap_t cpus = sim.node.cores[i].cpus;

            if (hwloc_bitmap_intersects(cpus, sim.policy.plan.task_cpus[task]) &&
                !hwloc_bitmap_intersects(cpus, sim.own_cpus)) {
                hwloc_bitmap_set(sim.own_cpus, (unsigned)hwloc_bitmap_first(cpus));
                if (sim.fills_cores)
                    hwloc_bitmap_or(sim.own_cpus, sim.own_cpus, cpus);
                wanted -= hwloc_bitmap_weight(cpus);
            }
        }
    }
}

/* Add what a queue asks of each CPU to `asked`, in a first pass. The second returns what it gets, and adds that to
 * `seen`. */
static double share_out(int index, bool is_aided, double *asked, bool is_second_pass, struct nimc_observation *seen)
{
    const struct nimc_queue *queue = &sim.seen.queues.items[index];
    const struct sim_traffic *traffic = &sim.traffic[index];
    const bool has_moved = is_aided && !traffic->stays && !nimc_queue_is_at_home(queue);
    hwloc_const_bitmap_t cpus = has_moved ? queue->moved_cpus : queue->home_cpus;
    const double width = has_moved && queue->rotates     ? (sim.policy.plan.is_rotating ? INFINITY : 1)
                         : queue->kind == NIMC_QUEUE_IRQ ? 1
                                                         : fmax(traffic->flows, 1);
    const int count = (int)fmin(width, nimc_node_count_cores(&sim.node, cpus));
    const double load = has_moved && queue->rotates ? fmin(traffic->load, 1) : traffic->load;
    const double part = load * (has_moved && traffic->moved_cost > 0 ? traffic->moved_cost : 1) *
                        (has_moved && traffic->moved_rate > 0 ? traffic->moved_rate : 1) / count;
    double got = 0;
    int left = count;

    /* Sibling threads add nothing, so work goes to one CPU of a core. */
    for (int i = 0; traffic->load > 0 && left > 0; i++) {
        int cpu = hwloc_bitmap_first(sim.node.cores[i].cpus);

        if (!hwloc_bitmap_intersects(sim.node.cores[i].cpus, cpus))
            continue;
        while (!hwloc_bitmap_isset(cpus, (unsigned)cpu))
            cpu = hwloc_bitmap_next(sim.node.cores[i].cpus, cpu);
        left--;
        asked[cpu] += is_second_pass ? 0 : part;
        got += part / fmax(asked[cpu], 1);
        if (seen)
            assert_true(nimc_observation_add_load(seen, index, cpu, part / fmax(asked[cpu], 1)));
    }
    return got;
}

static double work_on(int cpu)
{
    return cpu == 0 ? 1 - sim.spare_share : 1;
}

/* Returns the load that got through. Fills in `losses` for each CPU where the step works. */
static double receive(bool is_aided, double *losses, double *worst, double *speed)
{
    struct nimc_observation *seen = &sim.seen;
    double *asked = calloc((size_t)sim.node.cpu_limit, sizeof(*asked));
    double delivered = 0;

    for (int i = 0; i < seen->queues.count; i++)
        (void)share_out(i, is_aided, asked, false, NULL);
    for (int i = 0; i < seen->queues.count; i++) {
        struct nimc_queue *queue = &seen->queues.items[i];
        const bool costs_more = is_aided && !nimc_queue_is_at_home(queue) && sim.traffic[i].moved_cost > 0;
        const double got = share_out(i, is_aided, asked, true, is_aided && sim.was_measuring ? seen : NULL) /
                           (costs_more ? sim.traffic[i].moved_cost : 1);

        delivered += got;
        if (is_aided) {
            queue->rx_bytes_per_s = sim.was_measuring && !sim.traffic[i].is_uncounted ? got * SIM_BYTES_PER_CPU_S : 0;
            seen->devices[queue->device].rates.rx_bytes_per_s += got * SIM_BYTES_PER_CPU_S;
        }
    }
    *worst = 0;
    *speed = 1;
    NIMC_CPUS_FOREACH(cpu, sim.own_cpus) {
        double lost = 0;

        NIMC_CPUS_FOREACH(sibling, sim.node.cores[nimc_node_core_of(&sim.node, cpu)].cpus)
            lost += fmin(asked[sibling], 1) * (sibling == cpu ? 1 : NIMC_SIBLING_SHARE);
        losses[cpu] = lost;
        *worst = fmin(sim.meets_often ? *worst + lost : fmax(*worst, lost), 1);
        *speed = fmin(*speed, fmax(1 - (sim.meets_often ? *worst : lost), STARVED_SHARE) / work_on(cpu));
    }
    free(asked);
    return delivered;
}

static double computing_share(int cpu, const double *losses)
{
    if (sim.is_unsampled || cpu < 0)
        return NAN;
    return sim.policy.spread_check.is_running * (sim_is_at_home() ? -sim.shifted_share : sim.shifted_share) +
           COMPUTING_SHARE * !sim.is_starting * (sim.meets_seldom ? 1 - losses[cpu] : sim.speed * work_on(cpu)) *
               (1 + sim.noise * (2 * erand48(sim.seed) - 1));
}

void sim_turn(void)
{
    struct nimc_observation *seen = &sim.seen;
    double *losses = calloc((size_t)sim.node.cpu_limit, sizeof(*losses));

    seen->prediction = NULL;
    seen->seconds = SIM_TURN_S;
    seen->at_s = ++sim.turns * SIM_TURN_S;
    seen->clock_s = sim.launch_clock_s + seen->at_s;
    seen->load_count = 0;
    seen->may_throttle = true;
    seen->stop_reason = sim.stop_reason;
    memset(seen->devices, 0, sizeof(seen->devices));
    sim.delivered_unaided = receive(false, losses, &sim.worst_unaided, &sim.speed_unaided);
    sim.delivered = receive(true, losses, &sim.worst, &sim.speed);
    nimc_observation_merge_loads(seen);
    for (enum nimc_sampled thread = 0; thread < NIMC_SAMPLED_COUNT; thread++)
        seen->computing_shares[thread] =
            computing_share(nimc_spread_check_sampled_cpu(&sim.policy.spread_check, thread), losses);
    free(losses);
    for (int i = 0; i < seen->device_count; i++) {
        seen->devices[i].rates.tx_bytes_per_s = sim.sent_bytes_per_s[i];
        seen->devices[i].rx_bytes = seen->devices[i].rates.rx_bytes_per_s * SIM_TURN_S;
        seen->devices[i].has_traffic = seen->devices[i].rates.rx_bytes_per_s >= FLOOR_BYTES_PER_S;
    }

    /* As node/measure.h does, it first notices traffic, and measures it from then on. */
    const bool had_begun = seen->meter == NIMC_METER_NONE && sim.was_measuring;
    seen->meter = sim.was_measuring ? NIMC_METER_BPF : NIMC_METER_NONE;
    sim.was_measuring = nimc_observation_has_traffic(seen);
    seen->has_threads = sim.policy.is_alert || had_begun || (sim.was_measuring && seen->meter == NIMC_METER_NONE) ||
                        seen->at_s < 3 || sim.turns % (sim.scan_period > 0 ? sim.scan_period : 1) == 0;
    if (seen->has_threads) {
        hwloc_bitmap_copy(seen->own_cpus, sim.own_cpus);
        hwloc_bitmap_copy(seen->other_cpus, sim.other_cpus);
        seen->demand = hwloc_bitmap_weight(sim.own_cpus);
    }
    nimc_observation_note_homes(seen);
    nimc_ledger_add(&sim.ledger, seen, &sim.policy, 0);
    (void)decide_and_apply();
    enter();
}

void sim_run(double seconds)
{
    for (long left = lround(seconds / SIM_TURN_S); left > 0; left--)
        sim_turn();
}

const char *sim_decision(void)
{
    static char text[NIMC_DECISION_TEXT_SIZE];

    return nimc_decision_format(&sim.policy, text);
}

struct nimc_outcome sim_outcome(void)
{
    struct nimc_outcome outcome = NIMC_OUTCOME_NONE;

    sim.ledger.has_ended = true;
    nimc_ledger_sum_up(&sim.ledger, &outcome);
    return outcome;
}
