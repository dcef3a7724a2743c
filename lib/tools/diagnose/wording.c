#include "tools/diagnose/wording.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

#define LINE_WIDTH 110
#define NAME_WIDTH_LIMIT 48
#define ADVISED_LIMIT 5

static const char *count_text(char out[NIMC_NUMBER_SIZE], uint64_t count)
{
    return nimc_number_format(out, NIMC_CELL_COUNT, (double)count);
}

static double percent(uint64_t part, uint64_t whole)
{
    return 100.0 * (double)part / (double)whole;
}

const char *nimc_wording_finding(const struct nimc_diagnosis *diagnosis, char out[NIMC_WORDING_SIZE])
{
    const struct nimc_access_profile *profile = diagnosis->profile;
    const char *what = profile->sampling == NIMC_SAMPLING_FAULTS ? "page faults" : "loads";
    const uint64_t to_nowhere = diagnosis->unplaced - diagnosis->from_nowhere;
    char all[NIMC_NUMBER_SIZE], some[NIMC_NUMBER_SIZE];

    out[0] = '\0';
    count_text(all, profile->loads);
    if (diagnosis->contention == NIMC_CONTENTION_YES)
        nimc_text_format(out, NIMC_WORDING_SIZE, "Memory bandwidth is contended on %d of %d remote channels. ",
                         diagnosis->contended_channels, diagnosis->remote_channels);
    else if (diagnosis->contention == NIMC_CONTENTION_NO)
        nimc_text_copy(out, NIMC_WORDING_SIZE, "No channel is contended. ");

    if (profile->loads == 0)
        nimc_text_append(out, NIMC_WORDING_SIZE, "No %s were sampled; try a longer run or a shorter --period.", what);
    else if (diagnosis->remote > 0)
        nimc_text_append(out, NIMC_WORDING_SIZE,
                         "%s of %s sampled %s (%.1f%%) were remote: to another NUMA node's memory.",
                         count_text(some, diagnosis->remote), all, what, percent(diagnosis->remote, profile->loads));
    else if (diagnosis->from_nowhere > 0 ||
             (to_nowhere == profile->loads && profile->by_origin[NIMC_ORIGIN_UNKNOWN] == profile->loads))
        nimc_text_append(out, NIMC_WORDING_SIZE, "nimc cannot tell whether any of the %s sampled %s were remote.", all,
                         what);
    else
        nimc_text_append(out, NIMC_WORDING_SIZE, "No remote accesses among the %s sampled %s%s.", all, what,
                         profile->node_count == 1 ? ": the machine has one NUMA node"
                                                  : ", so they show no contention between NUMA nodes");
    if (to_nowhere > 0 && to_nowhere == profile->loads)
        nimc_text_append(out, NIMC_WORDING_SIZE, " None of them tells which node holds its memory.");
    else if (to_nowhere > 0)
        nimc_text_append(out, NIMC_WORDING_SIZE, " For %s the memory's node is unknown.", count_text(some, to_nowhere));
    if (diagnosis->from_nowhere > 0)
        nimc_text_append(
            out, NIMC_WORDING_SIZE,
            " For %s the CPU's node is unknown: give the machine's layout with --topology, or add a column cpu_node.",
            count_text(some, diagnosis->from_nowhere));
    return out;
}

const char *nimc_wording_origins(const struct nimc_diagnosis *diagnosis, char out[NIMC_WORDING_SIZE])
{
    static const char *const titles[NIMC_ORIGIN_COUNT] = {"unknown",   "L1",         "fill buffer",  "L2",    "L3",
                                                          "local RAM", "remote RAM", "remote cache", "device"};
    const struct nimc_access_profile *profile = diagnosis->profile;

    out[0] = '\0';
    for (int i = 1; i <= NIMC_ORIGIN_COUNT && profile->by_origin[NIMC_ORIGIN_UNKNOWN] < profile->loads; i++) {
        uint64_t samples = profile->by_origin[i % NIMC_ORIGIN_COUNT];

        if (samples > 0)
            nimc_text_append(out, NIMC_WORDING_SIZE, "%s%s %.1f%%",
                             out[0] ? ", " : "The data came from: ", titles[i % NIMC_ORIGIN_COUNT],
                             percent(samples, profile->loads));
    }
    nimc_text_append(out, NIMC_WORDING_SIZE, "%s", out[0] ? "." : "");
    return out;
}

const char *nimc_wording_basis(const struct nimc_diagnosis *diagnosis)
{
    static const char *const bases[] = {"Objects, by their share of the samples in contended channels",
                                        "Objects, by their share of the remote samples",
                                        "Objects, by their share of all samples"};

    return bases[diagnosis->basis];
}

