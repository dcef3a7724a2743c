#include "step/verdict.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/install.h"
#include "base/text.h"
#include "step/preload.h"

int nimc_verdict_send(struct nimc_channel *channel, const struct nimc_verdict *verdict, struct nimc_error *err)
{
    if (nimc_channel_send(channel, err, "action %s", verdict->action) < 0 ||
        nimc_channel_send(channel, err, "reserved %s", verdict->reserved_cpus) < 0 ||
        nimc_channel_send(channel, err, "rate %s", verdict->rate_bytes_per_s) < 0 ||
        nimc_channel_send(channel, err, "buffers %s", verdict->buffer_numa) < 0 ||
        nimc_channel_send(channel, err, "limit %s", verdict->limit_file) < 0)
        return -1;
    return nimc_channel_send(channel, err, "shrunk %u %u %u", verdict->shrunk_task, verdict->shrunk_cpus,
                             verdict->shrunk_threads);
}

void nimc_verdict_read_line(struct nimc_verdict *verdict, const char *line)
{
    const char *value;
    char *rest;

    if ((value = nimc_text_after(line, "action ")))
        nimc_text_copy(verdict->action, sizeof(verdict->action), value);
    if ((value = nimc_text_after(line, "reserved ")))
        nimc_text_copy(verdict->reserved_cpus, sizeof(verdict->reserved_cpus), value);
    if ((value = nimc_text_after(line, "rate ")))
        nimc_text_copy(verdict->rate_bytes_per_s, sizeof(verdict->rate_bytes_per_s), value);
    if ((value = nimc_text_after(line, "limit ")))
        nimc_text_copy(verdict->limit_file, sizeof(verdict->limit_file), value);
    if ((value = nimc_text_after(line, "buffers ")))
        nimc_text_copy(verdict->buffer_numa, sizeof(verdict->buffer_numa), value);
    if ((value = nimc_text_after(line, "shrunk "))) {
        verdict->shrunk_task = (uint32_t)strtoul(value, &rest, 10);
        verdict->shrunk_cpus = (uint32_t)strtoul(rest, &rest, 10);
        verdict->shrunk_threads = (uint32_t)strtoul(rest, NULL, 10);
    }
}

/* Lower the number that follows `key` in a variable, and keep the rest of it. Returns whether the variable is set. */
static bool lower(const struct nimc_environment *environment, const char *name, const char *key, uint32_t most)
{
    const char *value = environment->get(environment->context, name);
    const char *number = value ? strstr(value, key) : NULL;
    char lowered[1024];
    char *rest;

    if (number) {
        number += strlen(key);
        if (strtoul(number, &rest, 10) > most &&
            nimc_text_format(lowered, sizeof(lowered), "%.*s%u%s", (int)(number - value), value, most, rest))
            environment->set(environment->context, name, lowered);
    }
    return value != NULL;
}

/* An empty value only replaces one that the task has inherited. */
static void tell_library(const struct nimc_environment *environment, const char *name, const char *value)
{
    if (value[0] || environment->get(environment->context, name))
        environment->set(environment->context, name, value);
}

static void export_preload(const struct nimc_verdict *verdict, const struct nimc_environment *environment)
{
    char library[PATH_MAX];
    bool is_wanted = (verdict->limit_file[0] || verdict->buffer_numa[0]) &&
                     access(nimc_install_library(library, NIMC_PACE_LIBRARY), R_OK) == 0;

    tell_library(environment, NIMC_PACE_VARIABLE, is_wanted ? verdict->limit_file : "");
    tell_library(environment, NIMC_PLACEMENT_VARIABLE, is_wanted ? verdict->buffer_numa : "");

    const char *before = environment->get(environment->context, "LD_PRELOAD");
    if (!is_wanted && !(before && strstr(before, NIMC_PACE_LIBRARY)))
        return;
    size_t size = (before ? strlen(before) : 0) + 1 + sizeof(library);
    char *list = malloc(size);
    if (!list)
        return;
    nimc_text_copy(list, size, before ? before : "");
    nimc_preload_remove(list);
    if (is_wanted)
        nimc_text_append(list, size, "%s%s", list[0] ? ":" : "", library);
    environment->set(environment->context, "LD_PRELOAD", list);
    free(list);
}

void nimc_verdict_export(const struct nimc_verdict *verdict, uint32_t task, const struct nimc_environment *environment)
{
    static const char *const counts[][2] = {
        {"SLURM_CPUS_PER_TASK", ""},
        /* srun refuses to start if this one disagrees with SLURM_CPUS_PER_TASK. */
        {"SLURM_TRES_PER_TASK", "cpu:"},
        {"SLURM_TRES_PER_TASK", "cpu="},
    };
    char threads[16];

    environment->set(environment->context, "NIMC_ACTION", verdict->action[0] ? verdict->action : "none");
    environment->set(environment->context, "NIMC_RESERVED_CPUS", verdict->reserved_cpus);
    environment->set(environment->context, "NIMC_RATE", verdict->rate_bytes_per_s);
    export_preload(verdict, environment);
    if (verdict->shrunk_cpus == 0 || task != verdict->shrunk_task)
        return;

    for (size_t i = 0; i < NIMC_COUNT(counts); i++)
        (void)lower(environment, counts[i][0], counts[i][1], verdict->shrunk_cpus);
    if (verdict->shrunk_threads == 0)
        return;
    (void)lower(environment, "MKL_NUM_THREADS", "", verdict->shrunk_threads);
    (void)lower(environment, "OPENBLAS_NUM_THREADS", "", verdict->shrunk_threads);
    nimc_text_format(threads, sizeof(threads), "%u", verdict->shrunk_threads);
    if (!lower(environment, "OMP_NUM_THREADS", "", verdict->shrunk_threads))
        environment->set(environment->context, "OMP_NUM_THREADS", threads);
}
