#include "record/ledger.h"

#include <string.h>

#include "base/text.h"
#include "estimate/analytic.h"

#define COUNTING_S 3.0    /* an action that is taken back sooner was only tried */
#define SERVED_S 1.0      /* of receive work where it was sent, which shows that it did move */
#define TELLING_SHARE 0.1 /* of the step, for a reason to speak for it */

#define ENTRIES_FOREACH(entry, ledger)                                                                                 \
    for (const struct nimc_ledger_entry *entry = (ledger)->entries; (entry) < (ledger)->entries + (ledger)->count;     \
         (entry)++)

static bool are_alike(const struct nimc_ledger_entry *one, const struct nimc_ledger_entry *other)
{
    return one->effect.action == other->effect.action && one->effect.reason == other->effect.reason &&
           one->is_void == other->is_void;
}

/* A step has fewer kinds than entries, so two are alike. */
static void make_room(struct nimc_ledger *ledger)
{
    struct nimc_ledger_entry *end = ledger->entries + ledger->count;

    for (struct nimc_ledger_entry *old = ledger->entries; old < end; old++) {
        for (struct nimc_ledger_entry *later = old + 1; later < end - 1; later++) {
            if (!are_alike(old, later))
                continue;
            later->seconds += old->seconds;
            later->ended_action = later->ended_action ? later->ended_action : old->ended_action;
            memmove(old, old + 1, (size_t)(end - old - 1) * sizeof(*old));
            ledger->count--;
            return;
        }
    }
    ledger->count--;
}

static void take_back(struct nimc_ledger *ledger, double at_s, enum nimc_reason reason)
{
    int first = ledger->count;

    while (first > 0 && ledger->entries[first - 1].effect.action != NIMC_ACTION_NONE)
        first--;
    if (at_s - ledger->entries[first].from_s < COUNTING_S || (reason == NIMC_REASON_NO_GAIN && !ledger->has_passed) ||
        (reason == NIMC_REASON_NOT_MOVED && ledger->served_s < SERVED_S))
        for (int i = first; i < ledger->count; i++)
            ledger->entries[i].is_void = true;
}

bool nimc_ledger_enter(struct nimc_ledger *ledger, double at_s, struct nimc_effect effect, const struct nimc_plan *plan)
{
    struct nimc_ledger_entry entry = {.effect = effect, .from_s = at_s};
    const struct nimc_ledger_entry *last = &ledger->entries[ledger->count > 0 ? ledger->count - 1 : 0];

    if (ledger->count == 0) {
        ledger->predicted = plan->predicted;
        ledger->core_price = plan->core_price;
        ledger->paid_cores = plan->shrunk_task >= 0;
    } else if (are_alike(last, &entry) && last->effect.rate_bytes_per_s == effect.rate_bytes_per_s) {
        return false;
    } else if (last->effect.action != NIMC_ACTION_NONE && effect.action == NIMC_ACTION_NONE &&
               nimc_reason_takes_back(effect.reason)) {
        entry.ended_action = last->effect.action;
        take_back(ledger, at_s, effect.reason);
    }
    entry.predicted_after = effect.action == plan->action       ? plan->predicted_after
                            : effect.action == NIMC_ACTION_NONE ? plan->predicted
                                                                : NAN;
    if (ledger->count == NIMC_LEDGER_ENTRIES)
        make_room(ledger);
    ledger->entries[ledger->count++] = entry;
    return true;
}

bool nimc_ledger_add_to_profile(struct nimc_profile *profile, const struct nimc_observation *seen,
                                struct nimc_loss loss)
{
    const bool has_traffic = nimc_observation_has_traffic(seen);

    if (has_traffic && seen->meter == NIMC_METER_NONE)
        return false;
    profile->watched_s += seen->seconds;
    if (!has_traffic)
        return false;
    profile->struck_s += seen->seconds;
    profile->lost_s += loss.unaided * seen->seconds;
    profile->work_s += nimc_observation_total_load(seen) * seen->seconds;
    profile->peak_lost_share = fmax(profile->peak_lost_share, loss.unaided);
    return true;
}

/* A device's counters are the whole node's, and a throttle hides what the step would send. */
static void learn(struct nimc_ledger *ledger, const struct nimc_observation *seen, const struct nimc_policy *policy,
                  struct nimc_loss loss, int64_t second)
{
    const struct nimc_plan *plan = &policy->plan;
    struct nimc_profile *profile = &ledger->profile;
    const bool has_traffic = nimc_observation_has_traffic(seen);
    double rx_bytes_per_s = 0, tx_bytes_per_s = 0;

