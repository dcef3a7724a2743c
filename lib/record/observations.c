#include "record/observations.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "base/trust.h"
#include "record/cores_json.h"
#include "record/members.h"

#define FORMAT_VERSION 1
#define LINE_ROOM_BYTES (4 << 20)
#define TASK_LIMIT 65535

#define WORDS(name, count, call)                                                                                       \
    static const char *name(int value)                                                                                 \
    {                                                                                                                  \
        return value < (count) ? (call) : NULL;                                                                        \
    }
WORDS(mode_word, NIMC_MODE_COUNT, nimc_mode_name(value))
WORDS(reason_word, NIMC_REASON_COUNT, nimc_reason_name(value))
WORDS(source_word, NIMC_SOURCE_COUNT, nimc_source_name(value))
WORDS(meter_word, NIMC_METER_COUNT, nimc_meter_name(value))
WORDS(path_word, NIMC_PATH_OFFLOAD + 1, nimc_path_name(value))
WORDS(ranks_word, NIMC_RANKS_HIDDEN + 1, ((const char *[]){"shown", "presumed", "hidden"})[value])
WORDS(kind_word, NIMC_QUEUE_FILESYSTEM + 1, ((const char *[]){"irq", "rps", "threads", "file-system"})[value])

/* clang-format off */
#define MEMBER(of, member, type) {#member, offsetof(struct nimc_##of, member), NIMC_MEMBER_##type, NULL}
#define WORD(of, member, word) {#member, offsetof(struct nimc_##of, member), NIMC_MEMBER_WORD, word}

static const struct nimc_member nic_members[] = {
    MEMBER(nic, name, NAME), MEMBER(nic, is_verbs, FLAG), WORD(nic, path, path_word), MEMBER(nic, numa, INTEGER),
    MEMBER(nic, local_cpus, CPUS), {0}};
static const struct nimc_member step_members[] = {
    WORD(step, mode, mode_word), MEMBER(step, rate_bytes_per_s, NUMBER), MEMBER(step, sent_bytes_per_s, NUMBER),
    MEMBER(step, lasting_slowdown, NUMBER), MEMBER(step, threshold, NUMBER), MEMBER(step, may_shrink, FLAG),
    MEMBER(step, cannot_wait, FLAG),
    MEMBER(step, core_per_nic, FLAG), MEMBER(step, is_pinned, FLAG), MEMBER(step, places_threads, FLAG),
    MEMBER(step, owns_node, FLAG), MEMBER(step, is_control, FLAG), MEMBER(step, may_steer, FLAG),
    MEMBER(step, job_cpus, CPUS), MEMBER(step, reach_cpus, CPUS), MEMBER(step, busy_cpus, CPUS),
    MEMBER(step, special_cpus, CPUS), WORD(step, ranks, ranks_word), MEMBER(step, ranks_per_task, INTEGER),
    MEMBER(step, cpus_per_task, INTEGER), MEMBER(step, threads_per_task, INTEGER),
    MEMBER(step, spread_left_share, NUMBER), {0}};
static const struct nimc_member mask_members[] = {{"cpus", 0, NIMC_MEMBER_CPUS, NULL}, {0}};
static const struct nimc_member prediction_members[] = {
    WORD(prediction, source, source_word), MEMBER(prediction, traffic.rx_bytes_per_s, NUMBER),
    MEMBER(prediction, has_traffic, FLAG), MEMBER(prediction, has_own_traffic, FLAG),
    MEMBER(prediction, driver_cpu, INTEGER), MEMBER(prediction, elsewhere, NUMBER),
    MEMBER(prediction, error_share, NUMBER), MEMBER(prediction, spread_left_share, NUMBER), {0}};
static const struct nimc_member slowdown_members[] = {
    MEMBER(cpu_prediction, cpu, INTEGER), MEMBER(cpu_prediction, slowdown, NUMBER), {0}};
static const struct nimc_member observation_members[] = {
    MEMBER(observation, at_s, NUMBER), MEMBER(observation, seconds, NUMBER), WORD(observation, meter, meter_word),
    MEMBER(observation, has_threads, FLAG), MEMBER(observation, own_cpus, CPUS), MEMBER(observation, other_cpus, CPUS),
    MEMBER(observation, demand, INTEGER), MEMBER(observation, may_throttle, FLAG),
    MEMBER(observation, share_bytes_per_s, NUMBER), MEMBER(observation, foreground_bytes_per_s, NUMBER),
    MEMBER(observation, debt_s, NUMBER),
    MEMBER(observation, clock_s, NUMBER),
    {"computing_share", offsetof(struct nimc_observation, computing_shares[NIMC_SAMPLED_HOME]), NIMC_MEMBER_NUMBER, NULL},
    {"peer_computing_share", offsetof(struct nimc_observation, computing_shares[NIMC_SAMPLED_PEER]), NIMC_MEMBER_NUMBER,
     NULL},
    WORD(observation, stop_reason, reason_word), {0}};
