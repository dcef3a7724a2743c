#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/calibrate_options.h"
#include "cli/command.h"
#include "cli/stop.h"
#include "model/spread_fit.h"
#include "tools/calibrate/calibration.h"
#include "tools/calibrate/mpi.h"
#include "tools/calibrate/plot.h"

#define MOST_RUNS 100000

struct arguments {
    const char *part, *output, *peer, *device, *time, *runs, *workloads, *name, *json;
    const char *mpi, *launchers[NIMC_MPI_WORKLOAD_COUNT], *rma;
    char rma_path[PATH_MAX];
    struct nimc_mpi_command commands[NIMC_MPI_WORKLOAD_COUNT];
};

static int add_kernel(struct nimc_calibration *calibration, const char *name, struct nimc_error *err)
{
    char known[128] = "";

    for (int i = 0; i < calibration->workload_count; i++)
        if (strcasecmp(name, calibration->workloads[i].name) == 0)
            return 0;
    for (int kind = 0; kind < NIMC_KERNEL_COUNT; kind++) {
        if (strcasecmp(name, nimc_kernel_name(kind)) == 0) {
            struct nimc_workload *workload = &calibration->workloads[calibration->workload_count++];

            workload->kind = kind;
            nimc_text_copy(workload->name, sizeof(workload->name), nimc_kernel_name(kind));
            return 0;
        }
        nimc_text_append(known, sizeof(known), "%s, ", nimc_kernel_name(kind));
    }
    return nimc_refuse(err, "unknown workload \"%.64s\"; choose from %sor none", name, known);
}

/* The name goes into CSV and Markdown as it is, so it keeps only what is plain text in both. */
static int add_command(struct nimc_calibration *calibration, char **command, const char *name, struct nimc_error *err)
{
    struct nimc_workload *workload = &calibration->workloads[calibration->workload_count++];

    workload->command = command;
    nimc_text_copy(workload->name, sizeof(workload->name), name ? name : nimc_text_basename(command[0]));
    for (char *at = workload->name; *at; at++)
        if (!isalnum((unsigned char)*at) && (at == workload->name || !strchr(".-+", *at)))
            *at = '_';
    for (int kind = 0; kind < NIMC_KERNEL_COUNT; kind++)
        if (!workload->name[0] || strcasecmp(workload->name, nimc_kernel_name(kind)) == 0)
            return nimc_refuse(err, "the command cannot be named \"%s\"; give it another --name", workload->name);
    for (const struct nimc_workload *other = calibration->workloads; other < workload; other++)
        if (strcasecmp(workload->name, other->name) == 0)
            return nimc_refuse(err, "the workload of --%s is named \"%s\" already; give the command another --name",
                               other->name, other->name);
    return 0;
}

static int add_mpi(struct arguments *given, struct nimc_calibration *calibration, struct nimc_error *err)
{
    if (!given->mpi && !given->launchers[NIMC_MPI_HALO] && !given->launchers[NIMC_MPI_CG])
        return given->rma ? nimc_refuse(err, "--rma needs --mpi, --halo or --cg") : 0;
    if (given->mpi && (given->peer || !given->mpi[strspn(given->mpi, " \t")] || !calibration->bed.device[0]))
        return nimc_refuse(err, "--mpi takes the place of --peer, and needs a launcher and --device; for example "
                                "--mpi 'mpirun -H n1,n2' --device mlx5_0");
    if (nimc_mpi_find(given->rma_path, given->rma, err) < 0)
        return -1;
    if (given->mpi) {
        calibration->bed.peer = given->mpi;
        calibration->bed.rma = given->rma_path;
    }
    for (enum nimc_mpi_workload each = 0; each < NIMC_MPI_WORKLOAD_COUNT; each++)
        if (given->launchers[each] &&
            (nimc_mpi_command(&given->commands[each], each, given->launchers[each], given->rma_path, err) < 0 ||
             add_command(calibration, given->commands[each].words, nimc_mpi_workload_name(each), err) < 0))
            return -1;
    return 0;
}

static int read_arguments(struct arguments *given, char **command, struct nimc_calibration *calibration,
                          struct nimc_error *err)
{
    char list[256], *rest = NULL;
    uint64_t runs;

