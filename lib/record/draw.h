/* Drawing jobs for the control group. */
#ifndef NIMC_RECORD_DRAW_H
#define NIMC_RECORD_DRAW_H

#include <stdint.h>

#include "facts/decision.h"

/* By a hash of the id, so that all of a job's nodes and steps draw alike without a word between them. There is no draw
 * with a share of 0, nor outside Slurm. */
enum nimc_group nimc_group_draw(uint32_t job_id, double control_share);

#endif