static const struct nimc_member traffic_members[] = {
    MEMBER(device_traffic, rates.rx_bytes_per_s, NUMBER), MEMBER(device_traffic, rates.tx_bytes_per_s, NUMBER),
    MEMBER(device_traffic, dropped_share, NUMBER), MEMBER(device_traffic, has_traffic, FLAG), {0}};
static const struct nimc_member queue_members[] = {
    WORD(queue, kind, kind_word), MEMBER(queue, device, INTEGER), MEMBER(queue, number, INTEGER),
    MEMBER(queue, interface, NAME), MEMBER(queue, is_in_use, FLAG), MEMBER(queue, has_mask, FLAG),
    MEMBER(queue, is_fixed, FLAG), MEMBER(queue, is_held, FLAG), MEMBER(queue, is_spread, FLAG),
    MEMBER(queue, rotates, FLAG), MEMBER(queue, allowed_cpus, CPUS), MEMBER(queue, home_cpus, CPUS),
    MEMBER(queue, moved_cpus, CPUS), MEMBER(queue, rx_bytes_per_s, NUMBER), MEMBER(queue, extra_share, NUMBER),
    {0}};
static const struct nimc_member load_members[] = {
    MEMBER(load, queue, INTEGER), MEMBER(load, cpu, INTEGER), MEMBER(load, share, NUMBER), {0}};
/* clang-format on */

static json_t *encode_array(const struct nimc_member *members, const void *items, size_t count, size_t size)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++)
        (void)json_array_append_new(array, nimc_members_encode(members, (const char *)items + i * size));
    return array;
}
#define ENCODE_ARRAY(members, items, count) encode_array(members, items, (size_t)(count), sizeof(*(items)))

/* Takes over `line`. */
static bool write_line(FILE *out, json_t *line)
{
    const bool is_written = json_dumpf(line, out, JSON_COMPACT) == 0 && fputc('\n', out) != EOF && fflush(out) == 0;

    json_decref(line);
    return is_written;
}

int nimc_observations_create(struct nimc_observations_file *file, const struct nimc_config *config,
                             const struct nimc_outcome *outcome, const struct nimc_facts *facts, struct nimc_error *err)
{
    const struct nimc_nic *nic;
    char path[PATH_MAX];

    if (nimc_trust_make_dir(config->observations_dir, 0700, err) < 0)
        return -1;
    nimc_path(path, "%s/%u.%d.%s.%d.jsonl", config->observations_dir, outcome->job_id, (int32_t)outcome->step_id,
              outcome->node[0] ? outcome->node : "run", getpid());

    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 || !(file->out = fdopen(fd, "w"))) {
        const int status = nimc_fail_errno(err, "%s", path);

        if (fd >= 0)
            close(fd);
        return status;
    }
    json_t *devices = json_array();
    for (int i = 0; (nic = nimc_nic_at(facts->nic, i)); i++)
        (void)json_array_append_new(devices, nimc_members_encode(nic_members, nic));
    file->queues = json_array();
    if (write_line(file->out, json_pack("{s:i, s:o, s:o, s:i, s:o, s:o}", "version", FORMAT_VERSION, "cores",
                                        nimc_cores_encode(facts->node), "devices", devices, "along",
                                        nimc_nic_count_along(facts->nic), "step",
                                        nimc_members_encode(step_members, facts->step), "tasks",
                                        encode_array(mask_members, facts->step->task_cpus,
                                                     (size_t)facts->step->task_count, sizeof(hwloc_bitmap_t)))))
        return 0;

    const int status = nimc_fail_errno(err, "%s", path);
    nimc_observations_close(file);
    return status;
}

const char *nimc_decision_format(const struct nimc_policy *policy, char out[NIMC_DECISION_TEXT_SIZE])
{
    const struct nimc_plan *plan = &policy->plan;
    char cpus[NIMC_CPUS_TEXT_SIZE];

    if (plan->action == NIMC_ACTION_SPREAD)
        nimc_plan_format_driver_cpus(plan, cpus);
    else
        nimc_cpus_format(plan->reserved_cpus, cpus);
    nimc_text_format(out, NIMC_DECISION_TEXT_SIZE, "%s %s %s%s%s%s", nimc_state_name(policy->state),
                     nimc_action_name(plan->action), nimc_reason_name(plan->reason), cpus[0] ? " " : "", cpus,
                     plan->is_rotating ? " rotating" : "");
    return out;
}