    if (given->part)
        return nimc_refuse(err, "give --part only once, and do not shorten it");
    if (nimc_calibrate_read_time(given->time, &calibration->bed.seconds, err) < 0)
        return -1;
    if (nimc_count_parse(given->runs, 1, MOST_RUNS, &runs, err) < 0)
        return nimc_fail_within(err, "--runs");
    if (given->device && !given->peer && !given->mpi)
        return nimc_refuse(err, NIMC_DEVICE_NEEDS_PEER);
    calibration->runs = runs;

    for (int kind = 0; !given->workloads && kind < NIMC_KERNEL_COUNT; kind++)
        (void)add_kernel(calibration, nimc_kernel_name(kind), err);
    nimc_text_copy(list, sizeof(list), given->workloads ? given->workloads : "");
    for (const char *name = strtok_r(list, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest))
        if (strcasecmp(name, "none") != 0 && add_kernel(calibration, name, err) < 0)
            return -1;
    if (add_mpi(given, calibration, err) < 0 || (command[0] && add_command(calibration, command, given->name, err) < 0))
        return -1;
    return calibration->workload_count ? 0 : nimc_refuse(err, "there is nothing to run: name a workload or a command");
}

static json_t *level_to_json(const struct nimc_memory_level *level)
{
    return json_pack("{so so so so so}", "quiet_bytes_per_s", nimc_json_number(level->quiet_bytes_per_s), "slope",
                     nimc_json_number(level->slope), "core_price", nimc_json_number(level->core_price),
                     "reserved_slowdown", nimc_json_number(level->reserved_slowdown), "crossover_bytes_per_s",
                     nimc_json_number(level->crossover_bytes_per_s));
}

static void print_level(const struct nimc_memory_level *level)
{
    char rate[NIMC_RATE_TEXT_SIZE];

    printf("\nMemory bandwidth (STREAM triad) with the data in %s", level->name);
    if (isnan(level->slope)) {
        puts(": too few runs to tell what traffic costs");
        return;
    }
    printf(": %s without traffic\n  slope            each byte received costs %.1f bytes of that bandwidth\n",
           nimc_rate_format(level->quiet_bytes_per_s, rate), level->slope);
    if (!isnan(level->core_price))
        printf("  price of a core  giving up a core changes the run time by %+.1f%%\n", (level->core_price - 1) * 100);
    if (!isnan(level->crossover_bytes_per_s))
        printf("  crossover        traffic above %s costs more than giving up a core\n",
               nimc_rate_format(level->crossover_bytes_per_s, rate));
}

static int report(const struct nimc_calibration *calibration, const struct nimc_data *data,
                  const struct nimc_kind *kind, bool as_json, struct nimc_error *err)
{
    struct nimc_costs summary;
    struct nimc_spread_fit spread;
    char plot[PATH_MAX];
    bool is_complete = true;

    if (nimc_costs_make(data, kind->node_type, &summary, err) < 0 ||
        nimc_spread_fit(data, summary.node_type, kind->path_class, &spread, err) < 0)
        return -1;
    if (summary.runs == 0)
        return nimc_fail(err, "no run was finished; allow more --time");
    int has_plot = nimc_plot_save(nimc_path_beside(plot, calibration->path, ".csv", ".svg"), data, &summary, err);
    if (has_plot < 0)
        return -1;
    for (int i = 0; i < calibration->workload_count; i++)
        is_complete &= calibration->workloads[i].runs >= calibration->runs;

    if (as_json)
        return nimc_json_print(stdout,
                               json_pack("{ss ss sI sb so so so so so}", "node_type", kind->node_type, "path_class",
                                         kind->path_class, "runs", (json_int_t)summary.runs, "complete", is_complete,
                                         "data", nimc_json_text(calibration->path), "plot",
                                         nimc_json_text(has_plot ? plot : NULL), "dram",
                                         level_to_json(&summary.levels[NIMC_MEMORY_LEVEL_DRAM]), "cache",
                                         level_to_json(&summary.levels[NIMC_MEMORY_LEVEL_CACHE]), "spread",
                                         nimc_spread_fit_to_json(&spread)),
                               err);
    printf("Node type %s: %zu runs", kind->node_type, summary.runs);
    if (!isnan(summary.most_slowdown))
        printf(", with slowdowns from %.2f to %.2f", summary.least_slowdown, summary.most_slowdown);
    putchar('\n');
    for (int i = 0; i < NIMC_MEMORY_LEVEL_COUNT; i++)
        if (summary.levels[i].workload >= 0)
            print_level(&summary.levels[i]);
    putchar('\n');
    nimc_spread_fit_print(stdout, &spread);
    if (has_plot)
        printf("\nPlot: %s", plot);
    printf("\n%s nimc train %s\n",
           is_complete ? "Next:" : "Run the same command again to add the remaining runs, or go on with:",
           calibration->path);
    return 0;
}

