#include "model/booster.h"

#include <LightGBM/c_api.h>
#include <stdlib.h>
#include <string.h>

#define END_OF_TREES "end of trees\n"

static void ignore_log(const char *text)
{
    (void)text;
}

static int check(int status, struct nimc_error *err)
{
    return status == 0 ? 0 : nimc_fail(err, "LightGBM: %s", LGBM_GetLastError());
}

/* Without the parameters that follow the trees, which no prediction needs and which take time to load. */
static char *save_trees(BoosterHandle booster, struct nimc_error *err)
{
    int64_t size = 0;

    if (check(LGBM_BoosterSaveModelToString(booster, 0, -1, C_API_FEATURE_IMPORTANCE_GAIN, 0, &size, NULL), err) < 0)
        return NULL;
    char *text = calloc(1, (size_t)size + 1);
    if (!text) {
        (void)nimc_fail_memory(err);
        return NULL;
    }
    if (check(LGBM_BoosterSaveModelToString(booster, 0, -1, C_API_FEATURE_IMPORTANCE_GAIN, size, &size, text), err) <
        0) {
        free(text);
        return NULL;
    }
    char *end = strstr(text, END_OF_TREES);
    if (end)
        end[strlen(END_OF_TREES)] = '\0';
    return text;
}

char *nimc_booster_fit(const struct nimc_matrix *inputs, const float *labels, const char *parameters, int rounds,
                       double *gains, struct nimc_error *err)
{
    DatasetHandle data = NULL;
    BoosterHandle booster = NULL;
    int is_finished = 0;

    (void)LGBM_RegisterLogCallback(ignore_log);
    int status = LGBM_DatasetCreateFromMat(inputs->values, C_API_DTYPE_FLOAT32, (int32_t)inputs->rows, inputs->columns,
                                           1, parameters, NULL, &data);
    if (status == 0)
        status = LGBM_DatasetSetField(data, "label", labels, (int)inputs->rows, C_API_DTYPE_FLOAT32);
    if (status == 0)
        status = LGBM_BoosterCreate(data, parameters, &booster);
    for (int round = 0; status == 0 && round < rounds && !is_finished; round++)
        status = LGBM_BoosterUpdateOneIter(booster, &is_finished);
    if (status == 0 && gains)
        status = LGBM_BoosterFeatureImportance(booster, -1, C_API_FEATURE_IMPORTANCE_GAIN, gains);

    char *trees = check(status, err) == 0 ? save_trees(booster, err) : NULL;
    if (booster)
        (void)LGBM_BoosterFree(booster);
    if (data)
        (void)LGBM_DatasetFree(data);
    return trees;
}

struct nimc_booster *nimc_booster_load(const char *trees, int columns, struct nimc_error *err)
{
    BoosterHandle booster = NULL;
    int rounds, inputs = 0, outputs = 0;

    (void)LGBM_RegisterLogCallback(ignore_log);
    if (check(LGBM_BoosterLoadModelFromString(trees, &rounds, &booster), err) < 0)
        return NULL;
    if (LGBM_BoosterGetNumFeature(booster, &inputs) != 0 || LGBM_BoosterGetNumClasses(booster, &outputs) != 0 ||
        inputs != columns || outputs != 1) {
        nimc_error_set(err, true, "its trees do not fit the features that its header lists");
        (void)LGBM_BoosterFree(booster);
        return NULL;
    }
    return booster;
}

int nimc_booster_predict(struct nimc_booster *booster, const struct nimc_matrix *inputs, double *outputs,
                         struct nimc_error *err)
{
    int64_t count;

    if (inputs->rows == 0)
        return 0;
    return check(LGBM_BoosterPredictForMat(booster, inputs->values, C_API_DTYPE_FLOAT32, (int32_t)inputs->rows,
                                           inputs->columns, 1, C_API_PREDICT_NORMAL, 0, -1, "num_threads=1", &count,
                                           outputs),
                 err);
}

void nimc_booster_free(struct nimc_booster *booster)
{
    if (booster)
        (void)LGBM_BoosterFree(booster);
}
