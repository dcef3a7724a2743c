/* Which jobs to look at, in sacct's terms. */
#ifndef NIMC_RECORD_SELECT_H
#define NIMC_RECORD_SELECT_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define NIMC_SELECT_ANY UINT32_MAX

/* 281, 281_3 or 281+1. */
struct nimc_job_id {
    uint32_t job;
    uint32_t array_task, het_offset; /* or NIMC_SELECT_ANY */
};

/* Each list is separated by commas, and NULL for no limit. */
struct nimc_selection {
    const char *jobs;
    const char *users; /* names or numbers */
    const char *accounts;
    const char *partitions;
    const char *nodes;  /* in Slurm's form */
    int64_t start, end; /* jobs that were alive between them; 0 if not given */
    bool duplicates;    /* every run of a requeued job, not only the last */
};

/* A step's suffix, as in 281.0 or 281.batch, is passed over: records belong to jobs. */
int nimc_job_id_parse(const char *text, struct nimc_job_id *id, struct nimc_error *err);

/* Copy the next item of a list to `item`, trimmed and cut to fit, and advance `*list`. Returns false at the end. */
bool nimc_select_next(const char **list, char *item, size_t size);

#endif
