#include "spank/remote.h"

#include <slurm/slurm.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/switch.h"
#include "ipc/breaker.h"
#include "ipc/client.h"
#include "spank/describe.h"
#include "spank/extern_step.h"
#include "spank/log.h"
#include "spank/options.h"

static struct nimc_client client;
static struct nimc_task_env
    *env; /* shared with the tasks, which are forked before it is known; NULL if nimc is not asked */
static uint32_t tasks_to_fork, tasks_to_end;
static uint32_t job_id;          /* 0 once the step has been counted */
static struct nimc_error excuse; /* why nimc stays out; it is told once the tasks' output is connected */
static bool excuse_is_for_user;
static bool has_extern_step;

static uint64_t now_s(void)
{
    return (uint64_t)nimc_clock_ns() / 1000000000;
}

/* Whether nimc is to stay out of the step. Only a user who asked for it is told. */
static bool is_kept_out(const struct nimc_config_source *source, const struct nimc_request *request)
{
    struct nimc_error why;
    bool is_everywhere = nimc_switch_is_off(NIMC_SWITCH_CLUSTER, source, &why);

    if (!is_everywhere && !nimc_switch_is_off(NIMC_SWITCH_NODE, source, &why) &&
        nimc_breaker_admits(NIMC_DEFAULT_STATE_DIR, source, now_s(), &why))
        return false;
    (void)nimc_fail(&excuse, "%s; the job runs unchanged", why.text);
    excuse_is_for_user = nimc_request_has_options(request) && (request->is_first_node || !is_everywhere);
    return true;
}

/* At once if the launch has failed, so that the next job need not wait for this one's end. */
static void count_step(void)
{
    if (job_id && client.node_fault.text[0])
        nimc_breaker_count(NIMC_DEFAULT_STATE_DIR, job_id, client.node_fault.text, now_s());
    else if (job_id && client.has_finished)
        nimc_breaker_credit(NIMC_DEFAULT_STATE_DIR, job_id, client.has_acted);
    else
        return;
    job_id = 0;
}

void nimc_remote_start(spank_t spank, int setting_count, char **settings)
{
    struct nimc_config_source source = {.settings = (const char *const *)settings,
                                        .setting_count = (size_t)setting_count};
    struct nimc_request request = {0};

    /* Older releases may run the remote callbacks twice, and the extern step has no task of the user's. */
    if (env || spank_get_item(spank, S_JOB_STEPID, &request.step_id) != ESPANK_SUCCESS ||
        request.step_id == SLURM_EXTERN_CONT)
        return;
    if (request.step_id == SLURM_BATCH_SCRIPT)
        nimc_options_recover(spank);
    nimc_options_fill(&request);
    if (request.mode == NIMC_MODE_UNSET && !nimc_config_may_have_default(&source))
        return;

    void *shared = mmap(NULL, sizeof(*env), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return;
    env = shared;
    if (request.mode == NIMC_MODE_OFF)
        return;

    nimc_describe_step(spank, &request);
    tasks_to_fork = tasks_to_end = request.task_count;
    if (is_kept_out(&source, &request))
        return;
    job_id = request.job_id;
    request.has_extern_step = has_extern_step = nimc_extern_step_ask(job_id);
    client =
        (struct nimc_client){.settings = source.settings, .setting_count = source.setting_count, .say = nimc_log_say};
    nimc_client_start(&client, &request);
}

void nimc_remote_task_forked(spank_t spank)
{
    pid_t pid;

    if (tasks_to_fork == 0)
        return;
    if (spank_get_item(spank, S_TASK_PID, &pid) == ESPANK_SUCCESS)
        nimc_client_add_task(&client, pid);
    /* Slurm lets no task start before this has returned for the last one. */
    if (--tasks_to_fork > 0)
        return;
    if (excuse.text[0])
        nimc_log_say(excuse.text, excuse_is_for_user);
    nimc_client_launch(&client, env);
    count_step();
}

void nimc_remote_task_starting(spank_t spank)
{
    int task;

    if (!env || spank_get_item(spank, S_TASK_ID, &task) != ESPANK_SUCCESS)
        return;

    const struct nimc_variables variables = nimc_describe_variables(spank);
    struct nimc_task_env own = *env;
    if (nimc_describe_is_contained(spank))
        own.limit_file[0] = own.buffer_numa[0] = '\0';
    nimc_task_env_export(&own, (uint32_t)task, &variables);
}

static void finish(void)
{
    nimc_client_finish(&client);
    count_step();
}

/* Here and not only at exit: the node is restored by the time that srun returns, and the user can still be told. */
void nimc_remote_task_ended(void)
{
    if (tasks_to_end > 0 && --tasks_to_end == 0)
        finish();
}

void nimc_remote_end(void)
{
    finish();
    /* The agent may have left an outcome, and died before it had started the waiter. */
    if (client.has_abandoned && !has_extern_step)
        (void)nimc_client_start_waiter(&client, nimc_log_node(), NULL);
    client.has_abandoned = false;
}
