#include "policy/alternation.h"

#include "estimate/quantile.h"
#include "policy/balance.h"

/* Spreading is the one to prove itself. */
#define LEAD_FOR 6
#define LEAD_AGAINST 4
#define CLAIMED_QUANTILE 0.25     /* the windows that have passed the check are the lucky ones */
#define MOST_UNTELLING_WINDOWS 30 /* in which a program starts up or reads its input */
#define LEAST_SHARE 0.01
#define MOST_LOAD 0.9          /* a full CPU still gives a task its turns */
#define SURELY_WORSE_SHARE 0.9 /* of a paced sender's rate */

#define ADDED_WORK_FACTOR 1.15
#define MOST_STARVED_WINDOWS 6 /* in a row; a backlog from a window at home drains sooner */

static bool is_decided(int lead)
{
    return lead >= LEAD_FOR || lead <= -LEAD_AGAINST;
}

static void vote(int *lead, bool is_for, bool is_sure)
{
    if (!is_decided(*lead))
        *lead += (is_for ? 1 : -1) * (1 + is_sure);
}

double nimc_room_under(double load)
{
    return 1 - fmin(load, MOST_LOAD);
}

static void judge_traffic(struct nimc_alternation *alternation, struct nimc_window moved, struct nimc_window home,
                          double least_rate_share)
{
    /* A sender that waits for no answer keeps its rate, so one window shows that no packets are lost. */
    if (least_rate_share == 0 || !nimc_throughput_is_worse(moved.throughput, home.throughput, least_rate_share)) {
        vote(&alternation->traffic_lead, true, !moved.is_paced);
        return;
    }
    /* A window is in two pairs. Only one of them may count twice, or one odd window would decide. */
    vote(&alternation->traffic_lead, false,
         moved.is_paced && alternation->last.is_at_home &&
             nimc_throughput_is_worse(moved.throughput, home.throughput, SURELY_WORSE_SHARE));
}

/* Returns whether the windows show progress. */
static bool judge_gain(struct nimc_alternation *alternation, struct nimc_window moved, struct nimc_window home,
                       double least_gain)
{
    const double moved_share = moved.computing_shares[NIMC_SAMPLED_HOME];
    const double home_share = fmax(home.computing_shares[NIMC_SAMPLED_HOME], LEAST_SHARE);

    if (!(moved_share + home.computing_shares[NIMC_SAMPLED_HOME] >= 2 * NIMC_TELLING_SHARE))
        return false;
    /* In no phase of a program can a thread compute for longer than the work leaves it. */
    vote(&alternation->gain_lead, moved_share > home_share * (1 + least_gain),
         moved_share > fmax(home_share, nimc_room_under(home.worst_load)) * (1 + least_gain));
    alternation->speedups[alternation->pair_count] = moved_share / home_share;
    alternation->quiet_shares[alternation->pair_count] = home_share / nimc_room_under(home.worst_load);
    alternation->summed_shares += moved_share + home_share;
    alternation->moved_loads[alternation->pair_count] = moved.total_load;
    alternation->home_loads[alternation->pair_count++] = home.worst_load;
    return true;
}

static bool awaits_progress(const struct nimc_alternation *alternation)
{
    return is_decided(alternation->traffic_lead) &&
           alternation->last.computing_shares[NIMC_SAMPLED_HOME] <
               2 * NIMC_TELLING_SHARE * nimc_room_under(alternation->last.worst_load);
}

/* Traffic that a full core has held back may fill each core that it is given. */
static bool starves_job(const struct nimc_alternation *alternation, struct nimc_window window)
{
    return !window.is_at_home && window.worst_load >= NIMC_HIGHEST_LOAD && alternation->home_total_load > 0 &&
           window.total_load > ADDED_WORK_FACTOR * alternation->home_total_load;
}

