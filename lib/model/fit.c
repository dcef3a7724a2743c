#include "model/fit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define THREADED_FROM_ROWS 50000
#define ROWS_PER_LEAF 10

/* Every launch under traffic loads the trees, so there are few, and they are small. A regressor minimises the absolute
 * error of a logarithm, which is the relative error, and lets no spoilt run pull it far. */
static const struct {
    const char *name, *parameters;
    int regressor_rounds, detector_rounds;
} learners[NIMC_LEARNER_COUNT] = {
    [NIMC_LEARNER_BOOSTING] = {"boosting", "boosting=gbdt num_leaves=6", 24, 12},
    [NIMC_LEARNER_FOREST] =
        {"random forest", "boosting=rf num_leaves=12 bagging_freq=1 bagging_fraction=0.632 feature_fraction_bynode=0.7",
         16, 12},
};

const char *nimc_learner_name(enum nimc_learner learner)
{
    return learners[learner].name;
}

char *nimc_fit(const struct nimc_examples *examples, enum nimc_learner learner, double *gains, struct nimc_error *err)
{
    const size_t rows = examples->inputs.rows;
    char parameters[512];

    nimc_text_format(parameters, sizeof(parameters),
                     "%s %s min_data_in_leaf=%.0f min_data_in_bin=1 feature_pre_filter=false num_threads=%d seed=1 "
                     "deterministic=true force_col_wise=true verbosity=-1",
                     learners[learner].parameters,
                     examples->is_yes_or_no ? "objective=binary learning_rate=0.4" : "objective=l1 learning_rate=0.2",
                     fmin(ROWS_PER_LEAF, ceil((double)rows / ROWS_PER_LEAF)), rows < THREADED_FROM_ROWS);
    return nimc_booster_fit(
        &examples->inputs, examples->labels, parameters,
        examples->is_yes_or_no ? learners[learner].detector_rounds : learners[learner].regressor_rounds, gains, err);
}

/* Copy the rows that are, or are not, in `fold`. Returns them as examples. */
static struct nimc_examples gather(const struct nimc_examples *all, int fold, bool inside, float *values, float *labels)
{
    const size_t columns = (size_t)all->inputs.columns;
    struct nimc_examples some = {{values, 0, all->inputs.columns}, labels, all->is_yes_or_no, NULL};

    for (size_t row = 0; row < all->inputs.rows; row++) {
        if ((all->folds[row] == fold) == inside) {
            memcpy(values + some.inputs.rows * columns, all->inputs.values + row * columns, columns * sizeof(*values));
            labels[some.inputs.rows++] = all->labels[row];
        }
    }
    return some;
}

static int hold_out(const struct nimc_examples *all, enum nimc_learner learner, int fold, float *values, float *labels,
                    double *scratch, double *outputs, struct nimc_error *err)
{
    struct nimc_examples some = gather(all, fold, false, values, labels);
    if (some.inputs.rows == all->inputs.rows)
        return 0;

    char *trees = nimc_fit(&some, learner, NULL, err);
    struct nimc_booster *booster = trees ? nimc_booster_load(trees, all->inputs.columns, err) : NULL;
    some = gather(all, fold, true, values, labels);
    int status = booster ? nimc_booster_predict(booster, &some.inputs, scratch, err) : -1;
    for (size_t row = 0, next = 0; status == 0 && row < all->inputs.rows; row++)
        if (all->folds[row] == fold)
            outputs[row] = scratch[next++];
    nimc_booster_free(booster);
    free(trees);
    return status;
}

int nimc_fit_held_out(const struct nimc_examples *examples, enum nimc_learner learner, double *outputs,
                      struct nimc_error *err)
{
    const size_t rows = examples->inputs.rows;
    float *values = calloc(rows, (size_t)examples->inputs.columns * sizeof(*values));
    float *labels = calloc(rows, sizeof(*labels));
    double *scratch = calloc(rows, sizeof(*scratch));
    int status = values && labels && scratch ? 0 : nimc_fail_memory(err);

    for (int fold = 0; status == 0 && fold < NIMC_FOLD_LIMIT; fold++)
        status = hold_out(examples, learner, fold, values, labels, scratch, outputs, err);
    free(scratch);
    free(labels);
    free(values);
    return status;
}
