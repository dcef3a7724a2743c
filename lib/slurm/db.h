/* The accounting database of this cluster, through slurmdbd, which decides what the caller may see and change. */
#ifndef NIMC_SLURM_DB_H
#define NIMC_SLURM_DB_H

#include "base/config.h"
#include "record/job.h"
#include "record/select.h"

/* Start one zeroed; it connects when it is first used. A failure to connect or to get an answer has the cause
 * ECONNREFUSED. */
struct nimc_db {
    void *connection;
    bool has_read; /* further reads would see the database as it was then */
};

void nimc_db_close(struct nimc_db *db);

/* Call `visit` for each selected job until it fails. The job's `field` is `field`, unless that has no record and one
 * that only administrators can write has. */
int nimc_db_list(struct nimc_db *db, const struct nimc_selection *selection, enum nimc_record_field field,
                 int (*visit)(const struct nimc_job *job, void *context, struct nimc_error *err), void *context,
                 struct nimc_error *err);

/* Returns 0 and a new text for the run's field, which the caller frees, or NULL to leave it; or -1. */
typedef int nimc_db_editor(const struct nimc_job *run, void *context, char **text, struct nimc_error *err);

/* Let `edit` change the field of the run that a step belongs to: see nimc_job_misfit_s(). One read, and at most one
 * write to one row. Fails with the cause EAGAIN while the database does not have that run's end, since the controller
 * would then still write over the field. */
int nimc_db_edit(struct nimc_db *db, uint32_t job_id, int64_t started_at, int64_t waited_s,
                 enum nimc_record_field field, nimc_db_editor *edit, void *context, struct nimc_error *err);

#endif
