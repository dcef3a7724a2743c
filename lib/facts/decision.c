#include "facts/decision.h"

#include <string.h>

struct word {
    const char *name;
    const char *meaning;
};

static const struct word actions[NIMC_ACTION_COUNT] = {
    [NIMC_ACTION_NONE] = {.name = "none"},
    [NIMC_ACTION_THROTTLE] = {.name = "throttle"},
    [NIMC_ACTION_RESERVE] = {.name = "reserve"},
    [NIMC_ACTION_SPREAD] = {.name = "spread"},
};

static const struct word sources[NIMC_SOURCE_COUNT] = {
    [NIMC_SOURCE_NONE] = {.name = "none"},         [NIMC_SOURCE_COUNTERS] = {.name = "counters"},
    [NIMC_SOURCE_ANALYTIC] = {.name = "analytic"}, [NIMC_SOURCE_MODEL] = {.name = "model"},
    [NIMC_SOURCE_HISTORY] = {.name = "history"},
};

static const struct word meters[NIMC_METER_COUNT] = {
    [NIMC_METER_NONE] = {.name = "none"},
    [NIMC_METER_BPF] = {.name = "bpf"},
    [NIMC_METER_PROC] = {.name = "proc"},
};

static const struct word groups[NIMC_GROUP_COUNT] = {
    [NIMC_GROUP_NONE] = {.name = "none"},
    [NIMC_GROUP_TREATED] = {.name = "treated"},
    [NIMC_GROUP_CONTROL] = {.name = "control"},
};

static const struct word reasons[NIMC_REASON_COUNT] = {
    [NIMC_REASON_OFF] = {"off", "nimc is off"},
    [NIMC_REASON_UNSEEN] =
        {"unseen",
         "a script or mpirun starts the processes, so nimc must watch for an idle core, and has seen none yet"},
    [NIMC_REASON_QUIET] = {"quiet", "no traffic was arriving"},
    [NIMC_REASON_OFFLOAD] = {"offload", "the network adapter receives without using a core"},
    [NIMC_REASON_OBSERVE] = {"observe", "nimc was asked only to observe"},
    [NIMC_REASON_CONTROL] = {"control",
                             "the site leaves some jobs alone at random, to measure what nimc saves, and this is one"},
    [NIMC_REASON_HARMLESS] = {"harmless", "the traffic does not slow the tasks"},
    [NIMC_REASON_MEASURING] = {"measuring", "nimc first measures how much CPU time the traffic takes"},
    [NIMC_REASON_MEMORY_BOUND] = {"memory-bound",
                                  "the traffic takes memory bandwidth, and a free core would not change that"},
    [NIMC_REASON_PLACED] = {"placed",
                            "no core is needed, and the traffic's new buffers go to memory with bandwidth to spare"},
    [NIMC_REASON_FILE_SYSTEM] = {"file-system", "it is a file system's threads that take time from the tasks"},
    [NIMC_REASON_TOO_COSTLY] = {"too-costly", "giving up a core would not save enough"},
    [NIMC_REASON_TOO_LATE] = {"too-late", "the traffic began after launch, when no task could give up a core any more"},
    [NIMC_REASON_UNPROVEN] = {"unproven", "a task gives up a core only when its earlier runs show that this pays"},
    [NIMC_REASON_NO_DEVICE] = {"no-device", "the network device was not found"},
    [NIMC_REASON_NOT_ALLOWED] = {"not-allowed", "the site does not allow this mode here"},
    [NIMC_REASON_SWITCHED_OFF] = {"switched-off", "the site switched nimc off while the step ran"},
    [NIMC_REASON_NO_RATE] = {"no-rate", "a throttle needs a rate, and neither --nimc-rate nor the site gives one"},
    [NIMC_REASON_UNPACED] = {"unpaced", "the tasks sent nothing through a library that nimc can throttle"},
    [NIMC_REASON_SHARED] = {"shared", "other jobs may share the node, so nimc may not move the network driver's work"},
    [NIMC_REASON_IMMOVABLE] = {"immovable", "the network driver's work cannot be moved, and a task needs its core"},
    [NIMC_REASON_NO_CONSENT] = {"no-consent",
                                "only a threaded task could give up a core, and that needs --nimc-shrink"},
    [NIMC_REASON_PINNED] = {"pinned", "the job's environment names the CPUs of its threads, so none can be taken"},
    [NIMC_REASON_PACKED] = {"packed", "every core of the job runs a task"},
    [NIMC_REASON_BACKED_OFF] = {"backed-off", "the job turned out to need the reserved core, and got it back"},
    [NIMC_REASON_SATURATED] = {"saturated", "the idle cores are too few to keep up with the traffic"},
    [NIMC_REASON_NO_GAIN] = {"no-gain", "moving the network driver's work did not help, or less traffic got through"},
    [NIMC_REASON_AWAITED] = {"awaited", "the job turned out to wait for the transfer, so the throttle was lifted"},
    [NIMC_REASON_NOT_MOVED] = {"not-moved", "the network driver's work did not run where nimc had put it"},
    [NIMC_REASON_REQUESTED] = {"requested", "the job asked for it"},
    [NIMC_REASON_BACKGROUND] =
        {"background", "--nimc-rate says that this traffic can wait, and more would slow the node that receives it"},
    [NIMC_REASON_RECEIVER] = {"receiver", "more would slow another of the job's nodes, which receives it"},
    [NIMC_REASON_UNKNOWN_ABI] =
        {"unknown-abi", "the tasks use a network library that nimc does not know, so its traffic was not throttled"},
    [NIMC_REASON_LOSSY] = {"lossy", "some UDP packets could not be slowed without losing them, and were let through"},
    [NIMC_REASON_ALL_CORES] = {"all-cores", "each of the job's cores then does only a part of the receive work"},
    [NIMC_REASON_IDLE_SIBLINGS] = {"idle-siblings", "the job's cores have hardware threads that no task uses"},
    [NIMC_REASON_SPECIALIZED_CORE] = {"specialized-core", "Slurm keeps this core free of jobs"},
    [NIMC_REASON_IDLE_CORE] = {"idle-core", "the job has a core to spare"},
    [NIMC_REASON_SHRUNK] = {"shrunk", "a threaded task gave up a core"},
    [NIMC_REASON_OVERRIDDEN] = {"overridden",
                                "somebody else moved some of the network driver's work while the step ran"},
    [NIMC_REASON_FAILED] = {"failed", "nimc failed"},
};

