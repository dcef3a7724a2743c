#include "estimate/analytic.h"

#include <math.h>

#include "estimate/memory.h"

double nimc_analytic_from_lost_time(double lost_share, double baseline_share)
{
    if (isnan(lost_share))
        return NAN;

    double left = (1 - lost_share) / (1 - (isnan(baseline_share) ? 0 : fmin(baseline_share, lost_share)));
    return left > 1 / NIMC_SLOWDOWN_LIMIT ? fmax(1 / left, 1) : NIMC_SLOWDOWN_LIMIT;
}

double nimc_analytic_from_memory(enum nimc_path path, double rx_bytes_per_s, double memory_bytes_per_s)
{
    const struct nimc_memory_case node = {path, rx_bytes_per_s, memory_bytes_per_s > 0 ? memory_bytes_per_s : INFINITY,
                                          NAN};

    return nimc_analytic_from_lost_time(nimc_memory_lost_share(&NIMC_PAPER_COSTS, &node), NAN);
}

double nimc_analytic_from_traffic(enum nimc_path path, double rx_bytes_per_s)
{
    return nimc_analytic_from_memory(path, rx_bytes_per_s, 0);
}

double nimc_analytic_core_price(int cores)
{
    return cores > 1 ? (double)cores / (cores - 1) : INFINITY;
}
