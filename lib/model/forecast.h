/* Predictions for the rows of a file, made as a launch would make them. */
#ifndef NIMC_MODEL_FORECAST_H
#define NIMC_MODEL_FORECAST_H

#include "model/predictor.h"

struct nimc_forecast {
    enum nimc_source source;
    struct nimc_answer answer;
};

/* Fill in `forecasts`, one for each row of `data`, for the rows of one node type.
 *
 * A row with less traffic than the floor is not slowed. One that is of another path class than the model, outside its
 * range, or about an action that it lacks, gets the analytic estimate. */
int nimc_forecast_rows(const struct nimc_model *model, const struct nimc_data *data, int node_type,
                       double floor_bytes_per_s, struct nimc_forecast *forecasts, struct nimc_error *err);

#endif
