#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "cli/command.h"
#include "slurm/cluster.h"
#include "tools/status/agents.h"
#include "tools/status/nodes.h"
#include "tools/status/print.h"
#include "tools/status/remote.h"

#define MOST_MEMBERS 32 /* each takes an srun */
#define FIRST_PATIENCE_MS 10000
#define PATIENCE_MS 3000
#define REFRESH_MS 1000
#define END_MS 2000
#define FRAME_LINES 4 /* of the screen, that are no node's */

/* Lines are cut at the screen's edge, so that the worst nodes do not scroll away. */
#define BEGIN_SCREEN "\033[H\033[J\033[?7l"
#define END_SCREEN "\033[?7h"

struct view {
    const char *name; /* the job, as it was typed */
    struct nimc_job_id id;
    bool as_json, refreshes;
    struct nimc_jobs jobs;
    size_t remote_count;
    struct nimc_status_remote remotes[MOST_MEMBERS];
};

static int show_this_node(bool as_json, struct nimc_error *err)
{
    json_t *answer = nimc_status_ask_agents(0, err), *steps = json_object_get(answer, "steps");
    const double hidden = nimc_json_get_number(answer, "hidden_steps");
    const double silent = nimc_json_get_number(answer, "silent_steps");

    if (!answer)
        return -1;
    nimc_status_sort(steps);
    if (as_json)
        return nimc_json_print(stdout, answer, err);
    if (json_array_size(steps) > 0)
        nimc_status_print(stdout, steps, SIZE_MAX);
    else if (hidden + silent == 0)
        puts("No job on this host is using nimc. For a job on other nodes: nimc status -j JOB");
    if (hidden > 0)
        printf("%.0f step(s) of other users are not shown.\n", hidden);
    if (silent > 0)
        printf("%.0f step(s) are not shown, because nimc's process for them did not answer. Try again.\n", silent);
    json_decref(answer);
    return 0;
}

static int say_plainly(const struct view *view, const char *state, const char *rest, struct nimc_error *err)
{
    char message[256];

    nimc_text_format(message, sizeof(message), "Job %s %s", view->name, rest);
    if (view->as_json)
        return nimc_json_print(stdout,
                               json_pack("{s:o, s:s, s:o, s:[]}", "job", nimc_json_text(view->name), "state", state,
                                         "message", nimc_json_text(message), "nodes"),
                               err);
    puts(message);
    return 0;
}

static int tell_state(const struct view *view, enum nimc_job_state state, struct nimc_error *err)
{
    char ended[128];

    if (state == NIMC_JOB_PENDING)
        return say_plainly(view, "pending", "has not started yet.", err);
    if (state == NIMC_JOB_SUSPENDED)
        return say_plainly(view, "suspended", "is suspended.", err);
    nimc_text_format(ended, sizeof(ended), "has ended. See: nimc report -j %s", view->name);
    return say_plainly(view, "ended", ended, err);
}

/* The step is gone or has not come about, most often with its job. */
static int explain_silence(const struct view *view, struct nimc_error *err)
{
    const char *complaint = "its nodes did not answer";
    struct nimc_jobs now;
    const int status = nimc_jobs_find(view->id, &now, err);
    const enum nimc_job_state state = now.state;

    nimc_jobs_clear(&now);
    if (status < 0 || state != NIMC_JOB_RUNNING)
        return status < 0 ? -1 : tell_state(view, state, err);
    for (size_t i = 0; i < view->remote_count; i++)
        complaint = view->remotes[i].complaint[0] ? view->remotes[i].complaint : complaint;
    return nimc_fail(err, "cannot get the status of job %s: %s", view->name, complaint);
}

/* Returns a new array of the nodes, worst first; NULL if none has answered. */
static json_t *ask_nodes(struct view *view, double patience_ms)
{
    const int64_t deadline_ns = nimc_clock_after_ms(patience_ms);
    json_t *nodes = json_array();
    size_t answered = 0;

    for (size_t i = 0; i < view->remote_count; i++)
        nimc_status_remote_ask(&view->remotes[i]);
    for (struct nimc_status_remote *remote = view->remotes; remote < view->remotes + view->remote_count; remote++) {
        const struct nimc_nodes *names = &remote->job->nodes;

        nimc_status_remote_wait(remote, deadline_ns);
        answered += json_object_size(remote->answers);
        for (uint32_t i = 0; i < names->count && (!remote->has_ended || json_object_size(remote->answers) > 0); i++)
            json_array_append_new(nodes,
                                  nimc_status_node(names->names[i], json_object_get(remote->answers, names->names[i])));
    }
    nimc_status_sort(nodes);
    if (answered > 0)
        return nodes;
    json_decref(nodes);
    return NULL;
}

