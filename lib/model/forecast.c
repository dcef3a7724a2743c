#include "model/forecast.h"

#include <stdlib.h>
#include <string.h>

#include "estimate/analytic.h"
#include "node/traffic.h"

static struct nimc_forecast forecast_row(const struct nimc_model *model, const struct nimc_query *query,
                                         const char *path_class, const struct nimc_answer *answer,
                                         double floor_bytes_per_s)
{
    const double *values = query->features.values;
    const struct nimc_traffic traffic = {values[NIMC_FEATURE_RX_BYTES], values[NIMC_FEATURE_RX_PACKETS], NAN};

    if (!isnan(traffic.rx_bytes_per_s) && !nimc_traffic_matters(&traffic, floor_bytes_per_s))
        return (struct nimc_forecast){NIMC_SOURCE_COUNTERS, {1, 1, 1, NAN}};
    if (!isnan(answer->slowdown) && strcmp(path_class, model->kind.path_class) == 0 &&
        nimc_model_find_outlier(model, &query->features) < 0)
        return (struct nimc_forecast){NIMC_SOURCE_MODEL, *answer};

    double slowdown = nimc_query_analytic(query, path_class);
    if (isnan(slowdown))
        slowdown = nimc_analytic_from_traffic(strcmp(path_class, NIMC_OFFLOAD_PATH) == 0 ? NIMC_PATH_OFFLOAD
                                                                                         : NIMC_PATH_ONLOAD,
                                              traffic.rx_bytes_per_s * nimc_query_kept_share(query));
    if (isnan(slowdown))
        return (struct nimc_forecast){NIMC_SOURCE_NONE, {NAN, NAN, NAN, NAN}};
    return (struct nimc_forecast){NIMC_SOURCE_ANALYTIC,
                                  {slowdown, fmax(slowdown * (1 - NIMC_ANALYTIC_ERROR_SHARE), 1),
                                   slowdown * (1 + NIMC_ANALYTIC_ERROR_SHARE), NAN}};
}

int nimc_forecast_rows(const struct nimc_model *model, const struct nimc_data *data, int node_type,
                       double floor_bytes_per_s, struct nimc_forecast *forecasts, struct nimc_error *err)
{
    struct nimc_predictor predictor = {.model = model};
    struct nimc_answer *answers = nimc_predictor_ask_rows(&predictor, data, err);

    nimc_predictor_clear(&predictor);
    if (!answers)
        return -1;
    for (size_t i = 0; i < data->count; i++) {
        const struct nimc_row *row = &data->rows[i];
        const struct nimc_query query = nimc_row_query(row);

        if (row->node_type == node_type)
            forecasts[i] =
                forecast_row(model, &query, data->path_classes.items[row->path_class], &answers[i], floor_bytes_per_s);
    }
    free(answers);
    return 0;
}
