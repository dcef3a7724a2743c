#include "tools/calibrate/run.h"

#include "base/clock.h"
#include "estimate/quantile.h"
#include "node/topology.h"
#include "node/traffic.h"
#include "tools/load/team.h"

#define FIRST_RATE_BYTES_PER_S 10e6
#define LAST_RATE_BYTES_PER_S 1e12
#define TELLING_SHARE 0.3 /* of the core: enough to tell what would fill it */
#define FOLLOWS_SHARE 0.7 /* of the ordered rate: with less, the sender or the link is the limit */
#define RAMP_PROBES 3
#define NEARLY_FULL_LOAD 0.9
#define DRAIN_MS 30
#define STEADY_DRIFT_SHARE 0.12
#define TRIES 3

/* A machine's speed drifts within tenths of a second, so quiet and loaded stretches are short, and many. */
#define KERNEL_ROUNDS 5
#define QUIET_MS 15
#define LOADED_MS 30
#define LEAST_BARRIERS 4 /* in a stretch */

/* One of the two things that a run compares. */
struct side {
    int threads;
    double rate_bytes_per_s, ms;
    double drain_ms; /* for which a full queue keeps the driver busy afterwards */
    double work_per_s[KERNEL_ROUNDS + 1], received_bytes_per_s;
    double work[NIMC_WORK_FEATURE_COUNT][KERNEL_ROUNDS + 1];
    int count;
};

static int find_full_rate(struct nimc_bench *bench, int kind, struct nimc_error *err)
{
    double rate = FIRST_RATE_BYTES_PER_S;

    while (rate < LAST_RATE_BYTES_PER_S) {
        double shares[RAMP_PROBES], arriving[RAMP_PROBES];

        if (nimc_testbed_send(bench->bed, rate, nimc_traffic_kinds[kind], err) < 0)
            return -1;
        for (int i = 0; i < RAMP_PROBES; i++) {
            struct nimc_reading reading;

            if (nimc_testbed_probe(bench->bed, bench->bed->config->probe_window_ms, &reading, err) < 0)
                return -1;
            shares[i] = fmax(reading.features.values[NIMC_FEATURE_INTERRUPTED_SHARE], 0);
            arriving[i] = fmax(reading.features.values[NIMC_FEATURE_RX_BYTES], 0);
            bench->hot_cpu = reading.cpu;
        }

        double share = nimc_quantile(shares, RAMP_PROBES, 0.5), arrived = nimc_quantile(arriving, RAMP_PROBES, 1);
        if (arrived < FIRST_RATE_BYTES_PER_S / 10 && bench->bed->rma)
            return nimc_fail(err, "the sender's puts do not arrive on %s; does MPI use another device?",
                             bench->bed->nic.name);
        if (arrived < FIRST_RATE_BYTES_PER_S / 10 && bench->bed->nic.is_verbs)
            return nimc_fail(err, "the sender's RDMA writes do not arrive on %s", bench->bed->nic.name);
        if (arrived < FIRST_RATE_BYTES_PER_S / 10)
            return nimc_fail(err,
                             "the sender's traffic does not arrive on %s; is port %d filtered, or routed elsewhere?",
                             bench->bed->nic.name, bench->bed->port);
        bench->full_bytes_per_s[kind] = share > TELLING_SHARE ? fmin(rate, arrived) / share : arrived;
        if (share > TELLING_SHARE || arrived < FOLLOWS_SHARE * rate)
            break;
        rate *= 2;
    }
    return 0;
}

int nimc_bench_find_full_rates(struct nimc_bench *bench, struct nimc_error *err)
{
    for (int kind = 0; kind < NIMC_TRAFFIC_KIND_COUNT && !*bench->stop; kind++)
        if (find_full_rate(bench, kind, err) < 0)
            return -1;
    return nimc_testbed_send(bench->bed, 0, (struct nimc_traffic_kind){0}, err);
}

