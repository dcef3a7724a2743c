#include "slurm/query.h"

#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "base/units.h"

#define ITEM_SIZE 256

/* Takes over `item`, which may be NULL for want of memory. */
static int append(nimc_slurm_list *list, void *item, struct nimc_error *err)
{
    if (!item)
        return nimc_fail_memory(err);
    if (!*list)
        *list = slurm_list_create(free);
    slurm_list_append(*list, item);
    return 0;
}

static int append_number(nimc_slurm_list *list, uint64_t number, struct nimc_error *err)
{
    char text[24];

    nimc_text_format(text, sizeof(text), "%llu", (unsigned long long)number);
    return append(list, strdup(text), err);
}

static int append_names(nimc_slurm_list *list, const char *names, struct nimc_error *err)
{
    char name[ITEM_SIZE];

    while (nimc_select_next(&names, name, sizeof(name)))
        if (append(list, strdup(name), err) < 0)
            return -1;
    return 0;
}

static int append_users(nimc_slurm_list *list, const char *users, struct nimc_error *err)
{
    char name[ITEM_SIZE];

    while (nimc_select_next(&users, name, sizeof(name))) {
        const struct passwd *user = getpwnam(name);
        uint64_t uid = user ? user->pw_uid : 0;

        if (!user && nimc_count_parse(name, 0, UINT32_MAX, &uid, NULL) < 0)
            return nimc_refuse(err, "there is no user \"%.64s\"", name);
        if (append_number(list, uid, err) < 0)
            return -1;
    }
    return 0;
}

int nimc_query_add_job(slurmdb_job_cond_t *query, struct nimc_job_id id, struct nimc_error *err)
{
    slurm_selected_step_t *selected = malloc(sizeof(*selected));

    if (selected)
        *selected = (slurm_selected_step_t){
            .step_id = NIMC_SLURM_JOB(id.job),
            .array_task_id = id.array_task == NIMC_SELECT_ANY ? NO_VAL : id.array_task,
            .het_job_offset = id.het_offset == NIMC_SELECT_ANY ? NO_VAL : id.het_offset,
        };
    return append(&query->step_list, selected, err);
}

int nimc_query_add_state(slurmdb_job_cond_t *query, uint32_t state, struct nimc_error *err)
{
    return append_number(&query->state_list, state, err);
}

int nimc_query_init(slurmdb_job_cond_t *query, const struct nimc_selection *selection, struct nimc_error *err)
{
    char item[ITEM_SIZE];
    struct nimc_job_id id;

    *query = (slurmdb_job_cond_t){
        .db_flags = SLURMDB_JOB_FLAG_NOTSET,
        .flags = JOBCOND_FLAG_NO_STEP | JOBCOND_FLAG_NO_TRUNC | (selection->duplicates ? JOBCOND_FLAG_DUP : 0),
        .usage_start = selection->start,
        .usage_end = selection->end,
        .used_nodes = (char *)selection->nodes,
    };
    for (const char *jobs = selection->jobs; nimc_select_next(&jobs, item, sizeof(item));)
        if (nimc_job_id_parse(item, &id, err) < 0 || nimc_query_add_job(query, id, err) < 0)
            return -1;
    if (append_names(&query->cluster_list, slurm_conf.cluster_name, err) < 0 ||
        append_names(&query->acct_list, selection->accounts, err) < 0 ||
        append_names(&query->partition_list, selection->partitions, err) < 0)
        return -1;
    return append_users(&query->userid_list, selection->users, err);
}

void nimc_query_clear(slurmdb_job_cond_t *query)
{
    nimc_slurm_list lists[] = {query->step_list, query->state_list,     query->cluster_list,
                               query->acct_list, query->partition_list, query->userid_list};

    for (size_t i = 0; i < NIMC_COUNT(lists); i++)
        if (lists[i])
            slurm_list_destroy(lists[i]);
    *query = (slurmdb_job_cond_t){0};
}
