#include "tools/calibrate/testbed.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "act/reserve.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/install.h"
#include "base/text.h"
#include "base/trust.h"
#include "node/affinity.h"
#include "node/devices.h"
#include "node/steering.h"
#include "node/topology.h"
#include "tools/calibrate/child.h"
#include "tools/calibrate/rdma.h"
#include "tools/calibrate/veth.h"
#include "tools/load/rdma.h"
#include "tools/load/udp.h"

#define LAUNCH_PATIENCE_MS 60000
#define ORDER_PATIENCE_MS 5000
#define SETTLE_MS 4
#define LAUNCHER_WORD_LIMIT 64

int nimc_testbed_open_cores(struct nimc_testbed *bed, struct nimc_error *err)
{
    *bed = (struct nimc_testbed){
        .sink = -1, .sender = {.reaped = true, .channel.fd = -1}, .target = {.reaped = true, .channel.fd = -1}};
    if (nimc_topology_read(NIMC_LIVE_ROOT, &bed->node, err) < 0)
        return -1;
    bed->allowed = hwloc_bitmap_alloc();
    bed->cpus = calloc((size_t)bed->node.core_count, sizeof(*bed->cpus));
    bed->numa = calloc((size_t)bed->node.core_count, sizeof(*bed->numa));
    if (!bed->allowed || !bed->cpus || !bed->numa)
        return nimc_fail_memory(err);
    if (nimc_affinity_get(0, bed->allowed) < 0)
        return nimc_fail_errno(err, "cannot read this process's CPUs");

    for (int i = 0; i < bed->node.core_count; i++) {
        NIMC_CPUS_FOREACH(cpu, bed->node.cores[i].cpus) {
            if (hwloc_bitmap_isset(bed->allowed, (unsigned)cpu)) {
                bed->numa[bed->core_count] = bed->node.cores[i].numa;
                bed->cpus[bed->core_count++] = cpu;
                break;
            }
        }
    }
    return 0;
}

