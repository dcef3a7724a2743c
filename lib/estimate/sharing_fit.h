/* The sharing model's parameters from measurements, and its error on others. */
#ifndef NIMC_ESTIMATE_SHARING_FIT_H
#define NIMC_ESTIMATE_SHARING_FIT_H

#include <stddef.h>

#include "base/error.h"
#include "estimate/sharing.h"

/* One number of cores at one placement. */
struct nimc_sharing_point {
    int cores;
    int data, buffers; /* places in the model */
    bool is_held_out;
    struct nimc_bandwidths alone, together;
};

/* Mean absolute errors as shares of the measurement, as in the paper's table II. NaN where there is no point. */
struct nimc_sharing_errors {
    struct nimc_bandwidths fitted_placements; /* other runs at the placements that the parameters come from */
    struct nimc_bandwidths other_placements;
    double average; /* of both streams, over all of those */
};

/* Set the instances and the error of a model whose places and cores are set. For each number of cores there must be a
 * point that is not held out with both streams at the first local place, and one at the first remote place if there is
 * any. */
int nimc_sharing_fit(struct nimc_sharing *model, const struct nimc_sharing_point *points, size_t count,
                     struct nimc_error *err);

/* Over the points that are held out, with both streams running. */
struct nimc_sharing_errors nimc_sharing_score(const struct nimc_sharing *model, const struct nimc_sharing_point *points,
                                              size_t count);

/* Whether the parameters come from that placement. */
bool nimc_sharing_is_fitted_at(const struct nimc_sharing *model, int data, int buffers);

#endif