static int time_side(struct nimc_bench *bench, struct nimc_workload *workload, struct nimc_traffic_kind kind,
                     struct side *side, struct nimc_error *err)
{
    if (side->rate_bytes_per_s > 0 && nimc_testbed_send(bench->bed, side->rate_bytes_per_s, kind, err) < 0)
        return -1;

    (void)nimc_testbed_sample_work(bench->bed, side->threads);

    struct nimc_traffic_sample before = nimc_traffic_sample(NIMC_LIVE_ROOT, &bench->bed->nic);
    if (nimc_workload_time(workload, bench->bed, side->threads, side->ms, bench->deadline_ns, bench->stop,
                           &side->work_per_s[side->count++], err) < 0)
        return -1;
    struct nimc_traffic_sample after = nimc_traffic_sample(NIMC_LIVE_ROOT, &bench->bed->nic);
    const struct nimc_work_features work = nimc_testbed_sample_work(bench->bed, side->threads);
    for (int i = 0; i < NIMC_WORK_FEATURE_COUNT; i++)
        side->work[i][side->count - 1] = work.values[i];
    side->received_bytes_per_s += nimc_traffic_between(&before, &after).rx_bytes_per_s;
    return 0;
}

/* Time `loaded`, and then `spread` unless that is NULL, between quiet stretches. Returns 1 if nothing can spread. */
static int interleave(struct nimc_bench *bench, struct nimc_workload *workload, struct nimc_traffic_kind kind,
                      struct side *quiet, struct side *loaded, struct side *spread, struct nimc_error *err)
{
    for (int round = 0; round <= (workload->command ? 1 : KERNEL_ROUNDS); round++) {
        if (round > 0 && time_side(bench, workload, kind, loaded, err) < 0)
            return -1;
        if (round > 0 && spread) {
            int status = nimc_testbed_spread(bench->bed, spread->threads, err);

            if (status == 0)
                status = time_side(bench, workload, kind, spread, err);
            if (nimc_testbed_spread(bench->bed, 0, status < 0 ? NULL : err) < 0)
                return -1;
            if (status != 0)
                return status;
        }
        if (nimc_testbed_send(bench->bed, 0, (struct nimc_traffic_kind){0}, err) < 0)
            return -1;
        nimc_clock_sleep_until(nimc_clock_after_ms(loaded->drain_ms));
        if (time_side(bench, workload, kind, quiet, err) < 0)
            return -1;
        if (round == 0)
            bench->bed->busiest_queue = -1;
    }
    return 0;
}

/* The range of the middle half, as a share of the median. */
static double spread_share(double *values, size_t count)
{
    return (nimc_quantile(values, count, 0.75) - nimc_quantile(values, count, 0.25)) /
           nimc_quantile(values, count, 0.5);
}

static double median_of_known(double *values, size_t count)
{
    size_t known = 0;

    for (size_t i = 0; i < count; i++)
        if (!isnan(values[i]))
            values[known++] = values[i];
    return 2 * known > count ? nimc_quantile(values, known, 0.5) : NAN;
}

static void describe(const struct nimc_workload *workload, struct side *quiet, struct side *loaded, float *fields)
{
    const size_t rounds = (size_t)loaded->count;
    double slowdowns[KERNEL_ROUNDS];

    for (size_t i = 0; i < rounds; i++)
        slowdowns[i] = (quiet->work_per_s[i] + quiet->work_per_s[i + 1]) / 2 / loaded->work_per_s[i];

    const double quiet_per_s = nimc_quantile(quiet->work_per_s, rounds + 1, 0.5);
    fields[NIMC_RUN_SLOWDOWN] = (float)nimc_quantile(slowdowns, rounds, 0.5);
    fields[NIMC_RUN_DRIFT_SHARE] =
        (float)(rounds > 1 ? spread_share(slowdowns, rounds) : 2 * spread_share(quiet->work_per_s, 2));
    fields[NIMC_RUN_THREADS] = (float)loaded->threads;
    fields[NIMC_RUN_PAID_CORES] = (float)(quiet->threads - loaded->threads);
    fields[NIMC_RUN_RECEIVED_RATE] = (float)(loaded->received_bytes_per_s / loaded->count);
    for (int i = 0; i < NIMC_WORK_FEATURE_COUNT; i++)
        fields[NIMC_RUN_WORK + i] = (float)median_of_known(loaded->work[i], rounds);
    if (workload->kernels)
        fields[NIMC_RUN_QUIET_MEMORY_RATE] = (float)(quiet_per_s * workload->kernels[0].bytes_per_pass);
}