const char *nimc_wording_advice(const struct nimc_diagnosis *diagnosis, const struct nimc_suspect *suspect,
                                char out[NIMC_WORDING_SIZE])
{
    const char *name = suspect->object->name;

    out[0] = '\0';
    if (suspect->remedy == NIMC_REMEDY_COLOCATE)
        nimc_text_format(
            out, NIMC_WORDING_SIZE,
            "Co-locate %.200s. Each part of it is used from one node: let the thread that uses a part write "
            "it first, or place the parts with numa_tonode_memory().",
            name);
    else if (suspect->remedy == NIMC_REMEDY_REPLICATE)
        nimc_text_format(out, NIMC_WORDING_SIZE,
                         "Replicate %.200s. Several nodes read the same parts of it%s: give each node a copy from "
                         "numa_alloc_onnode().%s",
                         name, diagnosis->profile->stores ? ", and hardly write it" : "",
                         diagnosis->profile->stores ? ""
                                                    : " No stores were sampled; if it changes, interleave it instead.");
    else if (suspect->remedy == NIMC_REMEDY_INTERLEAVE)
        nimc_text_format(out, NIMC_WORDING_SIZE,
                         "Interleave %.200s. %s: spread its pages over the nodes with numa_alloc_interleaved().", name,
                         nimc_object_pattern(suspect->object) == NIMC_PATTERN_SHARED
                             ? "Several nodes use the same parts of it, and it is written"
                             : "The samples do not show which node uses which part");
    return out;
}

const char *nimc_wording_end(int node, char out[NIMC_END_SIZE])
{
    if (node >= 0)
        nimc_text_format(out, NIMC_END_SIZE, "%d", node);
    else
        nimc_text_copy(out, NIMC_END_SIZE, node == NIMC_NUMA_OTHER ? "other" : node == NIMC_NUMA_OWN ? "own" : "?");
    return out;
}

static const char *channel_name(const struct nimc_numa_channel *channel, char out[NIMC_NUMBER_SIZE])
{
    char from[NIMC_END_SIZE], to[NIMC_END_SIZE];

    nimc_text_format(out, NIMC_NUMBER_SIZE, "%s > %s", nimc_wording_end(channel->from, from),
                     nimc_wording_end(channel->to, to));
    return out;
}

void nimc_wording_channels(struct nimc_table *table, const struct nimc_diagnosis *diagnosis)
{
    static const char *const answers[] = {"", "no", "YES"};
    static const char *const titles[NIMC_CHANNEL_FEATURE_COUNT] = {">1000",  ">500",   ">200",  ">100",   ">50",
                                                                   "Remote", "cycles", "Local", "cycles", "Samples",
                                                                   "cycles", "LFB",    "cycles"};
    static const int order[NIMC_CHANNEL_FEATURE_COUNT] = {9, 10, 5, 6, 7, 8, 11, 12, 4, 3, 2, 1, 0};
    struct nimc_cell row[NIMC_CHANNEL_FEATURE_COUNT + 3] = {{"channel", "CPU > memory", 12, NIMC_CELL_TEXT, "", 0},
                                                            {"contended", "Contended", 9, NIMC_CELL_TEXT, "", 0}};
    struct nimc_cell *cells = row + 2;
    double features[NIMC_CHANNEL_FEATURE_COUNT];
    char name[NIMC_NUMBER_SIZE];

    for (int i = 0; i < NIMC_CHANNEL_FEATURE_COUNT; i++) {
        bool is_share = order[i] < NIMC_LATENCY_BOUND_COUNT;

        cells[i] = (struct nimc_cell){.key = nimc_channel_feature_name(order[i]),
                                      .title = titles[order[i]],
                                      .width = nimc_channel_feature_is_count(order[i]) ? 9 : 6 - is_share,
                                      .kind = is_share ? NIMC_CELL_RATIO : NIMC_CELL_COUNT};
    }
    nimc_table_head(table, row);
    for (int next = 0; next < diagnosis->profile->channel_count; next++) {
        const struct nimc_numa_channel *channel = &diagnosis->profile->channels[diagnosis->channel_order[next]];

        nimc_numa_channel_features(channel, features);
        row[0].text = channel_name(channel, name);
        row[1].text = answers[channel->contention];
        for (int i = 0; i < NIMC_CHANNEL_FEATURE_COUNT; i++)
            cells[i].number = features[order[i]];
        nimc_table_row(table, row);
    }
    nimc_table_foot(table);
}

static const char *describe_place(const struct nimc_object *object, char out[NIMC_WORDING_SIZE])
{
    out[0] = '\0';
    if (object->kind == NIMC_OBJECT_HEAP) {
        nimc_text_format(out, NIMC_WORDING_SIZE, "allocated%s%s", object->file && object->function ? " in " : "",
                         object->file && object->function ? object->function : "");
        if (object->callers[0])
            nimc_text_append(out, NIMC_WORDING_SIZE, " from %s", object->callers[0]);
    } else if (object->file) {
        nimc_text_format(out, NIMC_WORDING_SIZE, "used most at %s", nimc_text_basename(object->file));
        if (object->line > 0)
            nimc_text_append(out, NIMC_WORDING_SIZE, ":%d", object->line);
    } else if (object->function) {
        nimc_text_format(out, NIMC_WORDING_SIZE, "used most in %s", object->function);
    }
    return out;
}

