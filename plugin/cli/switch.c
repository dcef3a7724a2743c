/* nimc off and nimc on. They need no agent, no daemon and no valid configuration. */

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/helper.h"
#include "base/install.h"
#include "base/switch.h"
#include "base/text.h"
#include "cli/command.h"
#include "ipc/breaker.h"
#include "tools/doctor/plugstack.h"

#define UNDO_DEADLINE_MS 10000

static void parse(const struct nimc_cli *cli, int argc, char **argv)
{
    struct nimc_config config;
    struct nimc_error fault;

    (void)nimc_cli_parse_leniently(cli, argc, argv, &config, &fault);
}

static bool stat_switch_dir(const struct nimc_config_source *source, struct stat *status)
{
    char path[PATH_MAX];
    char dir[PATH_MAX];

    nimc_switch_path(path, NIMC_SWITCH_CLUSTER, source);
    return stat(nimc_path(dir, "%.*s.", (int)(nimc_text_basename(path) - path), path), status) == 0;
}

/* The configuration that the steps read is the one that the plugstack line names. `doubt` says why they may not look
 * where `source` puts the cluster's switch, or is empty. */
static void follow_line(struct nimc_config_source *source, struct nimc_plugstack *line, struct nimc_error *doubt)
{
    struct nimc_error fault;
    struct stat ours;
    struct stat theirs;
    char path[PATH_MAX];
    bool has_line = nimc_plugstack_find(line, &fault) == 0;
    struct nimc_config_source steps = {.settings = line->settings, .setting_count = line->setting_count};

    *source = steps;
    source->path = nimc_cli_config_option();
    doubt->text[0] = '\0';
    if (!has_line && !source->path)
        (void)nimc_fail(doubt, "%s; name the steps' nimc.conf with --config", fault.text);
    else if (has_line && source->path &&
             !(stat_switch_dir(source, &ours) && stat_switch_dir(&steps, &theirs) && ours.st_dev == theirs.st_dev &&
               ours.st_ino == theirs.st_ino))
        (void)nimc_fail(doubt, "by %s:%d they look for %s; leave out --config", line->file, line->line,
                        nimc_switch_path(path, NIMC_SWITCH_CLUSTER, &steps));
}

static int report_doubt(const char *deed, const struct nimc_config_source *source, const struct nimc_error *doubt)
{
    char path[PATH_MAX];

    nimc_cli_say("%s is %s, but the steps may not look there: %s", nimc_switch_path(path, NIMC_SWITCH_CLUSTER, source),
                 deed, doubt->text);
    return NIMC_EXIT_FAILED;
}

/* For a user, the cause that the file system gives can be as misleading as a missing directory. */
static int report_failure(const struct nimc_cli *cli, struct nimc_error *err)
{
    if (geteuid() != 0 && !err->bad_input)
        (void)nimc_fail(err, "\"nimc %s\" needs root", cli->name);
    return nimc_cli_report(err);
}

/* The steps' agents would, but one may be hung. A login node has none, and nothing to undo. */
static int undo_running_steps(const struct nimc_config_source *source)
{
    struct nimc_helper agent;
    struct nimc_error err;
    char path[PATH_MAX];
    const char *line = NULL;

    if (access(nimc_install_helper(path, "nimc-agent"), F_OK) < 0)
        return NIMC_EXIT_OK;
    if (nimc_helper_start_with(&agent, (const char *[]){"nimc-agent", "release", "jobs", NULL}, source, &err) == 0)
        line = nimc_channel_receive(&agent.channel, nimc_clock_after_ms(UNDO_DEADLINE_MS), &err);

    const bool is_done = line && strcmp(line, "done") == 0;
    if (!is_done)
        nimc_cli_say("undoing the running steps' changes: %s", line ? line + strlen("log ") : err.text);
    nimc_helper_stop(&agent, true, 0);
    return is_done ? NIMC_EXIT_OK : NIMC_EXIT_FAILED;
}

int nimc_cli_off(int argc, char **argv)
{
    const char *cluster = NULL;
    const char *reason = "";
    const struct nimc_cli_option options[] = {
        {"cluster", NULL, "every node that shares the directory of nimc.conf", &cluster, 0},
        {"reason", "TEXT", "what to tell those who ask for nimc", &reason, 0},
        {0},
    };
    const struct nimc_cli cli = {
        .name = "off",
        .about = "Keep nimc out of the jobs on this node until \"nimc on\", also across reboots. New steps run\n"
                 "unchanged at once, and running steps' changes are undone within seconds. Needs root.",
        .options = options,
    };
    struct nimc_plugstack line;
    struct nimc_config_source source = {0};
    struct nimc_error doubt = {0};
    struct nimc_error err;
    char path[PATH_MAX];

    parse(&cli, argc, argv);
    follow_line(&source, &line, &doubt);

    enum nimc_switch which = cluster ? NIMC_SWITCH_CLUSTER : NIMC_SWITCH_NODE;
    if (nimc_switch_turn_off(which, &source, reason, &err) < 0)
        return report_failure(&cli, &err);
    if (!cluster) {
        const bool is_kept = access(nimc_switch_path(path, which, &source), F_OK) == 0;

        printf("nimc is off on this node%s. For all nodes, run nimc off --cluster.\n",
               is_kept ? "" : ", but only until it reboots: " NIMC_DEFAULT_SPOOL_DIR " cannot be written");
        return undo_running_steps(&source);
    }
    if (doubt.text[0])
        return report_doubt("written", &source, &doubt);
    printf("nimc is off on every node that sees %s.\n", nimc_switch_path(path, which, &source));
    return NIMC_EXIT_OK;
}

int nimc_cli_on(int argc, char **argv)
{
    const char *cluster = NULL;
    const struct nimc_cli_option options[] = {{"cluster", NULL, "end a \"nimc off --cluster\"", &cluster, 0}, {0}};
    const struct nimc_cli cli = {
        .name = "on",
        .about = "End a \"nimc off\" on this node, and let it try again if it has stopped after failures. Needs root.",
        .options = options,
    };
    struct nimc_plugstack line;
    struct nimc_config_source source = {0};
    struct nimc_error doubt = {0};
    struct nimc_error err;

    parse(&cli, argc, argv);
    follow_line(&source, &line, &doubt);
    if (nimc_switch_turn_on(cluster ? NIMC_SWITCH_CLUSTER : NIMC_SWITCH_NODE, &source, &err) < 0 ||
        (!cluster && nimc_breaker_reset(NIMC_DEFAULT_STATE_DIR, &err) < 0))
        return report_failure(&cli, &err);
    if (cluster && doubt.text[0])
        return report_doubt("gone", &source, &doubt);
    if (nimc_switch_is_off(NIMC_SWITCH_CLUSTER, &source, NULL))
        puts("nimc is still off for the whole cluster; run nimc on --cluster");
    else if (nimc_switch_is_off(NIMC_SWITCH_NODE, &source, NULL))
        puts("nimc is on for the cluster, but still off on this node; run nimc on");
    else
        puts(cluster ? "nimc is on, except on nodes that are off by themselves."
                     : "nimc is switched on for this node.");
    return NIMC_EXIT_OK;
}
