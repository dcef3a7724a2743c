#include "probe/attach.h"

#include <papi.h>

#include "base/clock.h"
#include "base/error.h"

enum {
    INSTRUCTIONS,
    CYCLES,
    MISSES,
    SWITCHES,
    EVENT_COUNT
};

static const char *const events[EVENT_COUNT] = {"PAPI_TOT_INS", "PAPI_TOT_CYC", "PAPI_L3_TCM",
                                                "perf::CONTEXT-SWITCHES:u=1:k=1"};

/* PAPI pins every set but a multiplexed one. */
static int open_set(pid_t tid, int *set)
{
    return PAPI_library_init(PAPI_VER_CURRENT) == PAPI_VER_CURRENT && PAPI_multiplex_init() == PAPI_OK &&
                   PAPI_create_eventset(set) == PAPI_OK &&
                   PAPI_assign_eventset_component(*set, PAPI_get_component_index("perf_event")) == PAPI_OK &&
                   PAPI_set_multiplex(*set) == PAPI_OK && PAPI_attach(*set, (unsigned long)tid) == PAPI_OK
               ? 0
               : -1;
}

static void count(int set, double window_ms, double rates[EVENT_COUNT])
{
    long long values[EVENT_COUNT];
    int members[EVENT_COUNT];
    int member_count = 0;

    for (int i = 0; i < EVENT_COUNT; i++)
        if (PAPI_add_named_event(set, events[i]) == PAPI_OK)
            members[member_count++] = i;
    if (member_count == 0 || PAPI_start(set) != PAPI_OK)
        return;

    int64_t started_ns = nimc_clock_ns();
    nimc_clock_sleep_until(nimc_clock_after_ms(window_ms));
    if (PAPI_stop(set, values) != PAPI_OK)
        return;
    for (int i = 0; i < member_count; i++)
        if (values[i] >= 0)
            rates[members[i]] = (double)values[i] / nimc_clock_seconds_since(started_ns);
}

void nimc_attach_count(pid_t tid, double window_ms, struct nimc_profile *profile)
{
    double rates[EVENT_COUNT] = {NAN, NAN, NAN, NAN};
    int set = PAPI_NULL;

    if (open_set(tid, &set) == 0)
        count(set, window_ms, rates);
    (void)PAPI_cleanup_eventset(set);
    (void)PAPI_destroy_eventset(&set);
    PAPI_shutdown();

    /* No cycles means that the thread slept, or that the hardware was never ours. */
    profile->instructions_per_cycle = rates[CYCLES] > 0 ? rates[INSTRUCTIONS] / rates[CYCLES] : NAN;
    profile->cache_misses_per_s = rates[CYCLES] > 0 ? rates[MISSES] : NAN;
    profile->switches_per_s = rates[SWITCHES];
}