static int price_a_core(struct nimc_bench *bench, struct nimc_workload *workload, struct nimc_row *row,
                        struct nimc_error *err)
{
    struct side all = {.threads = bench->bed->core_count, .ms = LOADED_MS};
    struct side fewer = {.threads = bench->bed->core_count - 1, .ms = LOADED_MS};

    row->action = NIMC_ACTION_RESERVE;
    if (interleave(bench, workload, (struct nimc_traffic_kind){0}, &all, &fewer, NULL, err) < 0)
        return -1;
    describe(workload, &all, &fewer, row->fields);
    return 0;
}

/* Returns the workload's time between barriers. */
static double space_barriers(struct nimc_workload *workload, double passes_per_s, double least_us)
{
    const int passes = (int)fmax(ceil(least_us * passes_per_s / 1e6), 1);

    for (int i = 0; i < workload->kernel_count; i++)
        workload->kernels[i].extra_passes = passes - 1;
    return passes * 1e6 / passes_per_s;
}

/* With only two or three cores and no peer, the workload shares them with the sender or the sink. Returns 1 if nothing
 * can spread. */
static int run_spread(struct nimc_bench *bench, struct nimc_workload *workload, const struct nimc_scenario *scenario,
                      double rate_bytes_per_s, struct nimc_row *row, struct nimc_error *err)
{
    const struct nimc_traffic_kind kind = nimc_traffic_kinds[scenario->kind];
    struct side first = {.threads = bench->bed->threads > 1 ? bench->bed->threads : 2, .ms = QUIET_MS};

    if (bench->bed->reserved_threads == 0) /* the work cannot be moved */
        return 1;
    if (nimc_testbed_send(bench->bed, 0, (struct nimc_traffic_kind){0}, err) < 0 ||
        time_side(bench, workload, kind, &first, err) < 0)
        return -1;

    const double barrier_us = space_barriers(workload, first.work_per_s[0] / first.threads, scenario->barrier_us);
    struct side quiet = {.threads = first.threads, .ms = fmax(QUIET_MS, barrier_us / 1e3)};
    struct side home = {.threads = first.threads,
                        .rate_bytes_per_s = rate_bytes_per_s,
                        .ms = fmax(LOADED_MS, LEAST_BARRIERS * barrier_us / 1e3)};
    struct side spread = home;
    const int status = interleave(bench, workload, kind, &quiet, &home, &spread, err);

    (void)space_barriers(workload, 1, 0);
    if (status != 0)
        return status;
    /* describe() sorts the quiet times. */
    struct side same_quiet = quiet;
    describe(workload, &same_quiet, &home, row->fields);
    row->fields[NIMC_RUN_HOME_SLOWDOWN] = row->fields[NIMC_RUN_SLOWDOWN];
    describe(workload, &quiet, &spread, row->fields);
    row->fields[NIMC_RUN_BARRIER_US] = (float)barrier_us;
    row->action = NIMC_ACTION_SPREAD;
    return 0;
}

