#include "facts/observation.h"

#include <stdlib.h>

#define TELLING_LOAD 0.01

int nimc_observation_init(struct nimc_observation *observation, struct nimc_error *err)
{
    *observation = (struct nimc_observation){
        .own_cpus = hwloc_bitmap_alloc(), .other_cpus = hwloc_bitmap_alloc(), .computing_shares = {NAN, NAN}};
    return observation->own_cpus && observation->other_cpus ? 0 : nimc_fail_memory(err);
}

void nimc_observation_clear(struct nimc_observation *observation)
{
    nimc_queues_clear(&observation->queues);
    free(observation->loads);
    hwloc_bitmap_free(observation->own_cpus);
    hwloc_bitmap_free(observation->other_cpus);
    *observation = (struct nimc_observation){0};
}

bool nimc_observation_add_load(struct nimc_observation *observation, int queue, int cpu, double share)
{
    const size_t block = 256;

    if (observation->load_count % block == 0) {
        struct nimc_load *loads = reallocarray(observation->loads, observation->load_count + block, sizeof(*loads));

        if (!loads)
            return false;
        observation->loads = loads;
    }
    observation->loads[observation->load_count++] = (struct nimc_load){queue, cpu, share};
    return true;
}

static int by_cpu_and_queue(const void *left, const void *right)
{
    const struct nimc_load *one = left, *other = right;

    return one->cpu != other->cpu ? one->cpu - other->cpu : one->queue - other->queue;
}

void nimc_observation_merge_loads(struct nimc_observation *observation)
{
    struct nimc_load *loads = observation->loads;
    size_t last = 0;

    NIMC_QUEUES_FOREACH(queue, &observation->queues)
        queue->total_load = queue->peak_load = 0;
    if (observation->load_count == 0)
        return;
    qsort(loads, observation->load_count, sizeof(*loads), by_cpu_and_queue);
    for (size_t i = 1; i < observation->load_count; i++) {
        if (by_cpu_and_queue(&loads[last], &loads[i]) == 0)
            loads[last].share += loads[i].share;
        else
            loads[++last] = loads[i];
    }
    observation->load_count = last + 1;
    for (size_t i = 0; i <= last; i++) {
        struct nimc_queue *queue = &observation->queues.items[loads[i].queue];

        queue->total_load += loads[i].share;
        queue->peak_load = fmax(queue->peak_load, loads[i].share);
    }
}

void nimc_observation_forget_loads(struct nimc_observation *observation)
{
    observation->load_count = 0;
    NIMC_QUEUES_FOREACH(queue, &observation->queues)
        queue->total_load = queue->peak_load = queue->rx_bytes_per_s = queue->batches_per_s = 0;
}

double nimc_observation_window_s(const struct nimc_observation *observation)
{
    return (observation->meter == NIMC_METER_PROC ? NIMC_TICKS_WINDOW_MS : NIMC_TRACED_WINDOW_MS) / 1e3;
}

bool nimc_observation_has_traffic(const struct nimc_observation *observation)
{
    for (int i = 0; i < observation->device_count; i++)
        if (observation->devices[i].has_traffic)
            return true;
    return false;
}

struct nimc_work_features nimc_work_features_of(const struct nimc_queue *queue)
{
    if (!(queue->batches_per_s > 0))
        return (struct nimc_work_features){{NAN, NAN, NAN}};
    return (struct nimc_work_features){
        {[NIMC_WORK_SHARE] = fmin(queue->rotates ? queue->total_load : queue->peak_load, 1),
         [NIMC_WORK_BATCH_US] = 1e6 * queue->total_load / queue->batches_per_s,
         [NIMC_WORK_BYTES_PER_US] = queue->rx_bytes_per_s / (1e6 * queue->total_load)}};
}

void nimc_observation_note_homes(struct nimc_observation *observation)
{
    NIMC_QUEUES_FOREACH(queue, &observation->queues) {
        if (queue->total_load >= TELLING_LOAD && queue->rx_bytes_per_s > 0 && nimc_queue_is_at_home(queue)) {
            queue->at_home.seconds_per_byte = queue->total_load / queue->rx_bytes_per_s;
            queue->at_home.features = nimc_work_features_of(queue);
        }
    }
}

double nimc_observation_loss(const struct nimc_observation *observation, const struct nimc_load *load)
{
    return load->share * (1 + observation->queues.items[load->queue].extra_share);
}

double nimc_observation_worst_load(const struct nimc_observation *observation)
{
    const struct nimc_load *loads = observation->loads;
    double worst = 0, sum = 0, unevenness = 0;

    for (size_t i = 0; i < observation->load_count; i++) {
        sum = nimc_observation_loss(observation, &loads[i]) + (i > 0 && loads[i].cpu == loads[i - 1].cpu ? sum : 0);
        if (hwloc_bitmap_isset(observation->own_cpus, (unsigned)loads[i].cpu))
            worst = fmax(worst, sum);
    }
    NIMC_QUEUES_FOREACH(queue, &observation->queues)
        if (queue->rotates && hwloc_bitmap_intersects(queue->moved_cpus, observation->own_cpus))
            unevenness = fmax(unevenness,
                              (NIMC_ROTATION_SHARE * queue->total_load - queue->peak_load) * (1 + queue->extra_share));
    return fmin(worst + unevenness, 1);
}

double nimc_observation_total_load(const struct nimc_observation *observation)
{
    double total = 0;

    for (size_t i = 0; i < observation->load_count; i++)
        total += observation->loads[i].share;
    return total;
}