void nimc_observations_write(struct nimc_observations_file *file, const struct nimc_observation *seen,
                             const struct nimc_policy *policy)
{
    char decision[NIMC_DECISION_TEXT_SIZE];

    if (!file->out)
        return;

    json_t *line = nimc_members_encode(observation_members, seen), *changed = json_array();
    json_t *queues = ENCODE_ARRAY(queue_members, seen->queues.items, seen->queues.count);
    for (size_t i = 0; i < json_array_size(queues); i++)
        if (!json_equal(json_array_get(queues, i), json_array_get(file->queues, i)))
            (void)json_array_append(changed, json_array_get(queues, i));
    json_decref(file->queues);
    file->queues = queues;
    (void)json_object_set_new(line, "devices", ENCODE_ARRAY(traffic_members, seen->devices, seen->device_count));
    (void)json_object_set_new(line, "queues", changed);
    (void)json_object_set_new(line, "loads", ENCODE_ARRAY(load_members, seen->loads, seen->load_count));
    if (seen->prediction) {
        (void)json_object_set_new(line, "prediction", nimc_members_encode(prediction_members, seen->prediction));
        (void)json_object_set_new(line, "slowdowns",
                                  ENCODE_ARRAY(slowdown_members, seen->prediction->cpus, seen->prediction->cpu_count));
    }
    (void)json_object_set_new(line, "decision", json_string(nimc_decision_format(policy, decision)));
    if (!write_line(file->out, line) || ftell(file->out) > NIMC_OBSERVATIONS_LIMIT_BYTES - LINE_ROOM_BYTES)
        nimc_observations_close(file);
}

void nimc_observations_close(struct nimc_observations_file *file)
{
    if (file->out)
        (void)fclose(file->out);
    json_decref(file->queues);
    *file = (struct nimc_observations_file){0};
}

struct replay {
    struct nimc_node node;
    struct nimc_nic nic;
    struct nimc_step step;
    struct nimc_prediction prediction;
    struct nimc_observation seen;
    struct nimc_policy policy;
};

static int read_devices(const json_t *head, struct replay *replay, struct nimc_error *err)
{
    const json_t *devices = json_object_get(head, "devices"), *each;
    struct nimc_nic **next = &replay->nic.next, **others = &replay->nic.others;
    size_t i;

    if (json_array_size(devices) == 0 || json_array_size(devices) > NIMC_DEVICE_LIMIT)
        return nimc_refuse(err, "a node has from 1 to %d devices", NIMC_DEVICE_LIMIT);
    json_array_foreach(devices, i, each) {
        const bool goes_along = (double)i < nimc_json_get_number(head, "along");
        struct nimc_nic *nic = i == 0 ? &replay->nic : (*(goes_along ? next : others) = calloc(1, sizeof(*nic)));

        if (!nic)
            return nimc_fail_memory(err);
        if (nimc_nic_init(nic, "", err) < 0 || nimc_members_decode(nic_members, each, nic, err) < 0)
            return -1;
        if (goes_along || i == 0)
            next = &nic->next;
        else
            others = &nic->others;
        replay->seen.device_count++;
    }
    return 0;
}

static int read_head(const json_t *head, struct replay *replay, struct nimc_error *err)
{
    const json_t *tasks = json_object_get(head, "tasks"), *each;
    const double version = nimc_json_get_number(head, "version");
    size_t i;

    if (version != FORMAT_VERSION)
        return nimc_refuse(err, version > FORMAT_VERSION ? "these observations are from a later nimc"
                                                         : "this is not a file of nimc's observations");
    if (json_array_size(tasks) == 0 || json_array_size(tasks) > TASK_LIMIT)
        return nimc_refuse(err, "a step has from 1 to %d tasks", TASK_LIMIT);
    if (nimc_cores_decode(json_object_get(head, "cores"), &replay->node, err) < 0 ||
        read_devices(head, replay, err) < 0 || nimc_step_init(&replay->step, (int)json_array_size(tasks), err) < 0 ||
        nimc_members_decode(step_members, json_object_get(head, "step"), &replay->step, err) < 0)
        return -1;
    if (replay->step.cpus_per_task < 1 || replay->step.cpus_per_task > TASK_LIMIT ||
        replay->step.threads_per_task > TASK_LIMIT ||
        (double)replay->step.ranks_per_task * replay->step.task_count > NIMC_CPU_LIMIT)
        return nimc_refuse(err, "the step's shape is impossible");
    json_array_foreach(tasks, i, each)
        if (nimc_members_decode(mask_members, each, &replay->step.task_cpus[i], err) < 0)
            return -1;
    replay->policy.facts = (struct nimc_facts){.node = &replay->node, .nic = &replay->nic, .step = &replay->step};
    return 0;
}

