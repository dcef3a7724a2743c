/* The forms of nimc predict that need no model. */
#ifndef NIMC_CLI_PREDICT_TABLES_H
#define NIMC_CLI_PREDICT_TABLES_H

#include "base/error.h"

/* The analytic estimate beside a table of machines' STREAM results, without and with traffic of that rate. */
int nimc_cli_predict_machines(const char *path, double rate_bytes_per_s, bool as_json, struct nimc_error *err);

/* A job's slowdown for a table of its sizes, whose other columns are numbers of concurrent writers. */
int nimc_cli_predict_scale(const char *path, double burst_slowdown, double ranks_per_node, bool as_json,
                           struct nimc_error *err);

#endif
