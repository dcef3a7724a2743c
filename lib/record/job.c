#include "record/job.h"

#define NEXT_RUN_PATIENCE_S 3600

int64_t nimc_job_misfit_s(const struct nimc_job *run, int64_t started_at, int64_t waited_s)
{
    if (run->start == 0)
        return INT64_MAX;
    if (started_at < run->start)
        return run->start - started_at;
    if (run->end == 0 || started_at <= run->end)
        return 0;
    return run->may_run_again && waited_s < NEXT_RUN_PATIENCE_S ? INT64_MAX : started_at - run->end;
}