static int read_queue(const json_t *object, struct replay *replay, struct nimc_error *err)
{
    const struct nimc_member identity[] = {queue_members[0], queue_members[2], queue_members[3], {0}};
    struct nimc_queue which = {0}, *queue;

    if (nimc_members_decode(identity, object, &which, err) < 0)
        return -1;
    if (!(queue = nimc_queues_add(&replay->seen.queues, which.kind, which.interface, which.number)))
        return nimc_refuse(err, "a node has at most %d queues", NIMC_QUEUE_LIMIT);
    if (nimc_members_decode(queue_members, object, queue, err) < 0)
        return -1;
    if (queue->device < 0 || queue->device >= replay->seen.device_count ||
        !hwloc_bitmap_isincluded(queue->moved_cpus, replay->node.cpus))
        return nimc_refuse(err, "a queue has a device or a CPU that the node lacks");
    return 0;
}

static int read_prediction(const json_t *line, struct nimc_prediction *prediction, struct nimc_error *err)
{
    const json_t *slowdowns = json_object_get(line, "slowdowns"), *each;
    size_t i;

    free(prediction->cpus);
    *prediction = NIMC_PREDICTION_NONE;
    if (!(prediction->cpus = calloc(json_array_size(slowdowns) + 1, sizeof(*prediction->cpus))))
        return nimc_fail_memory(err);
    json_array_foreach(slowdowns, i, each)
        if (nimc_members_decode(slowdown_members, each, &prediction->cpus[prediction->cpu_count++], err) < 0)
            return -1;
    return nimc_members_decode(prediction_members, json_object_get(line, "prediction"), prediction, err);
}

static int read_observation(const json_t *line, struct replay *replay, struct nimc_error *err)
{
    struct nimc_observation *seen = &replay->seen;
    struct nimc_load load;
    const json_t *each;
    size_t i;

    seen->prediction = json_object_get(line, "prediction") ? &replay->prediction : NULL;
    seen->load_count = 0;
    if (!seen->prediction && !replay->policy.plan.task_cpus)
        return nimc_refuse(err, "the launch is missing");
    if (nimc_members_decode(observation_members, line, seen, err) < 0 ||
        (seen->prediction && read_prediction(line, &replay->prediction, err) < 0))
        return -1;
    for (int device = 0; device < seen->device_count; device++)
        if (nimc_members_decode(traffic_members, json_array_get(json_object_get(line, "devices"), (size_t)device),
                                &seen->devices[device], err) < 0)
            return -1;
    json_array_foreach(json_object_get(line, "queues"), i, each)
        if (read_queue(each, replay, err) < 0)
            return -1;
    json_array_foreach(json_object_get(line, "loads"), i, each) {
        if (nimc_members_decode(load_members, each, &load, err) < 0)
            return -1;
        if (load.queue < 0 || load.queue >= seen->queues.count || load.cpu < 0 || !(load.share <= NIMC_CPU_LIMIT))
            return nimc_refuse(err, "a load is impossible");
        if (!nimc_observation_add_load(seen, load.queue, load.cpu, load.share))
            return nimc_fail_memory(err);
    }
    nimc_observation_merge_loads(seen);
    return 0;
}

int nimc_observations_replay(char *text,
                             void (*visit)(const struct nimc_observation *seen, const struct nimc_policy *policy,
                                           const char *saved, void *context),
                             void *context, struct nimc_error *err)
{
    struct replay *replay = calloc(1, sizeof(*replay));
    int status = replay ? nimc_observation_init(&replay->seen, err) : nimc_fail_memory(err), number = 0;

    for (char *line; status == 0 && (line = strsep(&text, "\n"));) {
        const bool has_head = replay->policy.facts.node != NULL;
        json_error_t fault;
        json_t *object = *nimc_text_trim(line) ? json_loads(line, 0, &fault) : NULL;

        number++;
        if (!object)
            status =
                *nimc_text_trim(line) && (text || !has_head) ? nimc_refuse(err, "this is not JSON: %s", fault.text) : 0;
        else if (!has_head)
            status = read_head(object, replay, err);
        else if ((status = read_observation(object, replay, err)) == 0 &&
                 (status = nimc_policy_decide(&replay->policy, &replay->seen, err)) == 0)
            visit(&replay->seen, &replay->policy, nimc_json_get_text(object, "decision"), context);
        json_decref(object);
        if (status < 0)
            nimc_error_prefix(err, "line %d", number);
    }
    if (!replay)
        return -1;
    if (status == 0 && !replay->policy.plan.task_cpus)
        status = nimc_refuse(err, "it has no observations");
    nimc_policy_clear(&replay->policy);
    nimc_observation_clear(&replay->seen);
    free(replay->prediction.cpus);
    nimc_step_clear(&replay->step);
    nimc_nic_clear(&replay->nic);
    nimc_node_clear(&replay->node);
    free(replay);
    return status;
}
