#include "estimate/recall.h"

#include "estimate/analytic.h"
#include "estimate/scale.h"

/* A probe's 20 ms catch higher peaks than the watch's quarter seconds do. */
#define OUTDONE_FACTOR 1.5
/* Rarer bursts are unlikely to be what a probe has caught. */
#define LIKELY_DUTY_SHARE 0.25

double nimc_recall_duty_share(const struct nimc_profile *history)
{
    return history->watched_s > 0 ? fmin(history->struck_s / history->watched_s, 1) : 0;
}

double nimc_recall_groups(const struct nimc_profile *history, double nodes)
{
    double by_chance = (nodes - 1) * nimc_recall_duty_share(history);

    return fmax(nodes / fmax(history->together - by_chance, 1), 1);
}

double nimc_recall_slowdown(const struct nimc_profile *history, double nodes)
{
    double burst = history->struck_s > 0 ? nimc_analytic_from_lost_time(history->lost_s / history->struck_s, NAN) : 1;
    double at_scale = nimc_scale_slowdown(burst, nimc_recall_duty_share(history), nimc_recall_groups(history, nodes));

    return fmin(fmax(at_scale, history->unaided), NIMC_SLOWDOWN_LIMIT);
}

bool nimc_recall_is_outdone(const struct nimc_profile *history, const struct nimc_prediction *probed)
{
    bool is_as_known = nimc_recall_duty_share(history) >= LIKELY_DUTY_SHARE &&
                       probed->traffic.rx_bytes_per_s <= OUTDONE_FACTOR * history->burst_rx_bytes_per_s;

    return probed->has_traffic && !is_as_known;
}
