/* Fitting one part of a model, and validating it on workloads that it has not seen. */
#ifndef NIMC_MODEL_FIT_H
#define NIMC_MODEL_FIT_H

#include "model/booster.h"

/* Workloads are left out one at a time, or if there are more than this, in this many groups. */
#define NIMC_FOLD_LIMIT 8

enum nimc_learner {
    NIMC_LEARNER_BOOSTING,
    NIMC_LEARNER_FOREST,
    NIMC_LEARNER_COUNT,
};

struct nimc_examples {
    struct nimc_matrix inputs;
    const float *labels;
    bool is_yes_or_no;
    const unsigned char *folds; /* for each row: the group of its workload */
};

/* "boosting" or "random forest". */
const char *nimc_learner_name(enum nimc_learner learner);

/* Fit on every row: see nimc_booster_fit(). */
char *nimc_fit(const struct nimc_examples *examples, enum nimc_learner learner, double *gains, struct nimc_error *err);

/* For each row, the output of a fit that left out its whole fold. */
int nimc_fit_held_out(const struct nimc_examples *examples, enum nimc_learner learner, double *outputs,
                      struct nimc_error *err);

#endif
