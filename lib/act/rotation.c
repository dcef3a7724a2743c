#include "act/rotation.h"

#include <fcntl.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "act/change.h"
#include "act/reserve.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "estimate/quantile.h"
#include "facts/observation.h"

/* The period is as short as NIMC_ROTATION_CPU_SHARE allows, within these. */
#define SHORTEST_PERIOD_MS 2.0
#define LONGEST_PERIOD_MS 50.0
#define MOVES_PER_TIMING 32
#define TIMING_QUANTILE 0.25

/* A move runs with cold caches, where parsing and formatting would double its cost. So the masks are kept as text. */
struct nimc_rotating {
    int fd;       /* of its mask */
    char **masks; /* one for each CPU that it visits */
    size_t mask_count;
    const char *last_mask; /* NULL before the first move */
    bool is_lost;          /* somebody else has changed it, or the kernel refuses */
};

/* NULL for lack of memory. */
static char *format_mask(int cpu)
{
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    char mask[NIMC_CPUS_TEXT_SIZE];

    if (!cpus)
        return NULL;
    hwloc_bitmap_only(cpus, (unsigned)cpu);
    nimc_cpus_format_mask(cpus, mask);
    hwloc_bitmap_free(cpus);
    return strdup(mask);
}

static void add(struct nimc_rotation *rotation, const json_t *change, hwloc_const_bitmap_t cpus)
{
    struct nimc_rotating *item = reallocarray(rotation->items, rotation->count + 1, sizeof(*item));

    if (!item)
        return;
    rotation->items = item;
    item += rotation->count;
    *item = (struct nimc_rotating){.masks = calloc((size_t)hwloc_bitmap_weight(cpus), sizeof(*item->masks))};
    if (!item->masks)
        return;
    item->fd = open(nimc_change_path(change, (char[PATH_MAX]){0}), O_RDWR | O_CLOEXEC);
    item->is_lost = item->fd < 0 || !nimc_change_setting_holds(change);
    NIMC_CPUS_FOREACH(cpu, cpus)
        item->is_lost |= !(item->masks[item->mask_count++] = format_mask(cpu));
    rotation->count++;
}

void nimc_rotation_load(struct nimc_rotation *rotation, const struct nimc_journal *journal, const char *state_dir,
                        pid_t holder)
{
    const json_t *lease = nimc_journal_find(journal, NIMC_RESERVE_LEASE), *change;
    char path[PATH_MAX];
    size_t i;

    nimc_rotation_clear(rotation);
    json_array_foreach(json_object_get(lease, "changes"), i, change) {
        hwloc_bitmap_t cpus = nimc_change_rotation_cpus(change);

        if (cpus && !hwloc_bitmap_iszero(cpus) &&
            nimc_journal_first_holder(lease, nimc_json_get_text(change, "part")) == holder)
            add(rotation, change, cpus);
        hwloc_bitmap_free(cpus);
    }
    if (rotation->count > 0) {
        rotation->lock_fd = open(nimc_journal_lock_path(path, state_dir), O_RDONLY | O_CLOEXEC);
        rotation->journal_fd = open(journal->path, O_RDONLY | O_CLOEXEC);
    }
}

static const char *without_leading_zeros(const char *mask)
{
    return mask + strspn(mask, "0,");
}

/* An interrupt's move may still be pending, but the kernel shows the mask that it is to get. */
static bool is_where_it_was_left(const struct nimc_rotating *item)
{
    char mask[NIMC_CPUS_TEXT_SIZE];
    const ssize_t length = pread(item->fd, mask, sizeof(mask) - 1, 0);

    mask[length > 0 ? length : 0] = '\0';
    return strcmp(without_leading_zeros(nimc_text_trim(mask)), without_leading_zeros(item->last_mask)) == 0;
}

static bool move_to(struct nimc_rotating *item, const char *mask)
{
    if (item->last_mask && !is_where_it_was_left(item))
        return false;
    item->last_mask = mask;
    return pwrite(item->fd, mask, strlen(mask), 0) > 0;
}

bool nimc_rotation_move(struct nimc_rotation *rotation)
{
    struct stat journal;

    if (flock(rotation->lock_fd, LOCK_SH | LOCK_NB) == 0) {
        /* Saving the journal replaces the file. */
        rotation->is_stale = fstat(rotation->journal_fd, &journal) < 0 || journal.st_nlink == 0;
        rotation->turn++;
        for (size_t i = 0; !rotation->is_stale && i < rotation->count; i++) {
            struct nimc_rotating *item = &rotation->items[i];
            const size_t count = item->mask_count, place = rotation->turn + i * count / rotation->count;

            item->is_lost = item->is_lost || !move_to(item, item->masks[place % count]);
        }
        (void)flock(rotation->lock_fd, LOCK_UN);
    }
    return !rotation->is_stale;
}

static void *rotate(void *argument)
{
    struct nimc_rotation *rotation = argument;
    double since_ms = nimc_clock_cpu_ms(), costs_ms[MOVES_PER_TIMING];
    int64_t due_ns = 0;

    /* On a full node it would otherwise wait out a task's time slice. It sleeps after every move. */
    (void)sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    for (unsigned moves = 1; !rotation->must_stop && nimc_rotation_move(rotation); moves++) {
        const double now_ms = nimc_clock_cpu_ms();

        costs_ms[moves % MOVES_PER_TIMING] = now_ms - since_ms;
        since_ms = now_ms;
        /* Not the mean: a thread that wakes during a softirq is charged with the rest of it. */
        if (moves % MOVES_PER_TIMING == 0)
            rotation->period_ms =
                fmin(fmax(nimc_quantile(costs_ms, MOVES_PER_TIMING, TIMING_QUANTILE) / NIMC_ROTATION_CPU_SHARE,
                          SHORTEST_PERIOD_MS),
                     LONGEST_PERIOD_MS);

        /* The queue's own work holds this thread up on one CPU. The next gets a turn as long, or they are not even. */
        const double late_ms = due_ns ? fmin(1e3 * nimc_clock_seconds_since(due_ns), rotation->period_ms) : 0;
        due_ns = nimc_clock_after_ms(rotation->period_ms + late_ms);
        nimc_clock_sleep_until(due_ns);
    }
    return NULL;
}

void nimc_rotation_run(struct nimc_rotation *rotation, bool runs)
{
    if (runs && !rotation->is_running && rotation->count > 0) {
        rotation->must_stop = false;
        rotation->period_ms = fmax(rotation->period_ms, SHORTEST_PERIOD_MS);
        rotation->is_running = pthread_create(&rotation->thread, NULL, rotate, rotation) == 0;
    } else if (!runs && rotation->is_running) {
        rotation->must_stop = true;
        (void)pthread_join(rotation->thread, NULL);
        rotation->is_running = false;
    }
}

void nimc_rotation_clear(struct nimc_rotation *rotation)
{
    nimc_rotation_run(rotation, false);
    for (size_t i = 0; i < rotation->count; i++) {
        close(rotation->items[i].fd);
        for (size_t k = 0; k < rotation->items[i].mask_count; k++)
            free(rotation->items[i].masks[k]);
        free(rotation->items[i].masks);
    }
    if (rotation->count > 0) {
        close(rotation->lock_fd);
        close(rotation->journal_fd);
    }
    free(rotation->items);
    rotation->items = NULL;
    rotation->count = 0;
    rotation->is_stale = false;
}