static int find(const struct word *words, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(words[i].name, name) == 0)
            return i;
    return -1;
}

const char *nimc_action_name(enum nimc_action action)
{
    return actions[action].name;
}

const char *nimc_source_name(enum nimc_source source)
{
    return sources[source].name;
}

const char *nimc_meter_name(enum nimc_meter meter)
{
    return meters[meter].name;
}

const char *nimc_group_name(enum nimc_group group)
{
    return groups[group].name;
}

const char *nimc_reason_name(enum nimc_reason reason)
{
    return reasons[reason].name;
}

int nimc_action_find(const char *name)
{
    return find(actions, NIMC_ACTION_COUNT, name);
}

int nimc_source_find(const char *name)
{
    return find(sources, NIMC_SOURCE_COUNT, name);
}

int nimc_meter_find(const char *name)
{
    return find(meters, NIMC_METER_COUNT, name);
}

int nimc_group_find(const char *name)
{
    return find(groups, NIMC_GROUP_COUNT, name);
}

int nimc_reason_find(const char *name)
{
    return find(reasons, NIMC_REASON_COUNT, name);
}

bool nimc_reason_takes_back(enum nimc_reason reason)
{
    return (reason >= NIMC_REASON_BACKED_OFF && reason <= NIMC_REASON_NOT_MOVED) || reason >= NIMC_REASON_OVERRIDDEN ||
           reason == NIMC_REASON_SWITCHED_OFF;
}

enum nimc_action nimc_reason_would_action(enum nimc_reason reason)
{
    if (reason == NIMC_REASON_ALL_CORES || reason == NIMC_REASON_IDLE_SIBLINGS)
        return NIMC_ACTION_SPREAD;
    return reason == NIMC_REASON_IDLE_CORE ? NIMC_ACTION_RESERVE : NIMC_ACTION_NONE;
}

const char *nimc_reason_meaning(enum nimc_reason reason)
{
    return reasons[reason].meaning;
}
