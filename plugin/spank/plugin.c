/* The SPANK callbacks. nimc.so lives inside Slurm's processes: it links only libc, and never waits without a deadline.
 * A failing callback would drain the node, so each hands over and returns success.
 *
 * There is no slurm_spank_job_epilog(): its mere presence slows the end of every job.
 */
#include <slurm/spank.h>

#include "base/config.h"
#include "spank/describe.h"
#include "spank/extern_step.h"
#include "spank/log.h"
#include "spank/options.h"
#include "spank/remote.h"

SPANK_PLUGIN(nimc, 1)

int slurm_spank_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR || spank_context() == S_CTX_REMOTE)
        nimc_options_register(spank);
    if (spank_context() == S_CTX_LOCAL || spank_context() == S_CTX_ALLOCATOR)
        nimc_task_env_take_back();
    if (spank_context() == S_CTX_ALLOCATOR)
        nimc_options_drop_inherited();
    if (spank_context() == S_CTX_REMOTE)
        nimc_describe_note_container(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_init_post_opt(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_REMOTE)
        nimc_remote_start(spank, argc, argv);
    else
        nimc_options_check();
    return ESPANK_SUCCESS;
}

/* No agent runs for such a step, so nothing else would say that its options are ignored. */
static void explain_if_off(spank_t spank, int setting_count, char **settings)
{
    const struct nimc_config_source source = {.settings = (const char *const *)settings,
                                              .setting_count = (size_t)setting_count};
    struct nimc_request request = {0};
    uint32_t task;

    nimc_options_fill(&request);
    if (nimc_request_needs_mode(&request) && spank_get_item(spank, S_TASK_GLOBAL_ID, &task) == ESPANK_SUCCESS &&
        task == 0 && !nimc_config_may_have_default(&source))
        nimc_log_say(NIMC_REQUEST_NEEDS_MODE_TEXT, true);
}

int slurm_spank_task_post_fork(spank_t spank, int argc, char **argv)
{
    explain_if_off(spank, argc, argv);
    nimc_remote_task_forked(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int argc, char **argv)
{
    (void)argc, (void)argv;
    nimc_remote_task_starting(spank);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int argc, char **argv)
{
    (void)spank, (void)argc, (void)argv;
    nimc_remote_task_ended();
    return ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int argc, char **argv)
{
    if (spank_context() == S_CTX_REMOTE) {
        nimc_remote_end();
        nimc_extern_step_end(spank, argc, argv);
    }
    return ESPANK_SUCCESS;
}
