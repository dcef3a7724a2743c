#include "record/harvest.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "base/units.h"
#include "record/entry.h"

static int64_t uid_of(struct nimc_harvest *harvest, const char *user)
{
    if (!user[0])
        return -1;
    if (strcmp(user, harvest->last_user) != 0) {
        const struct passwd *entry = getpwnam(user);
        uint64_t number;

        nimc_text_copy(harvest->last_user, sizeof(harvest->last_user), user);
        harvest->last_uid = -1;
        if (entry)
            harvest->last_uid = entry->pw_uid;
        else if (nimc_count_parse(user, 0, UINT32_MAX, &number, NULL) == 0)
            harvest->last_uid = (int64_t)number;
    }
    return harvest->last_uid;
}

static struct nimc_history *history_of(struct nimc_harvest *harvest, uint32_t uid)
{
    const size_t size = sizeof(struct nimc_history *);
    size_t low = 0;

    for (size_t high = harvest->user_count; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (harvest->users[middle]->uid == uid)
            return harvest->users[middle];
        if (harvest->users[middle]->uid < uid)
            low = middle + 1;
        else
            high = middle;
    }

    struct nimc_history **grown = reallocarray(harvest->users, harvest->user_count + 1, size);
    if (!grown)
        return NULL;
    harvest->users = grown;
    struct nimc_history *history = calloc(1, sizeof(*history));
    if (history) {
        memmove(grown + low + 1, grown + low, (harvest->user_count++ - low) * size);
        history->uid = uid;
        grown[low] = history;
    }
    return history;
}

int nimc_harvest_add(const struct nimc_job *job, void *harvest, struct nimc_error *err)
{
    struct nimc_harvest *self = harvest;
    struct nimc_summary summary;

    if (nimc_entry_read(job->field, &summary) != NIMC_ENTRY_GOOD)
        return 0;
    self->jobs++;
    if (!summary.profile.launch[0])
        return 0;

    int64_t uid = uid_of(self, job->user);
    if (uid < 0) {
        if (self->stranger_jobs++ == 0)
            nimc_text_copy(self->stranger, sizeof(self->stranger), job->user);
        return 0;
    }
    struct nimc_history *history = history_of(self, (uint32_t)uid);
    if (!history)
        return nimc_fail_memory(err);
    self->learned_jobs += nimc_history_add(history, &summary.profile, job->end > 0 ? job->end : time(NULL));
    return 0;
}

size_t nimc_harvest_count_launches(const struct nimc_harvest *harvest)
{
    size_t count = 0;

    for (size_t i = 0; i < harvest->user_count; i++)
        count += (size_t)harvest->users[i]->count;
    return count;
}

void nimc_harvest_clear(struct nimc_harvest *harvest)
{
    for (size_t i = 0; i < harvest->user_count; i++)
        free(harvest->users[i]);
    free(harvest->users);
    *harvest = (struct nimc_harvest){0};
}