    for (int i = 0; i < seen->device_count; i++) {
        const struct nimc_traffic *rates = &seen->devices[i].rates;

        rx_bytes_per_s = fmax(rx_bytes_per_s, seen->devices[i].has_traffic ? rates->rx_bytes_per_s : 0);
        tx_bytes_per_s = fmax(tx_bytes_per_s, rates->tx_bytes_per_s);
    }
    if (plan->action == NIMC_ACTION_THROTTLE) {
        ledger->throttled_s += seen->seconds;
        ledger->has_sent |= has_traffic || tx_bytes_per_s > fmin(ledger->floor_bytes_per_s, plan->rate_bytes_per_s / 2);
        return;
    }
    profile->burst_rx_bytes_per_s = fmax(profile->burst_rx_bytes_per_s, rx_bytes_per_s);
    if (tx_bytes_per_s >= ledger->floor_bytes_per_s)
        profile->burst_tx_bytes_per_s = fmax(profile->burst_tx_bytes_per_s, tx_bytes_per_s);
    if (!nimc_ledger_add_to_profile(profile, seen, loss))
        return;
    if (!isnan(policy->spread_left_share)) {
        profile->checked_s += loss.unaided * seen->seconds;
        profile->left_s += policy->spread_left_share * loss.unaided * seen->seconds;
    }
    if (second)
        nimc_profile_note_second(profile, second);
}

void nimc_ledger_add(struct nimc_ledger *ledger, const struct nimc_observation *seen, const struct nimc_policy *policy,
                     int64_t second)
{
    const struct nimc_plan *plan = &policy->plan;
    struct nimc_ledger_entry *entry = &ledger->entries[ledger->count - 1];
    const bool works = !hwloc_bitmap_iszero(seen->own_cpus);

    entry->seconds += seen->seconds;
    ledger->latest = nimc_loss_of(policy, seen);
    nimc_losses_add(&ledger->losses, policy, seen, ledger->latest, entry->effect);
    ledger->meter = seen->meter > ledger->meter ? seen->meter : ledger->meter;
    for (int i = 0; i < seen->device_count; i++) {
        struct nimc_ledger_device *device = &ledger->devices[i];

        device->rx_bytes += fmax(seen->devices[i].rx_bytes, 0);
        device->tx_bytes += fmax(seen->devices[i].tx_bytes, 0);
        device->has_counters |= !isnan(seen->devices[i].rates.rx_bytes_per_s) || seen->devices[i].rx_bytes > 0;
        device->had_traffic |= seen->devices[i].has_traffic;
    }
    if (entry->effect.action == NIMC_ACTION_NONE)
        ledger->served_s = 0;
    ledger->has_passed =
        entry->effect.action != NIMC_ACTION_NONE && (ledger->has_passed || policy->state != NIMC_STATE_CHECKING);
    for (size_t i = 0; i < seen->load_count; i++) {
        const struct nimc_load *load = &seen->loads[i];

        ledger->devices[seen->queues.items[load->queue].device].work_s += load->share * seen->seconds;
        if (hwloc_bitmap_isset(plan->reserved_cpus, (unsigned)load->cpu) ||
            (plan->action == NIMC_ACTION_SPREAD &&
             hwloc_bitmap_isset(seen->queues.items[load->queue].moved_cpus, (unsigned)load->cpu)))
            ledger->served_s += load->share * seen->seconds;
    }
    if (seen->has_threads)
        ledger->working_scans = works ? ledger->working_scans + 1 : 0;
    ledger->has_worked |= ledger->working_scans >= NIMC_SCANS_TO_BELIEVE;
    if (works && ledger->step->owns_node)
        learn(ledger, seen, policy, ledger->latest, second);
}

static bool is_telling(const struct nimc_ledger *ledger, const struct nimc_ledger_entry *entry, double seconds)
{
    double alike_s = 0;

    ENTRIES_FOREACH(other, ledger)
        alike_s += are_alike(entry, other) ? other->seconds : 0;
    return alike_s >= TELLING_SHARE * seconds;
}

static double held_s(const struct nimc_ledger *ledger, enum nimc_action action)
{
    double seconds = 0;

    ENTRIES_FOREACH(entry, ledger)
        seconds += entry->effect.action == action && !entry->is_void ? entry->seconds : 0;
    return seconds;
}

/* Of a reservation and spreading, that which held longer. */
static bool is_stronger(const struct nimc_ledger *ledger, enum nimc_action one, enum nimc_action other)
{
    return one >= NIMC_ACTION_RESERVE && other >= NIMC_ACTION_RESERVE ? held_s(ledger, one) > held_s(ledger, other)
                                                                      : one > other;
}

/* The strongest action that counts, with its most telling reason. */
static const struct nimc_ledger_entry *find_strongest(const struct nimc_ledger *ledger, double seconds)
{
    const struct nimc_ledger_entry *best = NULL;

    ENTRIES_FOREACH(entry, ledger) {
        const struct nimc_effect *effect = &entry->effect;

        if (entry->is_void || (effect->action == NIMC_ACTION_NONE && !entry->ended_action &&
                               effect->reason != NIMC_REASON_FAILED && !is_telling(ledger, entry, seconds)))
            continue;
        if (!best || is_stronger(ledger, effect->action, best->effect.action) ||
            (effect->action == best->effect.action && effect->reason > best->effect.reason))
            best = entry;
    }
    return best ? best : &ledger->entries[ledger->count - 1];
}

