/* nimc predict --sharing */
#ifndef NIMC_CLI_PREDICT_SHARING_H
#define NIMC_CLI_PREDICT_SHARING_H

#include "base/error.h"

/* As given; NULL where not. */
struct nimc_sharing_question {
    const char *cores, *data_numa, *buffers_numa, *plot;
};

int nimc_cli_predict_sharing(const char *path, const struct nimc_sharing_question *question, bool as_json,
                             struct nimc_error *err);

#endif
