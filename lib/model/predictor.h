/* Asking a model. */
#ifndef NIMC_MODEL_PREDICTOR_H
#define NIMC_MODEL_PREDICTOR_H

#include "model/booster.h"
#include "model/data.h"

/* Start one as `{.model = &model}`. It loads each part when that is first needed. */
struct nimc_predictor {
    const struct nimc_model *model;
    struct nimc_booster *boosters[NIMC_PART_COUNT];
};

struct nimc_answer {
    double slowdown;
    double low, high; /* the error band */
    double detection; /* the detector's probability, for action none; else NaN */
};

/* Answer `count` queries, whether or not they are in the model's range. The answer is all NaN for an action that the
 * model lacks. */
int nimc_predictor_ask(struct nimc_predictor *predictor, const struct nimc_query *queries, size_t count,
                       struct nimc_answer *answers, struct nimc_error *err);

/* The same for each row of `data`. Returns the answers for the caller to free, or NULL. */
struct nimc_answer *nimc_predictor_ask_rows(struct nimc_predictor *predictor, const struct nimc_data *data,
                                            struct nimc_error *err);

void nimc_predictor_clear(struct nimc_predictor *predictor);

#endif
