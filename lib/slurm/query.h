/* A selection as slurmdbd takes it. Only lib/slurm's sources include this. */
#ifndef NIMC_SLURM_QUERY_H
#define NIMC_SLURM_QUERY_H

#include "record/select.h"
#include "slurm/compat.h"

/* This cluster's jobs, without their steps. Clear `query` also after a failure. */
int nimc_query_init(slurmdb_job_cond_t *query, const struct nimc_selection *selection, struct nimc_error *err);

/* Add a job, or a state, to those that it selects. */
int nimc_query_add_job(slurmdb_job_cond_t *query, struct nimc_job_id id, struct nimc_error *err);
int nimc_query_add_state(slurmdb_job_cond_t *query, uint32_t state, struct nimc_error *err);

void nimc_query_clear(slurmdb_job_cond_t *query);

#endif
