#include "tools/report/network.h"

#include "base/text.h"
#include "tools/report/cost.h"
#include "tools/report/words.h"

#define SIZE NIMC_NETWORK_TEXT_SIZE
#define JOULES_PER_KWH 3.6e6
#define BUSY_SHARE 0.5 /* from which a port is worth a word, though it counts no stalls */

const char *nimc_blame_name(enum nimc_blame blame)
{
    static const char *const names[NIMC_BLAME_COUNT] = {"neither", "node", "fabric", "both", ""};

    return names[blame];
}

/* Whether a low figure shows that there was no congestion. */
static bool has_all_stalls(const struct nimc_summary *summary)
{
    const struct nimc_fabric *fabric = &summary->fabric;

    return !fabric->misses_stalls && fabric->stalled.ports >= fmax(fabric->active.ports, summary->reporting_nodes) &&
           !(summary->reporting_nodes < summary->expected_nodes);
}

struct nimc_network nimc_network_of(const struct nimc_summary *summary, double watts_per_lane)
{
    const struct nimc_fabric *fabric = &summary->fabric;
    const bool has_stalled = fabric->stalled.ports > 0, has_active = fabric->active.ports > 0;
    struct nimc_network network = {
        .mean = {has_stalled ? fabric->stalled.mean : NAN, has_active ? fabric->active.mean : NAN, NAN},
        .most_stalled = has_stalled ? fabric->stalled.most : NAN,
        .half = has_active ? nimc_width_halve(fabric->busiest, fabric->lanes, watts_per_lane)
                           : (struct nimc_narrowing){NAN, NAN, NAN},
    };

    network.idle =
        fabric->stalled.ports == fabric->active.ports && !fabric->misses_stalls ? nimc_shares_idle(&network.mean) : NAN;
    if (network.most_stalled >= NIMC_CONGESTED)
        network.blame = summary->observed >= NIMC_SLOWED ? NIMC_BLAME_BOTH : NIMC_BLAME_FABRIC;
    else if (summary->observed >= NIMC_SLOWED)
        network.blame = NIMC_BLAME_NODE;
    else if (isnan(network.most_stalled + summary->observed) || !has_all_stalls(summary))
        network.blame = NIMC_BLAME_UNKNOWN;
    else
        network.blame = NIMC_BLAME_NEITHER;
    return network;
}

void nimc_network_add(struct nimc_network_sums *sums, const struct nimc_summary *summary,
                      const struct nimc_network *network)
{
    if (isnan(network->mean.stalled) && isnan(network->mean.active))
        return;
    sums->jobs++;
    sums->stall_jobs += !isnan(network->mean.stalled);
    sums->blamed[network->blame]++;
    for (int i = 0; i < NIMC_FABRIC_CELLS; i++)
        sums->cells[i] += summary->fabric.cells[i];
    if (network->half.most_slowdown < NIMC_SLOWED) {
        sums->spare_jobs++;
        sums->spare_kwh += fmax(network->half.saved_watts * summary->seconds / JOULES_PER_KWH, 0);
    }
}

const char *nimc_network_tell(const struct nimc_summary *summary, const struct nimc_network *network, char *out)
{
    static const char *const openings[NIMC_BLAME_COUNT] = {
        "No congestion was seen, and little time went to interrupts. ", "The NIC slowed the node. ",
        "The fabric was congested. ", "The fabric was congested, and the NIC slowed the node. ", ""};
    const struct nimc_shares *mean = &network->mean;

    out[0] = '\0';
    if (isnan(mean->stalled) && !(mean->active >= BUSY_SHARE))
        return out;
    nimc_text_format(out, SIZE, "%sIts ports were ", openings[network->blame]);
    if (isnan(mean->stalled))
        nimc_text_append(out, SIZE, "%.1f%% active; no stalls could be counted.", 100 * mean->active);
    else if (isnan(mean->active))
        nimc_text_append(out, SIZE, "%.1f%% stalled.", 100 * mean->stalled);
    else if (isnan(network->idle))
        nimc_text_append(out, SIZE,
                         "%.1f%% active (mean of %s). Where stalls were counted (on %s), they took %.1f%% of the time.",
                         100 * mean->active, COUNT(summary->fabric.active.ports), COUNT(summary->fabric.stalled.ports),
                         100 * mean->stalled);
    else
        nimc_text_append(out, SIZE, "%.1f%% stalled, %.1f%% active and %.1f%% idle.", 100 * mean->stalled,
                         100 * mean->active, 100 * network->idle);
    if (!isnan(mean->stalled) && !has_all_stalls(summary))
        nimc_text_append(out, SIZE, " Stalls were not counted on every port all the time.");
    if (summary->fabric.stalled.ports > 1 && summary->fabric.most_stalled_on[0])
        nimc_text_append(out, SIZE, " The most stalled, %.1f%%, was on %s.", 100 * network->most_stalled,
                         summary->fabric.most_stalled_on);
    return out;
}

const char *nimc_network_tell_width(const struct nimc_network *network, char *out)
{
    const struct nimc_narrowing *half = &network->half;

    out[0] = '\0';
    if (half->saved_watts > 0)
        nimc_text_format(
            out, SIZE,
            "On links of half the width it would take an estimated %.2fx to %.2fx as long, and use %s W less.",
            half->least_slowdown, half->most_slowdown, AMOUNT(half->saved_watts));
    return out;
}

const char *nimc_network_tell_all(const struct nimc_network_sums *sums, char *out)
{
    const size_t *blamed = sums->blamed;

    out[0] = '\0';
    if (sums->stall_jobs == 0)
        return out;
    nimc_text_format(out, SIZE,
                     "Of %s job%s with port figures, the fabric was congested in %s, the NIC slowed the node in %s, "
                     "both in %s, and neither was seen in %s.",
                     COUNT(sums->jobs), sums->jobs == 1 ? "" : "s", COUNT(blamed[NIMC_BLAME_FABRIC]),
                     COUNT(blamed[NIMC_BLAME_NODE]), COUNT(blamed[NIMC_BLAME_BOTH]), COUNT(blamed[NIMC_BLAME_NEITHER]));
    if (blamed[NIMC_BLAME_UNKNOWN] > 0)
        nimc_text_append(out, SIZE, " In %s a count was missing or incomplete.", COUNT(blamed[NIMC_BLAME_UNKNOWN]));
    return out;
}

const char *nimc_network_tell_all_widths(const struct nimc_network_sums *sums, char *out)
{
    out[0] = '\0';
    if (!(sums->spare_kwh > 0))
        return out;
    nimc_text_format(
        out, SIZE,
        "Links of half the width would slow an estimated %s job%s by less than %.0f%%, and save %s kWh in those.",
        COUNT(sums->spare_jobs), PLURAL(sums->spare_jobs), 100 * (NIMC_SLOWED - 1), AMOUNT(sums->spare_kwh));
    return out;
}