static int run_with_traffic(struct nimc_bench *bench, struct nimc_workload *workload,
                            const struct nimc_scenario *scenario, struct nimc_row *row, struct nimc_error *err)
{
    struct nimc_testbed *bed = bench->bed;
    const struct nimc_traffic_kind kind = nimc_traffic_kinds[scenario->kind];
    const double offered = scenario->load * bench->full_bytes_per_s[scenario->kind];
    const bool reserves = scenario->action == NIMC_ACTION_RESERVE && bed->reserved_threads > 0;
    const int threads = reserves ? bed->reserved_threads : bed->threads;
    /* Sharing a CPU goes by time slices, of which a run must span many. */
    const double stretch = scenario->bystander_share > 0 ? 3 : scenario->load > NEARLY_FULL_LOAD ? 2 : 1;
    struct side quiet = {.threads = threads, .ms = QUIET_MS * stretch};
    struct side loaded = {.threads = threads, .ms = LOADED_MS * stretch, .rate_bytes_per_s = offered};
    struct nimc_reading reading;

    loaded.drain_ms = scenario->load > NEARLY_FULL_LOAD ? DRAIN_MS : 0;
    if (nimc_testbed_send(bed, offered, kind, err) < 0 ||
        nimc_testbed_probe(bed, bed->config->probe_window_ms, &reading, err) < 0)
        return -1;
    for (int i = 0; i < NIMC_FEATURE_COUNT; i++)
        row->features[i] = (float)reading.features.values[i];
    row->fields[NIMC_RUN_WINDOW_MS] = (float)bed->config->probe_window_ms;
    row->fields[NIMC_RUN_BYSTANDER_SHARE] = (float)scenario->bystander_share;
    row->fields[NIMC_RUN_SEGMENT_BYTES] = (float)nimc_testbed_message_bytes(bed, kind.segment_bytes);
    row->fields[NIMC_RUN_STREAMS] = bed->tcp.is_open && kind.streams ? (float)kind.streams : NAN;
    row->fields[NIMC_RUN_OFFERED_RATE] = isinf(offered) ? NAN : (float)offered;

    const int spread =
        scenario->action == NIMC_ACTION_SPREAD ? run_spread(bench, workload, scenario, offered, row, err) : 1;
    if (spread <= 0)
        return spread;

    /* A throttle acts at the sender, so the receiver cannot tell it from a slower sender. */
    const double arriving = reading.features.values[NIMC_FEATURE_RX_BYTES];
    if (scenario->action == NIMC_ACTION_THROTTLE && arriving > 0) {
        row->action = NIMC_ACTION_THROTTLE;
        loaded.rate_bytes_per_s = ceil(scenario->kept_share * arriving);
        row->fields[NIMC_RUN_THROTTLE_RATE] = (float)loaded.rate_bytes_per_s;
    } else if (reserves) {
        row->action = NIMC_ACTION_RESERVE;
        if (nimc_testbed_reserve(bed, true, err) < 0)
            return -1;
    }

    int status = interleave(bench, workload, kind, &quiet, &loaded, NULL, err);
    if (reserves && nimc_testbed_reserve(bed, false, status < 0 ? NULL : err) < 0)
        status = -1;
    if (status == 0)
        describe(workload, &quiet, &loaded, row->fields);
    return status;
}

int nimc_bench_run(struct nimc_bench *bench, struct nimc_workload *workload, const struct nimc_scenario *scenario,
                   struct nimc_row *row, struct nimc_error *err)
{
    const bool prices_a_core = scenario->prices_a_core && bench->bed->core_count > 1;
    const struct nimc_row blank = *row;
    struct nimc_bystander bystander = {0};
    int status = prices_a_core ? 0 : nimc_bystander_start(&bystander, bench->hot_cpu, scenario->bystander_share, err);

    for (int try = 0; status == 0 && try < TRIES && !*bench->stop; try++) {
        struct nimc_row tried = blank;

        status = prices_a_core ? price_a_core(bench, workload, &tried, err)
                               : run_with_traffic(bench, workload, scenario, &tried, err);
        if (try == 0 || tried.fields[NIMC_RUN_DRIFT_SHARE] < row->fields[NIMC_RUN_DRIFT_SHARE])
            *row = tried;
        if (row->fields[NIMC_RUN_DRIFT_SHARE] <= STEADY_DRIFT_SHARE || row->action == NIMC_ACTION_SPREAD)
            break;
    }
    nimc_bystander_stop(&bystander);
    return status;
}