void nimc_wording_objects(struct nimc_table *table, const struct nimc_diagnosis *diagnosis, size_t limit)
{
    enum {
        NAME,
        SHARE,
        SAMPLES,
        REMOTE,
        LATENCY,
        SIZE,
        CHANNEL,
        ADVICE,
        PLACE
    };
    struct nimc_cell row[] = {
        [NAME] = {"name", "Object", 12, NIMC_CELL_TEXT, "", 0},
        [SHARE] = {"contribution", "Share", 5, NIMC_CELL_RATIO, "", 0},
        [SAMPLES] = {"samples", "Samples", 9, NIMC_CELL_COUNT, "", 0},
        [REMOTE] = {"remote", "Remote", 9, NIMC_CELL_COUNT, "", 0},
        [LATENCY] = {"latency", "Cycles", 6, NIMC_CELL_COUNT, "", 0},
        [SIZE] = {"size", "KiB", 9, NIMC_CELL_COUNT, "", 0},
        [CHANNEL] = {"channel", "Channel", 9, NIMC_CELL_TEXT, "", 0},
        [ADVICE] = {"advice", "Advice", 10, NIMC_CELL_TEXT, "", 0},
        [PLACE] = {"place", "Where", 0, NIMC_CELL_TEXT, "", 0},
        {0},
    };
    const struct nimc_suspect *end =
        diagnosis->suspects + (limit < diagnosis->suspect_count ? limit : diagnosis->suspect_count);
    char channel[NIMC_NUMBER_SIZE], place[NIMC_WORDING_SIZE];

    for (const struct nimc_suspect *suspect = diagnosis->suspects; suspect < end; suspect++)
        row[NAME].width = (int)fmax(row[NAME].width, (double)strnlen(suspect->object->name, NAME_WIDTH_LIMIT));
    nimc_table_head(table, row);
    for (const struct nimc_suspect *suspect = diagnosis->suspects; suspect < end; suspect++) {
        const struct nimc_object *object = suspect->object;

        row[NAME].text = object->name;
        row[SHARE].number = suspect->contribution;
        row[SAMPLES].number = (double)object->loads.samples;
        row[REMOTE].number = (double)suspect->remote;
        row[LATENCY].number = nimc_latencies_mean(&object->loads);
        row[SIZE].number = object->bytes ? ceil((double)object->bytes / 1024) : NAN;
        row[CHANNEL].text = suspect->worst_channel < 0
                                ? ""
                                : channel_name(&diagnosis->profile->channels[suspect->worst_channel], channel);
        row[ADVICE].text = nimc_remedy_name(suspect->remedy);
        row[PLACE].text = describe_place(object, place);
        nimc_table_row(table, row);
    }
    nimc_table_foot(table);
}

static void put_wrapped(FILE *out, const char *lead, const char *text)
{
    char line[NIMC_WORDING_SIZE];

    for (bool is_first = true; *text; is_first = false) {
        const char *space = strlen(text) > LINE_WIDTH ? memrchr(text, ' ', LINE_WIDTH) : NULL;
        size_t length = space ? (size_t)(space - text) : strlen(text);

        fprintf(out, "%*s", (int)strlen(lead), is_first ? lead : "");
        nimc_text_format(line, sizeof(line), "%.*s", (int)length, text);
        nimc_table_put_text(out, NIMC_FORMAT_TEXT, line);
        putc('\n', out);
        text += length + (space != NULL);
    }
}

void nimc_diagnosis_print(FILE *out, const struct nimc_diagnosis *diagnosis, size_t limit)
{
    struct nimc_table table = {.out = out, .format = NIMC_FORMAT_TEXT};
    char text[NIMC_WORDING_SIZE];

    put_wrapped(out, "", nimc_wording_finding(diagnosis, text));
    put_wrapped(out, "", nimc_wording_origins(diagnosis, text));
    if (diagnosis->suspect_count > 0) {
        fputs("\nChannels, from the CPU's NUMA node to the memory's\n", out);
        nimc_wording_channels(&table, diagnosis);
        put_wrapped(out, "", NIMC_WORDING_CHANNEL_LEGEND);
        fprintf(out, "\n%s\n", nimc_wording_basis(diagnosis));
        nimc_wording_objects(&table, diagnosis, limit);
    }
    if (diagnosis->suspect_count > limit)
        fprintf(out, "and %zu more; see --top\n", diagnosis->suspect_count - limit);
    for (size_t i = 0, advised = 0; i < diagnosis->suspect_count && i < limit && advised < ADVISED_LIMIT; i++) {
        if (*nimc_wording_advice(diagnosis, &diagnosis->suspects[i], text)) {
            fputs(advised++ ? "" : "\nAdvice\n", out);
            put_wrapped(out, "- ", text);
        }
    }
    for (int i = 0; i < diagnosis->profile->note_count; i++) {
        fputs(i ? "" : "\nNotes\n", out);
        put_wrapped(out, "- ", diagnosis->profile->notes[i]);
    }
}