/* `launcher` is cut into words. */
static int start_sender(struct nimc_testbed *bed, char *launcher, hwloc_const_bitmap_t cpus, struct nimc_error *err)
{
    char *argv[LAUNCHER_WORD_LIMIT + 5] = {0}, *rest = NULL, program[PATH_MAX], seconds[32];
    int count = 0;

    for (char *word = strtok_r(launcher, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        if (count == LAUNCHER_WORD_LIMIT)
            return nimc_refuse(err, "--peer has more than %d words", LAUNCHER_WORD_LIMIT);
        argv[count++] = word;
    }
    if (bed->rma)
        nimc_path(program, "%s", bed->rma);
    else
        nimc_install_helper(program, "nimc-load");
    nimc_text_format(seconds, sizeof(seconds), "%.0f", bed->seconds);
    memcpy(argv + count, (char *[]){program, "obey", "--seconds", seconds}, 4 * sizeof(*argv));
    return nimc_child_start(&bed->sender, argv, cpus, true, err);
}

static int start_local_sender(void *argument, struct nimc_error *err)
{
    struct nimc_testbed *bed = argument;
    hwloc_bitmap_t last = hwloc_bitmap_alloc();
    char mask[NIMC_CPUS_TEXT_SIZE];

    if (!last)
        return nimc_fail_memory(err);
    hwloc_bitmap_only(last, (unsigned)bed->cpus[bed->core_count - 1]);
    /* Calibration's own thread stays out of the workload's way there too. */
    (void)nimc_affinity_set(0, last);
    /* So does the far end's own receiving of acknowledgements, which would follow ours on the workload's core. */
    int status = nimc_file_set("/sys/class/net/" NIMC_VETH_FAR_NAME "/queues/rx-0/rps_cpus",
                               nimc_cpus_format_mask(last, mask), err);
    if (status == 0)
        status = start_sender(bed, (char[]){""}, last, err);
    hwloc_bitmap_free(last);
    return status;
}

static int order(struct nimc_testbed *bed, const char *line, double patience_ms, struct nimc_error *err)
{
    const int64_t deadline_ns = nimc_clock_after_ms(patience_ms);
    const char *reply = "";

    if (nimc_channel_send(&bed->sender.channel, err, "%s", line) < 0)
        return nimc_fail_within(err, "the sender");
    /* A login may print a greeting first. */
    while (reply && strcmp(reply, "ok") != 0)
        reply = nimc_channel_receive(&bed->sender.channel, deadline_ns, err);
    return reply ? 0 : nimc_fail_within(err, "the sender");
}

static int steer_locally(struct nimc_testbed *bed, int cpu, struct nimc_error *err)
{
    char path[PATH_MAX], mask[NIMC_CPUS_TEXT_SIZE];

    hwloc_bitmap_only(bed->nic.driver_cpus, (unsigned)cpu);
    nimc_cpus_format_mask(bed->nic.driver_cpus, mask);
    for (int queue = 0; nimc_steering_queue_path(path, NIMC_LIVE_ROOT, &bed->nic, queue, "rps_cpus"); queue++)
        if (nimc_file_set(path, mask, err) < 0)
            return -1;
    return 0;
}

/* The journal of a private network is of no use to the node. */
static int hide_state(const char *state_dir, struct nimc_error *err)
{
    if (nimc_trust_make_dir(state_dir, 0755, err) < 0)
        return -1;
    return mount("tmpfs", state_dir, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=755") < 0
               ? nimc_fail_errno(err, "cannot mount a private %s", state_dir)
               : 0;
}

static int open_local(struct nimc_testbed *bed, char address[INET_ADDRSTRLEN], struct nimc_error *err)
{
    if (bed->core_count < 2)
        return nimc_fail(err, "calibrating without --peer needs two cores, one of them for the sender");
    /* With only two cores, a reserved driver has to share the sender's. */
    bed->threads = bed->reserved_threads = bed->core_count > 2 ? bed->core_count - 2 : 1;
    nimc_text_copy(address, INET_ADDRSTRLEN, NIMC_VETH_ADDRESS);
    if (nimc_veth_enter(start_local_sender, bed, err) < 0 || hide_state(bed->config->state_dir, err) < 0 ||
        nimc_device_read(NIMC_LIVE_ROOT, NIMC_VETH_NAME, &bed->nic, err) < 0)
        return -1;
    return steer_locally(bed, bed->cpus[0], err);
}

static int find_address(const struct nimc_nic *nic, char address[INET_ADDRSTRLEN], struct nimc_error *err)
{
    struct ifaddrs *all;

    if (getifaddrs(&all) < 0)
        return nimc_fail_errno(err, "cannot list this node's addresses");
    address[0] = '\0';
    for (const struct ifaddrs *one = all; one && !address[0]; one = one->ifa_next)
        if (one->ifa_addr && one->ifa_addr->sa_family == AF_INET && strcmp(one->ifa_name, nic->name) == 0)
            inet_ntop(AF_INET, &((const struct sockaddr_in *)(const void *)one->ifa_addr)->sin_addr, address,
                      INET_ADDRSTRLEN);
    freeifaddrs(all);
    return address[0] ? 0 : nimc_refuse(err, "%s has no IPv4 address to send to", nic->name);
}

static int open_with_peer(struct nimc_testbed *bed, const struct nimc_testbed_request *request,
                          char address[INET_ADDRSTRLEN], struct nimc_error *err)
{
    char launcher[PATH_MAX];

    if (!request->peer[strspn(request->peer, " \t")] || !request->device[0])
        return nimc_refuse(err, "--peer needs a command, and --device to say where its traffic arrives; for example "
                                "--peer 'ssh n2' --device ib0");
    struct nimc_device_query query = {
        .root = NIMC_LIVE_ROOT, .site = &request->config->drivers, .names = request->device};
    struct nimc_traffic traffic;
    if (nimc_device_find(&query, &bed->nic, &traffic, err) < 0)
        return -1;
    for (int i = 0; i < nimc_nic_count_along(&bed->nic); i++)
        if (nimc_steering_read_queues(NIMC_LIVE_ROOT, query.site, &bed->nic, i, &bed->queues, err) < 0)
            return -1;
    bed->threads = bed->core_count;
    bed->reserved_threads = bed->queues.count > 0 ? bed->core_count - 1 : 0;
    nimc_text_copy(launcher, sizeof(launcher), request->peer);
    if (!bed->nic.is_verbs && !bed->rma && find_address(&bed->nic, address, err) < 0)
        return -1;
    return start_sender(bed, launcher, bed->allowed, err);
}

static int name_target(struct nimc_testbed *bed, struct nimc_error *err)
{
    char line[HOST_NAME_MAX + 16] = "target ";

    (void)gethostname(line + strlen(line), HOST_NAME_MAX + 1);
    return order(bed, line, LAUNCH_PATIENCE_MS, err);
}

static int open_meter(struct nimc_testbed *bed, struct nimc_error *err)
{
    bed->receive = (struct nimc_receive){
        .root = NIMC_LIVE_ROOT, .state_dir = bed->config->state_dir, .node = &bed->node, .nic = &bed->nic};
    if (nimc_observation_init(&bed->seen, err) < 0)
        return -1;
    for (int i = 0; i < nimc_nic_count_along(&bed->nic); i = ++bed->seen.device_count)
        if (nimc_steering_read_queues(NIMC_LIVE_ROOT, &bed->config->drivers, &bed->nic, i, &bed->seen.queues, err) < 0)
            return -1;
    return 0;
}

struct nimc_work_features nimc_testbed_sample_work(struct nimc_testbed *bed, int threads)
{
    struct nimc_observation *seen = &bed->seen;
    const struct nimc_load *worst = NULL;

    nimc_observation_forget_loads(seen);
    nimc_receive_sample(&bed->receive, seen);
    for (size_t i = 0; i < seen->load_count; i++)
        for (int thread = 0; thread < threads; thread++)
            if (seen->loads[i].cpu == bed->cpus[thread] && (!worst || seen->loads[i].share > worst->share))
                worst = &seen->loads[i];
    if (worst)
        bed->busiest_queue = worst->queue;
    return worst ? nimc_work_features_of(&seen->queues.items[worst->queue])
                 : (struct nimc_work_features){{NAN, NAN, NAN}};
}

int nimc_testbed_open(struct nimc_testbed *bed, const struct nimc_testbed_request *request, struct nimc_error *err)
{
    char address[INET_ADDRSTRLEN], line[64];

    if (nimc_testbed_open_cores(bed, err) < 0)
        return -1;
    bed->config = request->config;
    bed->is_local = !request->peer;
    bed->seconds = request->seconds;
    bed->rma = request->rma;
    if ((!request->peer ? open_local(bed, address, err) : open_with_peer(bed, request, address, err)) < 0)
        return -1;
    if (open_meter(bed, err) < 0)
        return -1;
    if (bed->rma)
        return name_target(bed, err);
    if (bed->nic.is_verbs)
        return nimc_rdma_target_start(&bed->target, &bed->sender, bed->nic.name, bed->allowed, LAUNCH_PATIENCE_MS, err);
    if (nimc_tcp_sink_open(&bed->tcp, bed->cpus[bed->core_count - 1], &bed->port, err) < 0 ||
        (bed->sink = nimc_udp_listen(&bed->port, err)) < 0)
        return -1;
    nimc_text_format(line, sizeof(line), "to %s:%d", address, bed->port);
    return order(bed, line, LAUNCH_PATIENCE_MS, err);
}

int nimc_testbed_send(struct nimc_testbed *bed, double rate_bytes_per_s, struct nimc_traffic_kind kind,
                      struct nimc_error *err)
{
    char line[64];

    nimc_text_format(line, sizeof(line), "send %.0f %d", rate_bytes_per_s, kind.segment_bytes);
    if (bed->tcp.is_open)
        nimc_text_append(line, sizeof(line), " %d", kind.streams);
    if (order(bed, line, ORDER_PATIENCE_MS, err) < 0)
        return -1;
    nimc_clock_sleep_until(nimc_clock_after_ms(SETTLE_MS));
    return 0;
}

/* As a step would: under a lease, so that "nimc restore" or the next job undoes it if calibration is killed. Returns as
 * nimc_reserve_set(). */
static int move_queues(struct nimc_testbed *bed, const struct nimc_plan *plan, struct nimc_queues *queues,
                       struct nimc_error *err)
{
    const struct nimc_holder holder = nimc_holder_of(getpid(), 0);
    struct nimc_journal journal;

    if (nimc_journal_open(&journal, bed->config->state_dir, err) < 0)
        return -1;

    const int refused = nimc_reserve_set(&journal, NIMC_LIVE_ROOT, &holder, plan, queues, err);
    if (plan->rotating_queues)
        nimc_rotation_load(&bed->rotation, &journal, bed->config->state_dir, holder.pid);
    nimc_journal_close(&journal);
    nimc_rotation_run(&bed->rotation, true);
    return refused;
}

static int reserve_core(struct nimc_testbed *bed, struct nimc_error *err)
{
    const int core = nimc_node_core_of(&bed->node, bed->cpus[bed->reserved_threads]);
    struct nimc_queues *queues = &bed->queues;
    hwloc_bitmap_t *targets = nimc_cpus_alloc_array(queues->count);
    int refused;

    if (!targets)
        return nimc_fail_memory(err);
    do {
        for (int i = 0; i < queues->count; i++)
            if (queues->items[i].is_in_use)
                hwloc_bitmap_copy(targets[i], bed->node.cores[core].cpus);
            else
                hwloc_bitmap_zero(targets[i]);
        refused =
            move_queues(bed, &(struct nimc_plan){.queue_cpus = targets, .queue_count = queues->count}, queues, err);
    } while (refused > 0);
    nimc_cpus_free_array(targets);
    NIMC_QUEUES_FOREACH(queue, queues)
        if (queue->is_held && queue->kind != NIMC_QUEUE_THREADS)
            return refused;
    return refused < 0 ? -1
                       : nimc_fail(err, "the kernel refuses to move the interrupts and packets of %s to another CPU",
                                   bed->nic.name);
}

int nimc_testbed_message_bytes(const struct nimc_testbed *bed, int udp_bytes)
{
    return bed->nic.is_verbs || bed->rma ? NIMC_RDMA_WRITE_BYTES : udp_bytes;
}

int nimc_testbed_reserve(struct nimc_testbed *bed, bool is_reserved, struct nimc_error *err)
{
    if (bed->is_local)
        return steer_locally(bed, bed->cpus[is_reserved ? bed->reserved_threads : 0], err);
    if (is_reserved)
        return reserve_core(bed, err);
    return nimc_journal_restore(bed->config->state_dir, &(struct nimc_release){.pid = getpid()}, NULL, err);
}

int nimc_testbed_spread(struct nimc_testbed *bed, int threads, struct nimc_error *err)
{
    struct nimc_queues *queues = &bed->seen.queues;
    const int queue = bed->busiest_queue;

    if (threads == 0) {
        nimc_rotation_clear(&bed->rotation);
        nimc_reserve_read(NULL, getpid(), queues);
        return nimc_journal_restore(bed->config->state_dir, &(struct nimc_release){.pid = getpid()}, NULL, err);
    }
    if (queue < 0 || nimc_queue_has_threads(&queues->items[queue]) || queues->items[queue].is_fixed)
        return 1;

    hwloc_bitmap_t *sets = nimc_cpus_alloc_array(queues->count + 1);
    if (!sets)
        return nimc_fail_memory(err);
    for (int i = 0; i < threads; i++)
        hwloc_bitmap_set(sets[queue], (unsigned)bed->cpus[i]);
    hwloc_bitmap_only(sets[queues->count], (unsigned)queue);

    const struct nimc_plan plan = {.action = NIMC_ACTION_SPREAD,
                                   .queue_cpus = sets,
                                   .queue_count = queues->count,
                                   .rotating_queues = sets[queues->count]};
    const int refused = move_queues(bed, &plan, queues, err);
    nimc_cpus_free_array(sets);
    return refused < 0 ? -1 : !bed->rotation.is_running;
}

int nimc_testbed_probe(struct nimc_testbed *bed, double window_ms, struct nimc_reading *reading, struct nimc_error *err)
{
    const struct nimc_sense_request request = {bed->config,  &bed->node, &bed->nic,
                                               bed->allowed, window_ms,  {NAN, NAN, NAN}};
    struct nimc_sensing sensing;
    int status = nimc_sense_fully(&request, false, &sensing, err);
    const struct nimc_reading *worst = nimc_sensing_find_worst(&sensing);

    if (worst)
        *reading = *worst;
    else if (status == 0)
        status = nimc_fail(
            err, "the traffic of %s is handled on CPUs that this process may not use; calibrate on a whole node",
            bed->nic.name);
    nimc_sensing_clear(&sensing);
    return status;
}

void nimc_testbed_close(struct nimc_testbed *bed)
{
    nimc_helper_stop(&bed->sender, false, nimc_clock_after_ms(ORDER_PATIENCE_MS));
    nimc_helper_stop(&bed->target, false, nimc_clock_after_ms(ORDER_PATIENCE_MS));
    if (bed->sink >= 0)
        close(bed->sink);
    nimc_tcp_sink_close(&bed->tcp);
    nimc_receive_clear(&bed->receive);
    nimc_observation_clear(&bed->seen);
    hwloc_bitmap_free(bed->allowed);
    free(bed->cpus);
    free(bed->numa);
    nimc_queues_clear(&bed->queues);
    nimc_nic_clear(&bed->nic);
    nimc_node_clear(&bed->node);
}
