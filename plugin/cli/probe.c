#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/sense.h"
#include "base/file.h"
#include "base/units.h"
#include "cli/command.h"
#include "node/affinity.h"
#include "node/devices.h"
#include "node/topology.h"

#define SAMPLE_MS 2

static json_t *cpu_to_json(int cpu)
{
    return cpu >= 0 ? json_integer(cpu) : json_null();
}

static json_t *to_json(const struct nimc_sense_request *request, const struct nimc_sensing *sensing, const char *note)
{
    const struct nimc_prediction *prediction = &sensing->prediction;
    const struct nimc_reading *worst = nimc_sensing_find_worst(sensing);
    json_t *cpus = json_array();

    for (size_t i = 0; i < sensing->reading_count; i++) {
        const struct nimc_reading *reading = &sensing->readings[i];
        json_array_append_new(cpus, json_pack("{si so so}", "cpu", reading->cpu, "predicted_slowdown",
                                              nimc_json_number(nimc_sensing_slowdown(sensing, reading->cpu)),
                                              "features", nimc_features_to_json(&reading->features)));
    }
    return json_pack("{so so ss so so so ss ss so so sb so so sf so so}", "predicted_slowdown",
                     nimc_json_number(nimc_sensing_slowdown(sensing, worst ? worst->cpu : -1)), "error_share",
                     nimc_json_number(prediction->error_share), "source", nimc_source_name(prediction->source), "model",
                     nimc_json_text(note ? NULL : sensing->model), "note", nimc_json_text(note), "device",
                     nimc_json_text(request->nic->name), "node_type", sensing->kind.node_type, "path_class",
                     sensing->kind.path_class, "link_state",
                     nimc_json_text(sensing->link.state[0] ? sensing->link.state : NULL), "link_bytes_per_s",
                     nimc_json_number(sensing->link.rate_bytes_per_s), "has_traffic", prediction->has_traffic,
                     "driver_cpu", cpu_to_json(prediction->driver_cpu), "cpu", cpu_to_json(worst ? worst->cpu : -1),
                     "window_ms", request->window_ms, "features",
                     nimc_features_to_json(worst ? &worst->features : &sensing->device), "cpus", cpus);
}

static void print_prediction(const struct nimc_sensing *sensing, double slowdown, bool has_fault)
{
    const struct nimc_prediction *prediction = &sensing->prediction;

    if (isnan(slowdown))
        puts("slowdown   unknown");
    else if (!prediction->has_traffic)
        puts("slowdown   1.00: no traffic");
    else if (prediction->source == NIMC_SOURCE_MODEL)
        printf("slowdown   %.2f, within about %.0f%%, by model %s\n", slowdown, prediction->error_share * 100,
               sensing->model);
    else if (prediction->cpu_count == 0 && slowdown == 1)
        puts("slowdown   1.00: the network driver did not run on these CPUs");
    else
        printf("slowdown   %.2f, within about %.0f%%, by the analytic estimate%s\n", slowdown,
               prediction->error_share * 100, has_fault ? "" : ": the model was not trained on such a case");
}

static void print_text(const struct nimc_sense_request *request, const struct nimc_sensing *sensing, bool has_fault)
{
    const struct nimc_reading *worst = nimc_sensing_find_worst(sensing);
    const struct nimc_features *features = worst ? &worst->features : &sensing->device;
    char rate[NIMC_RATE_TEXT_SIZE];
    int missing = 0;

    printf("device     %s (%s path)", request->nic->name, sensing->kind.path_class);
    if (sensing->link.state[0])
        printf(", port %s", sensing->link.state);
    if (!isnan(sensing->link.rate_bytes_per_s))
        printf(" at %s", nimc_rate_format(sensing->link.rate_bytes_per_s, rate));
    printf("\nnode type  %s\n", sensing->kind.node_type);
    if (sensing->prediction.driver_cpu >= 0)
        printf("driver     mostly on CPU %d\n", sensing->prediction.driver_cpu);
    print_prediction(sensing, nimc_sensing_slowdown(sensing, worst ? worst->cpu : -1), has_fault);

    if (worst)
        printf("\nMeasured on CPU %d, over %g ms:\n", worst->cpu, request->window_ms);
    else
        puts("\nThe network driver cannot run on these CPUs, so they were not measured. The device:");
    for (int i = 0; i < NIMC_FEATURE_COUNT; i++) {
        if (isnan(features->values[i]))
            missing++;
        else
            printf("  %-24s %.*f\n", nimc_feature_name(i), features->values[i] > 1 ? 0 : 3, features->values[i]);
    }
    if (missing)
        printf("  %d other figures cannot be measured here\n", missing);
    puts("\"man nimc-model\" explains these figures.");
}