int nimc_cli_calibrate(int argc, char **argv)
{
    struct arguments given = {.output = "calibration.csv", .time = "9min", .runs = "150"};
    const struct nimc_cli_option options[] = {
        {"part", "NAME", NIMC_PART_NAMES, &given.part, 0},
        {"output", "FILE", "the CSV file to write, or to continue (calibration.csv)", &given.output, 'o'},
        {"peer", "LAUNCHER", NIMC_PEER_HELP, &given.peer, 0},
        {"device", "NAME", NIMC_PEER_DEVICE_HELP, &given.device, 0},
        {"mpi", "LAUNCHER", "send MPI puts instead; LAUNCHER starts one rank here and one on the peer", &given.mpi, 0},
        {"halo", "LAUNCHER", "also time an MPI halo exchange, which LAUNCHER starts on this node",
         &given.launchers[NIMC_MPI_HALO], 0},
        {"cg", "LAUNCHER", "also time an MPI conjugate-gradient solver, started likewise",
         &given.launchers[NIMC_MPI_CG], 0},
        {"rma", "PROGRAM", "your own build of nimc-rma, for --mpi, --halo and --cg", &given.rma, 0},
        {"time", "TIME", "stop after this long (9min)", &given.time, 0},
        {"runs", "N", "stop once each workload has this many runs (150)", &given.runs, 0},
        {"workloads", "LIST", "any of stream-dram, stream-cache, sparse, compute, bulk-sync, or none (all)",
         &given.workloads, 0},
        {"name", "NAME", "CMD's name in the CSV file (the program's own name)", &given.name, 0},
        {"json", NULL, "print JSON", &given.json, 0},
        {0},
    };
    const struct nimc_cli cli = {
        "calibrate", "[-- CMD [ARG...]]",
        "Measure how much network traffic slows programs on this type of node, so that nimc train can fit a model.\n"
        "It times small workloads, and CMD, under traffic of many rates. Run it as root on an idle node. Without\n"
        "--peer, this node sends to itself over a private virtual interface.\n"
        "--part chooses another kind of calibration; each has its own --help.",
        options};
    struct nimc_workload workloads[NIMC_KERNEL_COUNT + NIMC_MPI_WORKLOAD_COUNT + 1] = {0};
    struct nimc_config config;
    struct nimc_data data = {0};
    struct nimc_kind kind;
    struct nimc_error err;
    char **command = argv + nimc_cli_parse(&cli, argc, argv, &config);
    config.patience_ms = NIMC_MAX_PATIENCE_MS; /* no job is waiting */
    struct nimc_calibration calibration = {
        .bed = {&config, given.peer, given.device ? given.device : config.device, 0, NULL},
        .path = given.output,
        .workloads = workloads,
        .stop = &nimc_cli_stop,
        .progress = stderr,
        .shows_runs = isatty(STDERR_FILENO)};
    int status = NIMC_EXIT_OK;

    nimc_cli_catch_stop();
    if (read_arguments(&given, command, &calibration, &err) < 0 ||
        nimc_calibration_run(&calibration, &data, &kind, &err) < 0 ||
        (nimc_cli_stop &&
         nimc_fail(&err, "stopped; the finished runs are in %s, and the same command continues from there",
                   given.output)) ||
        report(&calibration, &data, &kind, given.json, &err) < 0)
        status = nimc_cli_report(&err);
    nimc_data_clear(&data);
    return status;
}
