#include "policy/imbalance.h"

#include "policy/balance.h"

#define NEW_WEIGHT 0.5  /* of a window, in the computing shares */
#define NOISE_LOAD 0.02 /* a load of this size says nothing of how the others have changed */
#define EVEN_WITHIN 0.1 /* two busy shares that differ by less are alike */
#define LONGEST_HOME_S 6.0

/* Spread work is never quite even between two barriers, so it costs more than its mean. */
#define UNEVEN_FACTOR 1.25

/* Each move home counts as so many windows there, so that going to and fro ends too. */
#define GOING_HOME_WINDOWS 5
#define STAY_FACTOR 3 /* by which a stay multiplies the recent time at home before the next try */

/* Only one place is measured at a time. The other's loads are scaled as the home CPU's load has changed, since the
 * traffic and that core's speed change both alike. */
static void note_loads(struct nimc_imbalance *imbalance, const struct nimc_window *window)
{
    double *here = window->is_at_home ? imbalance->home_loads : imbalance->spread_loads;
    double *there = window->is_at_home ? imbalance->spread_loads : imbalance->home_loads;
    const double factor = window->is_at_home ? 1 : UNEVEN_FACTOR;
    const double change =
        imbalance->has_last && imbalance->was_at_home == window->is_at_home
            ? (window->loads[NIMC_SAMPLED_HOME] * factor + NOISE_LOAD) / (here[NIMC_SAMPLED_HOME] + NOISE_LOAD)
            : 1;

    for (int i = 0; i < NIMC_SAMPLED_COUNT; i++) {
        here[i] = window->loads[i] * factor;
        there[i] *= change;
    }
    imbalance->has_last = true;
    imbalance->was_at_home = window->is_at_home;
}

/* The part of the time that those loads leave a thread in which it computes, at the job's present speed. */
static double busy_share(const struct nimc_imbalance *imbalance, const double *loads, enum nimc_sampled thread)
{
    return imbalance->computing_shares[thread] / nimc_room_under(loads[thread]);
}

/* The thread with the highest busy share sets the job's pace. */
static bool favours_home(const struct nimc_imbalance *imbalance, double least_gain)
{
    const double home = busy_share(imbalance, imbalance->home_loads, NIMC_SAMPLED_HOME);
    const double peer = busy_share(imbalance, imbalance->home_loads, NIMC_SAMPLED_PEER), slowest = fmax(home, peer);
    const double loaded_peer = busy_share(imbalance, imbalance->spread_loads, NIMC_SAMPLED_PEER);

    if (!imbalance->favours_home)
        return imbalance->computing_shares[NIMC_SAMPLED_PEER] > 2 * NIMC_TELLING_SHARE && loaded_peer > slowest;
    /* If neither waits, the barriers may be far apart, and then the shares say nothing of the threads' work. Only a try
     * can tell, and each one that fails puts the next off for longer. */
    return (fabs(home - peer) > EVEN_WITHIN * slowest || imbalance->home_s < imbalance->try_at_home_s) &&
           loaded_peer * (1 + least_gain) > slowest;
}

static void forget_shares(struct nimc_imbalance *imbalance)
{
    imbalance->computing_shares[NIMC_SAMPLED_HOME] = imbalance->computing_shares[NIMC_SAMPLED_PEER] = 0;
}

void nimc_imbalance_add(struct nimc_imbalance *imbalance, const struct nimc_window *window, double least_gain)
{
    const bool did_favour_home = imbalance->favours_home;

    /* Work that nearly fills a core although it is spread may be a backlog, which says nothing of the time after it. */
    if (!window->is_at_home && window->worst_load >= NIMC_HIGHEST_LOAD) {
        imbalance->has_last = false;
        return;
    }
    note_loads(imbalance, window);
    if (window->is_at_home && !did_favour_home)
        return;
    for (int i = 0; i < NIMC_SAMPLED_COUNT; i++) {
        double *share = &imbalance->computing_shares[i];

        *share += (window->computing_shares[i] - *share) * NEW_WEIGHT;
    }
    if (isnan(imbalance->computing_shares[NIMC_SAMPLED_HOME] + imbalance->computing_shares[NIMC_SAMPLED_PEER]))
        forget_shares(imbalance);
    imbalance->favours_home = favours_home(imbalance, least_gain);
    /* The shares at home would make a thread that waits for nobody look like one with time to spare. */
    if (did_favour_home && !imbalance->favours_home)
        forget_shares(imbalance);
    if (imbalance->favours_home && !did_favour_home)
        imbalance->try_at_home_s = STAY_FACTOR * imbalance->home_s;
    if (imbalance->favours_home)
        imbalance->home_s += window->seconds * (did_favour_home ? 1 : GOING_HOME_WINDOWS);
    else if (!window->is_at_home)
        imbalance->home_s = fmax(imbalance->home_s - window->seconds, 0);
}

bool nimc_imbalance_lasts(const struct nimc_imbalance *imbalance)
{
    return imbalance->home_s > LONGEST_HOME_S;
}