static int read_cpus(const char *text, const struct nimc_node *node, hwloc_bitmap_t cpus, struct nimc_error *err)
{
    char online[NIMC_CPUS_TEXT_SIZE];

    if (!text)
        return nimc_affinity_get(0, cpus) < 0 ? nimc_fail_errno(err, "cannot read this process's CPUs") : 0;
    if (nimc_cpus_parse(text, cpus, err) < 0)
        return nimc_fail_within(err, "--cpus");
    if (hwloc_bitmap_iszero(cpus) || !hwloc_bitmap_isincluded(cpus, node->cpus))
        return nimc_refuse(err, "--cpus \"%.64s\" is not among this node's CPUs, %.200s", text,
                           nimc_cpus_format(node->cpus, online));
    return 0;
}

static int probe(const struct nimc_sense_request *request, bool as_json, struct nimc_error *err)
{
    struct nimc_sensing sensing;
    struct nimc_error note;
    bool has_fault = nimc_sense_fully(request, true, &sensing, &note) < 0;
    int status = 0;

    if (has_fault)
        nimc_cli_say("%s", note.text);
    if (as_json)
        status = nimc_json_print(stdout, to_json(request, &sensing, has_fault ? note.text : NULL), err);
    else
        print_text(request, &sensing, has_fault);
    nimc_sensing_clear(&sensing);
    return status;
}

int nimc_cli_probe(int argc, char **argv)
{
    const char *device = NULL, *cpus_text = NULL, *window = NULL, *model = NULL, *json = NULL;
    const struct nimc_cli_option options[] = {
        {"device", "NAME", "a verbs device or a network interface (the one that matters most)", &device, 0},
        {"cpus", "LIST", "the CPUs to probe, such as 0-3,8 (all that this process may use)", &cpus_text, 0},
        {"window", "TIME", "how long to measure (20ms)", &window, 0},
        {"model", "FILE", "a model, or a directory of them, in place of the configured one", &model, 0},
        {"json", NULL, "print JSON", &json, 0},
        {0},
    };
    const struct nimc_cli cli = {
        "probe", NULL, "Measure what arriving traffic costs on these CPUs now, and predict a task's slowdown.",
        options};
    struct nimc_config config;
    struct nimc_node node = {0};
    struct nimc_nic nic = {0};
    struct nimc_error err;
    char here[PATH_MAX];

    nimc_cli_parse(&cli, argc, argv, &config);
    /* The sensor starts in another directory. */
    if (model && model[0] != '/' && getcwd(here, sizeof(here)))
        nimc_path(config.model, "%s/%s", here, model);
    else if (model)
        nimc_path(config.model, "%s", model);

    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();
    struct nimc_sense_request request = {&config, &node, &nic, cpus, config.probe_window_ms, {NAN, NAN, NAN}};
    struct nimc_device_query query = {.root = NIMC_LIVE_ROOT,
                                      .site = &config.drivers,
                                      .names = device ? device : config.device,
                                      .sample_ms = SAMPLE_MS,
                                      .floor_bytes_per_s = config.traffic_floor_bytes_per_s};
    int status = NIMC_EXIT_OK;
    if ((!cpus && nimc_fail_memory(&err)) || (window && nimc_window_parse(window, &request.window_ms, &err) < 0) ||
        nimc_topology_read(NIMC_LIVE_ROOT, &node, &err) < 0 || read_cpus(cpus_text, &node, cpus, &err) < 0 ||
        nimc_device_find(&query, &nic, &request.first_sample, &err) < 0 || probe(&request, json, &err) < 0)
        status = nimc_cli_report(&err);
    hwloc_bitmap_free(cpus);
    nimc_nic_clear(&nic);
    nimc_node_clear(&node);
    return status;
}
