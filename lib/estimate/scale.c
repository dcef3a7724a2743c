#include "estimate/scale.h"

#include <math.h>

double nimc_scale_slowdown(double burst_slowdown, double duty_share, double nodes)
{
    double clear_share = pow(1 - duty_share, nodes); /* of the time, in which no node is struck */

    return 1 / (clear_share + (1 - clear_share) / burst_slowdown);
}

double nimc_scale_duty_share(double writers, double nodes)
{
    return -expm1(-writers / nodes);
}