enum nimc_alternation_result nimc_alternation_add(struct nimc_alternation *alternation, struct nimc_window window,
                                                  double least_rate_share, double least_gain)
{
    const struct nimc_window moved = window.is_at_home ? alternation->last : window;
    const struct nimc_window home = window.is_at_home ? window : alternation->last;
    const bool is_starved = starves_job(alternation, window);
    const bool is_pair = alternation->has_last && alternation->last.is_at_home != window.is_at_home;

    alternation->home_total_load = window.is_at_home ? window.total_load : alternation->home_total_load;
    alternation->starved_windows = is_starved ? alternation->starved_windows + 1 : 0;
    if (alternation->starved_windows == MOST_STARVED_WINDOWS)
        return NIMC_ALTERNATION_STARVES_JOB;
    if (is_pair)
        judge_traffic(alternation, moved, home, least_rate_share);
    if (!is_pair || is_starved || !judge_gain(alternation, moved, home, least_gain))
        alternation->untelling_windows++;
    /* A window that ends a wait was picked for its progress, and would win against any other. */
    alternation->has_last = window.is_at_home || alternation->last.is_at_home || !awaits_progress(alternation);
    alternation->last = window;

    const bool is_over =
        alternation->pair_count == NIMC_ALTERNATION_PAIRS || alternation->untelling_windows == MOST_UNTELLING_WINDOWS;
    if (alternation->traffic_lead <= (is_over ? -1 : -LEAD_AGAINST))
        return NIMC_ALTERNATION_COSTS_TRAFFIC;
    if (!is_over && !(is_decided(alternation->traffic_lead) && is_decided(alternation->gain_lead)))
        return NIMC_ALTERNATION_OPEN;
    return alternation->gain_lead >= LEAD_FOR ? NIMC_ALTERNATION_GAINS : NIMC_ALTERNATION_NO_GAIN;
}

bool nimc_alternation_denies_gain(const struct nimc_alternation *alternation)
{
    return alternation->gain_lead <= -LEAD_AGAINST;
}

void nimc_alternation_forget_progress(struct nimc_alternation *alternation)
{
    *alternation = (struct nimc_alternation){
        .has_last = alternation->has_last, .last = alternation->last, .traffic_lead = alternation->traffic_lead};
    alternation->last.computing_shares[NIMC_SAMPLED_HOME] = NAN;
}

bool nimc_alternation_may_go_home(const struct nimc_alternation *alternation)
{
    return alternation->starved_windows == 0 && !awaits_progress(alternation);
}

static double median(const struct nimc_alternation *alternation, double *values)
{
    return alternation->pair_count >= LEAD_FOR / 2 ? nimc_quantile(values, alternation->pair_count, 0.5) : NAN;
}

static struct nimc_gain gain_of(double speedup, double home_load)
{
    const double load = fmin(home_load, MOST_LOAD);

    return home_load > 0 ? (struct nimc_gain){speedup, fmax(1 - speedup * (1 - load), 0) / load}
                         : (struct nimc_gain){NAN, NAN};
}

struct nimc_gain nimc_alternation_gain(struct nimc_alternation *alternation)
{
    return gain_of(nimc_quantile(alternation->speedups, alternation->pair_count, CLAIMED_QUANTILE),
                   median(alternation, alternation->home_loads));
}

struct nimc_gain nimc_alternation_gain_in(struct nimc_alternation *alternation, double computing_share,
                                          double total_load)
{
    const double checked_load = median(alternation, alternation->home_loads);
    const double load = checked_load * total_load / median(alternation, alternation->moved_loads);
    /* A program whose steps last about a window can fall in with the windows, and do its waiting in those at home. That
     * leaves the sum of a pair as it is, so the part of it that the moved work does not reach now was due to home. */
    const double due_to_home = alternation->summed_shares / (double)alternation->pair_count - computing_share;
    const double quiet_share =
        fmax(median(alternation, alternation->quiet_shares), fmin(due_to_home / nimc_room_under(checked_load), 1));

    return gain_of(computing_share / (quiet_share * nimc_room_under(load)), load);
}