static void draw(const struct view *view, const json_t *nodes)
{
    struct winsize screen = {0};

    (void)ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen);
    printf(BEGIN_SCREEN "Job %s, %zu node(s), worst first. Ctrl-C ends this view.\n", view->name,
           json_array_size(nodes));
    nimc_status_print(stdout, nodes, screen.ws_row > FRAME_LINES ? (size_t)screen.ws_row - FRAME_LINES : SIZE_MAX);
    (void)fputs(END_SCREEN, stdout);
    (void)fflush(stdout);
}

static int show_nodes(struct view *view, struct nimc_error *err)
{
    json_t *nodes = ask_nodes(view, FIRST_PATIENCE_MS);

    if (nodes && nimc_status_count(nodes, "unwatched") == json_array_size(nodes)) {
        json_decref(nodes);
        return say_plainly(view, "unwatched",
                           "is running, but none of its steps is using nimc. It did not ask for nimc, or nimc is "
                           "switched off on its nodes.",
                           err);
    }
    for (; nodes && view->refreshes; nodes = ask_nodes(view, PATIENCE_MS)) {
        draw(view, nodes);
        json_decref(nodes);
        nimc_clock_sleep_until(nimc_clock_after_ms(REFRESH_MS));
    }
    if (!nodes)
        return explain_silence(view, err);
    if (view->as_json)
        return nimc_json_print(
            stdout, json_pack("{s:o, s:s, s:o}", "job", nimc_json_text(view->name), "state", "running", "nodes", nodes),
            err);
    nimc_status_print(stdout, nodes, SIZE_MAX);
    json_decref(nodes);
    (void)fflush(stdout);
    return 0;
}

static int show_job(struct view *view, struct nimc_error *err)
{
    const struct nimc_jobs *jobs = &view->jobs;

    if (nimc_job_id_parse(view->name, &view->id, err) < 0 || nimc_slurm_begin(err) < 0 ||
        nimc_jobs_find(view->id, &view->jobs, err) < 0)
        return -1;
    if (jobs->state == NIMC_JOB_UNKNOWN)
        return nimc_fail(err, "Slurm knows no job %s; if it has ended, see nimc report -j %s", view->name, view->name);
    if (geteuid() != 0 && geteuid() != jobs->uid)
        return nimc_fail(err, "job %s is somebody else's; only its owner and root may see its status", view->name);
    if (jobs->state != NIMC_JOB_RUNNING)
        return tell_state(view, jobs->state, err);
    if (jobs->count > MOST_MEMBERS)
        return nimc_refuse(err,
                           "job %s has %zu running array tasks or components, and at most %d can be shown; name one, "
                           "such as %u_3 or %u+1",
                           view->name, jobs->count, MOST_MEMBERS, view->id.job, view->id.job);
    for (size_t i = 0; i < jobs->count; i++)
        if (nimc_status_remote_start(&view->remotes[view->remote_count++], jobs, i, err) < 0)
            return -1;
    return show_nodes(view, err);
}

static void clear(struct view *view)
{
    const int64_t deadline_ns = nimc_clock_after_ms(END_MS);

    for (size_t i = 0; i < view->remote_count; i++)
        nimc_status_remote_hang_up(&view->remotes[i]);
    for (size_t i = 0; i < view->remote_count; i++)
        nimc_status_remote_stop(&view->remotes[i], deadline_ns);
    nimc_jobs_clear(&view->jobs);
}

int nimc_cli_status(int argc, char **argv)
{
    static char screenful[1 << 16];
    struct view view = {0};
    const char *once = NULL, *json = NULL;
    const struct nimc_cli_option options[] = {
        {"job", "JOB", "a running job, from any host: 281, 281_3 or 281+1", &view.name, 'j'},
        {"once", NULL, "with --job on a terminal: print once, and do not refresh", &once, 0},
        {"json", NULL, "print JSON", &json, 0},
        {0},
    };
    const struct nimc_cli cli = {
        .name = "status",
        .about =
            "Show how much network traffic slows each step on this node, what nimc does, and whose traffic it is.\n"
            "With --job, show that job's nodes, worst first. Only a job's owner and root see its steps.",
        .options = options,
    };
    struct nimc_config config;
    struct nimc_error err;

    /* A screen is written at once, so that it does not flicker and an interrupt leaves the terminal as it was. */
    (void)setvbuf(stdout, screenful, _IOFBF, sizeof(screenful));
    (void)nimc_cli_parse_leniently(&cli, argc, argv, &config, &err);
    view.as_json = json != NULL;
    view.refreshes = !json && !once && isatty(STDOUT_FILENO);

    const int status = view.name ? show_job(&view, &err) : show_this_node(view.as_json, &err);
    clear(&view);
    return status < 0 ? nimc_cli_report(&err) : NIMC_EXIT_OK;
}
