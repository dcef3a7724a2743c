/* How well predictions match measured slowdowns. */
#ifndef NIMC_MODEL_SCORE_H
#define NIMC_MODEL_SCORE_H

#include <stddef.h>

#include "model/query.h"

/* A detector must find slowdowns above the first, and should stay silent below the second. */
#define NIMC_SERIOUS_SLOWDOWN 1.25
#define NIMC_HARMLESS_SLOWDOWN 1.05

/* Start with a zeroed one. */
struct nimc_score {
    size_t rows, serious, detected, harmless, false_alarms;
    double error_sum;
};

/* The predictors that are compared. */
enum nimc_rival {
    NIMC_RIVAL_MODEL,
    NIMC_RIVAL_ANALYTIC,
    NIMC_RIVAL_CANARY, /* all of the canary's lost time, whatever took it */
    NIMC_RIVAL_COUNT,
};

/* "model", "analytic" or "canary". */
const char *nimc_rival_name(enum nimc_rival rival);

/* Count one run. A prediction of NaN is passed over. */
void nimc_score_add(struct nimc_score *score, double predicted, double measured);

/* Count it for each rival; `predicted` is the model's. */
void nimc_score_add_rivals(struct nimc_score scores[NIMC_RIVAL_COUNT], const struct nimc_query *query,
                           const char *path_class, double predicted, double measured);

/* Shares; NaN where there was no such run. The error is the mean of |predicted - measured| / measured. */
double nimc_score_error(const struct nimc_score *score);
double nimc_score_detection(const struct nimc_score *score);
double nimc_score_false_alarms(const struct nimc_score *score);

/* A new object with a member for each rival. */
json_t *nimc_score_rivals_to_json(const struct nimc_score scores[NIMC_RIVAL_COUNT]);

/* A Markdown table with a row for each rival. */
void nimc_score_print_rivals(FILE *out, const struct nimc_score scores[NIMC_RIVAL_COUNT]);

/* "7.5%", or "-" for NaN. Returns `out`. */
#define NIMC_PERCENT_SIZE 16
const char *nimc_percent_format(double share, char out[NIMC_PERCENT_SIZE]);

#endif
