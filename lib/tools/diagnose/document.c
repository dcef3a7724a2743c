#include "tools/diagnose/document.h"

#include <math.h>

#include "base/json.h"
#include "tools/diagnose/wording.h"

static json_t *count(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *count_if(bool is_known, uint64_t value)
{
    return is_known ? count(value) : json_null();
}

static json_t *contention_to_json(enum nimc_contention contention)
{
    return contention == NIMC_CONTENTION_UNKNOWN ? json_null() : json_boolean(contention == NIMC_CONTENTION_YES);
}

static json_t *ends_to_json(const struct nimc_numa_channel *channel)
{
    bool is_local = channel->to == NIMC_NUMA_OWN || (channel->to >= 0 && channel->to == channel->from);

    return json_pack("{so so so}", "from", count_if(channel->from >= 0, (uint64_t)channel->from), "to",
                     count_if(channel->to >= 0, (uint64_t)channel->to), "remote",
                     nimc_numa_channel_is_remote(channel) ? json_true()
                     : is_local                           ? json_false()
                                                          : json_null());
}

static json_t *channel_to_json(const struct nimc_numa_channel *channel)
{
    json_t *json = ends_to_json(channel), *named = json_object();
    double features[NIMC_CHANNEL_FEATURE_COUNT];

    nimc_numa_channel_features(channel, features);
    for (int i = 0; i < NIMC_CHANNEL_FEATURE_COUNT; i++)
        json_object_set_new(named, nimc_channel_feature_name(i),
                            nimc_channel_feature_is_count(i) && !isnan(features[i]) ? count((uint64_t)features[i])
                                                                                    : nimc_json_number(features[i]));
    json_object_set_new(json, "samples", count(channel->all.samples));
    json_object_set_new(json, "contended", contention_to_json(channel->contention));
    json_object_set_new(json, "features", named);
    return json;
}

static json_t *suspect_to_json(const struct nimc_diagnosis *diagnosis, const struct nimc_suspect *suspect)
{
    static const char *const patterns[] = {NULL, "partitioned", "shared"};
    const struct nimc_object *object = suspect->object;
    json_t *callers = json_array(), *channels = json_array();

    for (int i = 0; i < NIMC_OBJECT_CALLERS && object->callers[i]; i++)
        json_array_append_new(callers, nimc_json_text(object->callers[i]));
    for (const struct nimc_object_channel *use = object->channels; use < object->channels + object->channel_count;
         use++) {
        const struct nimc_numa_channel *channel = &diagnosis->profile->channels[use->channel];
        json_t *json = ends_to_json(channel);

        json_object_set_new(json, "samples", count(use->samples));
        json_object_set_new(json, "contribution", json_real((double)use->samples / (double)channel->all.samples));
        json_array_append_new(channels, json);
    }
    return json_pack("{so ss so so so so so sf so so so so so so}", "name", nimc_json_text(object->name), "kind",
                     nimc_object_kind_name(object->kind), "file", nimc_json_text(object->file), "line",
                     count_if(object->line > 0, (uint64_t)object->line), "function", nimc_json_text(object->function),
                     "callers", callers, "bytes", count_if(object->bytes > 0, object->bytes), "contribution",
                     suspect->contribution, "samples", count(object->loads.samples), "remote_samples",
                     count(suspect->remote), "latency", nimc_json_number(nimc_latencies_mean(&object->loads)),
                     "pattern", nimc_json_text(patterns[nimc_object_pattern(object)]), "advice",
                     nimc_json_text(suspect->remedy ? nimc_remedy_name(suspect->remedy) : NULL), "channels", channels);
}

json_t *nimc_diagnosis_to_json(const struct nimc_diagnosis *diagnosis, size_t limit)
{
    static const char *const bases[] = {"contended", "remote", "all"};
    const struct nimc_access_profile *profile = diagnosis->profile;
    json_t *origins = json_object(), *channels = json_array(), *objects = json_array(), *notes = json_array();
    char finding[NIMC_WORDING_SIZE];

    for (int i = 0; i < NIMC_ORIGIN_COUNT; i++)
        json_object_set_new(origins, nimc_origin_name(i), count(profile->by_origin[i]));
    for (int i = 0; i < profile->channel_count; i++)
        json_array_append_new(channels, channel_to_json(&profile->channels[diagnosis->channel_order[i]]));
    for (size_t i = 0; i < diagnosis->suspect_count && i < limit; i++)
        json_array_append_new(objects, suspect_to_json(diagnosis, &diagnosis->suspects[i]));
    for (int i = 0; i < profile->note_count; i++)
        json_array_append_new(notes, nimc_json_text(profile->notes[i]));
    return json_pack(
        "{si ss so so so so so so so so so ss so so so}", "version", 1, "summary",
        nimc_wording_finding(diagnosis, finding), "sampler",
        nimc_json_text(profile->sampling == NIMC_SAMPLING_UNKNOWN ? NULL : nimc_sampling_name(profile->sampling)),
        "samples", count(profile->loads), "remote_samples", count(diagnosis->remote), "unplaced_samples",
        count(diagnosis->unplaced), "stores", count(profile->stores), "lost", count(profile->lost), "sources", origins,
        "contended", contention_to_json(diagnosis->contention), "classifier",
        diagnosis->tree ? nimc_channel_tree_to_json(diagnosis->tree) : json_null(), "ranked_by",
        bases[diagnosis->basis], "channels", channels, "objects", objects, "notes", notes);
}
