#include "estimate/quantile.h"

#include <math.h>
#include <stdlib.h>

#define NORMAL_975 1.959964

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

double nimc_quantile(double *values, size_t count, double share)
{
    if (count == 0)
        return NAN;
    qsort(values, count, sizeof(*values), compare);

    double place = share * (double)(count - 1);
    size_t below = (size_t)place;
    return below + 1 < count ? values[below] + (place - (double)below) * (values[below + 1] - values[below])
                             : values[below];
}

/* Fisher's expansion, and the exact values where that is too far off. */
double nimc_student_975(double freedom)
{
    const double z = NORMAL_975;

    if (freedom < 3.5)
        return freedom < 1.5 ? 12.706 : freedom < 2.5 ? 4.303 : 3.182;
    return z + (pow(z, 3) + z) / (4 * freedom) + (5 * pow(z, 5) + 16 * pow(z, 3) + 3 * z) / (96 * pow(freedom, 2)) +
           (3 * pow(z, 7) + 19 * pow(z, 5) + 17 * pow(z, 3) - 15 * z) / (384 * pow(freedom, 3));
}