static void sum_up_decision(const struct nimc_ledger *ledger, double seconds, struct nimc_outcome *outcome)
{
    const struct nimc_ledger_entry *best = find_strongest(ledger, seconds);
    enum nimc_reason standing = best->effect.reason; /* once the action is taken up again */

    outcome->action = best->effect.action;
    outcome->reason = best->effect.reason;
    outcome->predicted = ledger->predicted;
    outcome->predicted_after = best->predicted_after;
    outcome->paid_cores = ledger->paid_cores;
    outcome->rate_bytes_per_s = outcome->held_s = NAN;
    ENTRIES_FOREACH(entry, ledger) {
        const bool counts = !entry->is_void && entry->effect.action != NIMC_ACTION_NONE;

        if (counts && entry->effect.action == outcome->action) {
            outcome->held_s = ledger->has_ended ? fmax(outcome->held_s, 0) + entry->seconds : NAN;
            outcome->reason = standing;
        } else if (entry->ended_action && entry->ended_action == outcome->action) {
            outcome->reason = entry->effect.reason;
            standing = is_telling(ledger, entry, seconds) ? entry->effect.reason : standing;
        }
        if (counts && entry->effect.rate_bytes_per_s > 0)
            outcome->rate_bytes_per_s = fmin(outcome->rate_bytes_per_s, entry->effect.rate_bytes_per_s);
    }
    if (ledger->was_overridden && (outcome->action >= NIMC_ACTION_RESERVE || outcome->reason == NIMC_REASON_NOT_MOVED))
        outcome->reason = NIMC_REASON_OVERRIDDEN;
}

/* An adapter's counters have its IPoIB interface's traffic too. */
static void sum_up_devices(const struct nimc_ledger *ledger, struct nimc_outcome *outcome)
{
    const int along = nimc_nic_count_along(ledger->nic);
    const struct nimc_nic *nic;
    bool has_adapter = false;
    int busiest = 0;

    for (int i = 0; (nic = nimc_nic_at(ledger->nic, i)); i++)
        has_adapter |= nic->is_verbs && !nic->netdev[0] && (i < along || ledger->devices[i].had_traffic);
    for (int i = 0; (nic = nimc_nic_at(ledger->nic, i)); i++) {
        const struct nimc_ledger_device *device = &ledger->devices[i], *best = &ledger->devices[busiest];

        if (device->had_traffic &&
            (device->work_s != best->work_s ? device->work_s > best->work_s : device->rx_bytes > best->rx_bytes))
            busiest = i;
        if (device->has_counters && (i < along || device->had_traffic) &&
            !(has_adapter && strcmp(nic->row.text[NIMC_DRIVER_NAME], "ipoib") == 0)) {
            outcome->rx_bytes = fmax(outcome->rx_bytes, 0) + device->rx_bytes;
            outcome->tx_bytes = fmax(outcome->tx_bytes, 0) + device->tx_bytes;
        }
    }
    nimc_text_copy(outcome->device, sizeof(outcome->device), nimc_nic_at(ledger->nic, busiest)->name);
}

void nimc_ledger_sum_up(const struct nimc_ledger *ledger, struct nimc_outcome *outcome)
{
    struct nimc_profile *profile = &outcome->profile;
    double seconds = 0;

    ENTRIES_FOREACH(entry, ledger)
        seconds += entry->seconds;
    sum_up_decision(ledger, seconds, outcome);
    outcome->is_shell &= !ledger->has_worked;
    outcome->is_open = !ledger->has_ended;
    if (!ledger->has_ended)
        return;

    outcome->seconds = seconds;
    outcome->meter = ledger->meter;
    outcome->observed = nimc_losses_slowdown(&ledger->losses);
    outcome->account = nimc_losses_sum_up(&ledger->losses, ledger->paid_cores ? ledger->core_price : 1);
    for (enum nimc_action action = NIMC_ACTION_NONE + 1; action < NIMC_ACTION_COUNT; action++)
        outcome->account.action_s[action] = held_s(ledger, action);
    sum_up_devices(ledger, outcome);
    *profile = ledger->profile;
    /* A throttle that met no traffic hid nothing, and the history must learn that it is not needed. */
    profile->watched_s += ledger->has_sent ? 0 : ledger->throttled_s;
    if (profile->watched_s >= NIMC_PROFILE_LEAST_S)
        profile->unaided = nimc_analytic_from_lost_time(profile->lost_s / profile->watched_s, NAN);
    /* Traffic that was worth a core for a while need not be for the whole run. */
    if ((outcome->reason == NIMC_REASON_TOO_LATE || outcome->reason == NIMC_REASON_UNPROVEN ||
         outcome->reason == NIMC_REASON_NO_CONSENT) &&
        profile->unaided * (1 - ledger->step->threshold) <= ledger->core_price)
        outcome->reason = NIMC_REASON_TOO_COSTLY;
}
