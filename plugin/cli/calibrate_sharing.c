/* nimc calibrate --part sharing */
#include <libgen.h>
#include <unistd.h>

#include "base/file.h"
#include "base/units.h"
#include "cli/calibrate_memory.h"
#include "cli/calibrate_options.h"
#include "cli/command.h"
#include "cli/stop.h"
#include "tools/calibrate/sharing.h"
#include "tools/report/sharing_plot.h"

struct arguments {
    const char *output, *peer, *device, *time, *runs, *window, *json;
};

static int read_arguments(const struct arguments *given, struct nimc_testbed_request *bed,
                          struct nimc_sharing_settings *settings, struct nimc_error *err)
{
    uint64_t runs;

    if (nimc_count_parse(given->runs, 1, NIMC_SHARING_MOST_RUNS, &runs, err) < 0)
        return nimc_fail_within(err, "--runs");
    if (nimc_window_parse(given->window, &settings->window_ms, err) < 0)
        return nimc_fail_within(err, "--window");
    if (nimc_calibrate_read_time(given->time, &bed->seconds, err) < 0)
        return -1;
    if (given->device && !given->peer)
        return nimc_refuse(err, NIMC_DEVICE_NEEDS_PEER);
    settings->runs = (int)runs;
    return 0;
}

/* Before minutes are spent on what could not be kept. */
static int check_output(const char *path, struct nimc_error *err)
{
    struct nimc_sharing_file old;
    char copy[PATH_MAX];

    nimc_path(copy, "%s", path);
    if (!path[0] || access(dirname(copy), W_OK) < 0)
        return nimc_refuse(err, "--output \"%.200s\": its directory is missing, or cannot be written", path);
    if (access(path, F_OK) < 0)
        return 0;
    if (nimc_sharing_file_load(path, &old, NULL) < 0)
        return nimc_refuse(err, "%s is there already, and is not a sharing model; remove it, or give another --output",
                           path);
    nimc_sharing_file_clear(&old);
    return 0;
}

static void print_instance(const char *name, int numa, const struct nimc_sharing_instance *instance, int cores)
{
    char rate[NIMC_RATE_TEXT_SIZE];

    printf("\nBandwidth with %s memory (NUMA node %d)\n", name, numa);
    printf("  one core      %s\n", nimc_rate_format(instance->core, rate));
    printf("  cores alone   at most %s, reached with %d core(s)%s\n", nimc_rate_format(instance->alone_peak, rate),
           instance->alone_cores, instance->alone_cores == cores ? "; more cores might get more" : "");
    printf("  network       %s alone, and at least %.0f%% of that while the cores compute\n",
           nimc_rate_format(instance->network, rate), 100 * instance->floor_share);
    printf("  together      at most %s, reached with %d core(s)\n", nimc_rate_format(instance->shared_peak, rate),
           instance->shared_cores);
}

static void print_errors(const char *name, struct nimc_bandwidths errors)
{
    if (!isnan(errors.compute))
        printf("  %-26s cores %.1f%%, network %.1f%%\n", name, 100 * errors.compute, 100 * errors.network);
}

static void print_text(const struct nimc_sharing_file *file, const char *path, const char *plot)
{
    const struct nimc_sharing *model = &file->model;
    const struct nimc_sharing_errors errors = nimc_sharing_score(model, file->points, file->point_count);

    printf("Node type %s: measured with up to %d of its %d cores\n", file->node_type, model->cores, file->node_cores);
    print_instance("local", model->numa[0], &model->local, model->cores);
    if (model->numa_count > model->local_count)
        print_instance("remote", model->numa[model->local_count], &model->remote, model->cores);
    printf("\nMean error on runs that the model was not fitted to: %.1f%%\n", 100 * errors.average);
    print_errors("NUMA nodes as in the fit", errors.fitted_placements);
    print_errors("other NUMA nodes", errors.other_placements);
    printf("\nModel: %s\nPlot: %s\nNext: in nimc.conf, set sharing_model to this model or its directory\n", path, plot);
}

static int keep(const struct nimc_sharing_file *file, const char *path, bool as_json, struct nimc_error *err)
{
    const struct nimc_sharing_view view = {file->model.cores, NIMC_EVERY_PLACE, NIMC_EVERY_PLACE};
    json_t *json = nimc_sharing_file_to_json(file);
    char plot[PATH_MAX];
    int status = json ? nimc_json_save(path, json, 0644, err) : nimc_fail_memory(err);

    if (status == 0)
        status = nimc_sharing_plot_save(nimc_path(plot, "%s.svg", path), file, view, err);
    if (status == 0 && as_json) {
        json_object_set_new(json, "model", nimc_json_text(path));
        json_object_set_new(json, "plot", nimc_json_text(plot));
        return nimc_json_print(stdout, json, err);
    }
    if (status == 0)
        print_text(file, path, plot);
    json_decref(json);
    return status;
}

static int calibrate(const struct arguments *given, const struct nimc_testbed_request *request,
                     const struct nimc_sharing_settings *settings, struct nimc_error *err)
{
    struct nimc_sharing_file file = {0};
    struct nimc_testbed bed;
    char path[PATH_MAX];
    int status = nimc_testbed_open(&bed, request, err);

    if (status == 0) {
        nimc_sharing_file_find(path, given->output, nimc_kind_of(&bed.node, &bed.nic).node_type);
        status = check_output(path, err) < 0 ? -1 : nimc_sharing_calibrate(&bed, settings, &file, err);
    }
    nimc_testbed_close(&bed);
    if (status == 0)
        status = keep(&file, path, given->json, err);
    nimc_sharing_file_clear(&file);
    return status;
}

int nimc_cli_calibrate_sharing(int argc, char **argv)
{
    struct arguments given = {.output = ".", .time = "30min", .runs = "3", .window = "200ms"};
    const struct nimc_cli_option options[] = {
        {"output", "PATH", "the model's file, or a directory in which to write NODE_TYPE.sharing (.)", &given.output,
         'o'},
        {"peer", "LAUNCHER", NIMC_PEER_HELP, &given.peer, 0},
        {"device", "NAME", NIMC_PEER_DEVICE_HELP, &given.device, 0},
        {"runs", "N", "repeats of each measurement for the fit; as many more test it (3)", &given.runs, 0},
        {"window", "TIME", "how long one measurement takes (200ms)", &given.window, 0},
        {"time", "TIME", "give up after this long (30min)", &given.time, 0},
        {"json", NULL, "print JSON", &given.json, 0},
        {0},
    };
    const struct nimc_cli cli = {
        "calibrate --part sharing", NULL,
        "Measure how computing cores and arriving traffic share the memory bandwidth of this type of node.\n"
        "Run it as root on an idle node. The traffic is sent at full speed. Without --peer, this node sends to\n"
        "itself over a private virtual interface.",
        options};
    struct nimc_sharing_settings settings = {.stop = &nimc_cli_stop, .progress = isatty(STDERR_FILENO) ? stderr : NULL};
    struct nimc_config config;
    struct nimc_error err;

    (void)nimc_cli_parse(&cli, argc, argv, &config);
    struct nimc_testbed_request request = {&config, given.peer, given.device ? given.device : config.device, 0, NULL};
    nimc_cli_catch_stop();
    if (read_arguments(&given, &request, &settings, &err) < 0 || calibrate(&given, &request, &settings, &err) < 0)
        return nimc_cli_report(&err);
    return NIMC_EXIT_OK;
}
