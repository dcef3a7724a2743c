#include "slurm/courier.h"

#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "record/spool.h"

#define MAX_ERRANDS 256 /* each holds a descriptor */
#define FIRST_PAUSE_MS 50
#define LONGEST_PAUSE_MS 2000
#define MAX_WRITES 4

/* The wait before a second look. Other nodes' recorders are quick; a tool in EpilogSlurmctld that shares the field,
 * such as jobstats, takes some seconds. */
#define SETTLE_MS 2000
#define SHARED_FIELD_SETTLE_MS 15000

struct nimc_errand {
    struct nimc_claim claim;
    struct nimc_part part;
    int64_t due_ns;
    double pause_ms;
    int writes;
};

void nimc_courier_say(const struct nimc_courier *courier, uint32_t job_id, const struct nimc_error *err)
{
    struct nimc_error line = *err;

    if (job_id != 0)
        nimc_error_prefix(&line, "job %u", job_id);
    nimc_error_prefix(&line, "%s", courier->node);
    courier->say(line.text);
}

static int64_t after_pause(double *pause_ms)
{
    *pause_ms = fmin(fmax(2 * *pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
    return nimc_clock_after_ms(*pause_ms);
}

/* TOO_EARLY only while it is worth waiting. */
static enum nimc_delivery try_once(struct nimc_courier *courier, const struct nimc_part *part)
{
    struct nimc_error err;
    enum nimc_delivery result = nimc_deliver(&courier->db, courier->config, courier->node, part, &err);

    courier->is_cut_off = result == NIMC_DELIVERY_UNREACHABLE;
    if (result == NIMC_DELIVERY_TOO_EARLY && llabs(time(NULL) - part->sealed_at) >= NIMC_COURIER_PATIENCE_S)
        result = NIMC_DELIVERY_FAILED;
    if (result >= NIMC_DELIVERY_FAILED) {
        nimc_error_prefix(&err, "%s", result == NIMC_DELIVERY_IMPOSSIBLE ? "record dropped" : "record kept for later");
        nimc_courier_say(courier, part->job_id, &err);
    }
    return result;
}

enum nimc_delivery nimc_courier_deliver(struct nimc_courier *courier, const struct nimc_part *part)
{
    enum nimc_delivery result;
    double pause_ms = 0;

    while ((result = try_once(courier, part)) == NIMC_DELIVERY_TOO_EARLY)
        nimc_clock_sleep_until(after_pause(&pause_ms));
    nimc_db_close(&courier->db);
    return result;
}

static int64_t after_settling(const struct nimc_courier *courier)
{
    return nimc_clock_after_ms(courier->config->record_field == NIMC_FIELD_SYSTEM_COMMENT ? SETTLE_MS
                                                                                          : SHARED_FIELD_SETTLE_MS);
}

void nimc_courier_add(struct nimc_courier *courier, struct nimc_claim *claim, const struct nimc_part *part,
                      bool is_unsettled)
{
    if (!courier->errands)
        courier->errands = malloc(MAX_ERRANDS * sizeof(*courier->errands));
    if (!courier->errands || courier->count == MAX_ERRANDS) {
        nimc_outbox_release(claim);
        courier->left_count++;
        return;
    }
    courier->errands[courier->count++] = (struct nimc_errand){
        .claim = *claim, .part = *part, .due_ns = is_unsettled ? after_settling(courier) : nimc_clock_ns()};
    claim->fd = -1;
}

static void end_errand(struct nimc_courier *courier, struct nimc_errand *errand, bool is_over)
{
    if (is_over) {
        nimc_outbox_discard(&errand->claim);
    } else {
        nimc_outbox_release(&errand->claim);
        courier->left_count++;
    }
    *errand = courier->errands[--courier->count];
}

static struct nimc_errand *next_errand(const struct nimc_courier *courier)
{
    struct nimc_errand *next = NULL;

    for (size_t i = 0; i < courier->count; i++)
        if (!next || courier->errands[i].due_ns < next->due_ns)
            next = &courier->errands[i];
    return next;
}

int64_t nimc_courier_step(struct nimc_courier *courier)
{
    struct nimc_errand *errand = next_errand(courier);

    if (errand && errand->due_ns <= nimc_clock_ns()) {
        enum nimc_delivery result = try_once(courier, &errand->part);

        if (result == NIMC_DELIVERY_TOO_EARLY)
            errand->due_ns = after_pause(&errand->pause_ms);
        else if (result == NIMC_DELIVERY_UNSETTLED && ++errand->writes < MAX_WRITES)
            errand->due_ns = after_settling(courier);
        else
            end_errand(courier, errand, result == NIMC_DELIVERY_DONE || result == NIMC_DELIVERY_IMPOSSIBLE);
        errand = next_errand(courier);
    }
    return errand ? errand->due_ns : NIMC_NO_DEADLINE;
}

/* Work until at most `count` errands are left. Returns false if the deadline or an unreachable database came first. */
static bool work_down_to(struct nimc_courier *courier, size_t count, int64_t deadline_ns)
{
    while (courier->count > count && !courier->is_cut_off) {
        int64_t due_ns = next_errand(courier)->due_ns;

        if (due_ns > deadline_ns || nimc_clock_ns() > deadline_ns)
            return false;
        nimc_clock_sleep_until(due_ns);
        (void)nimc_courier_step(courier);
    }
    return !courier->is_cut_off;
}

static void take_on(struct nimc_courier *courier, const char *name)
{
    struct nimc_claim claim;
    struct nimc_part part;
    struct nimc_error err;

    if (nimc_outbox_claim(courier->config, courier->node, name, &claim, &part, &err) == 0) {
        nimc_courier_add(courier, &claim, &part, false);
    } else if (err.cause != EWOULDBLOCK && err.cause != ENOENT) {
        nimc_courier_say(courier, 0, &err);
        courier->left_count += !err.bad_input;
    }
}

static void sweep_list(struct nimc_courier *courier, const struct nimc_outbox_list *list, bool is_thorough,
                       int64_t deadline_ns)
{
    for (size_t i = 0; i < list->count; i++) {
        const char *name = list->files[i]->d_name;

        if (!work_down_to(courier, MAX_ERRANDS - 1, deadline_ns) || nimc_clock_ns() > deadline_ns) {
            courier->left_count += list->count - i;
            return;
        }
        if (!nimc_outbox_is_fresh(name) && (is_thorough || nimc_outbox_is_due(list, name))) {
            take_on(courier, name);
            (void)nimc_courier_step(courier);
        }
    }
}

void nimc_courier_sweep(struct nimc_courier *courier, bool is_thorough, int64_t deadline_ns)
{
    struct nimc_outbox_list list;
    struct nimc_error err;
    char dir[PATH_MAX];
    char path[PATH_MAX];
    int lock = -1;

    if (nimc_spool_make_dir(dir, courier->config, courier->node, NIMC_SPOOL_OUTBOX, &err) == 0)
        lock = nimc_file_lock(nimc_path(path, "%s/.sweep", dir), is_thorough ? deadline_ns : 0, &err);
    if (lock >= 0)
        nimc_spool_seal_abandoned(courier->config, courier->node, NIMC_OUTBOX_LIMIT_S);

    if (lock >= 0 && nimc_outbox_list(courier->config, courier->node, NIMC_OUTBOX_LIMIT_FILES, &list, &err) == 0) {
        if (list.dropped > 0) {
            (void)nimc_fail(&err, "%zu records dropped: the spool keeps at most %d, for %ld days", list.dropped,
                            NIMC_OUTBOX_LIMIT_FILES, NIMC_OUTBOX_LIMIT_S / (24L * 3600));
            nimc_courier_say(courier, 0, &err);
        }
        sweep_list(courier, &list, is_thorough, deadline_ns);
        nimc_outbox_list_clear(&list);
    } else if (is_thorough || err.cause != EWOULDBLOCK) {
        nimc_courier_say(courier, 0, &err);
        courier->left_count++;
    }
    if (lock >= 0)
        close(lock);
}

void nimc_courier_finish(struct nimc_courier *courier, int64_t deadline_ns)
{
    (void)work_down_to(courier, 0, deadline_ns);
    while (courier->count > 0)
        end_errand(courier, &courier->errands[0], false);
    free(courier->errands);
    courier->errands = NULL;
    nimc_db_close(&courier->db);
}
