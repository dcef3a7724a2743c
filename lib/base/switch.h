/* The off switch: a file that keeps nimc out of jobs for as long as it exists. Its first line may say why.
 *
 * It needs only libc and no key of the configuration, so that it works when the agent or nimc.conf does not.
 */
#ifndef NIMC_BASE_SWITCH_H
#define NIMC_BASE_SWITCH_H

#include "base/config.h"

#define NIMC_SWITCH_REASON_SIZE 200

enum nimc_switch {
    NIMC_SWITCH_CLUSTER, /* nimc.off, beside nimc.conf or else slurm.conf */
    NIMC_SWITCH_NODE,    /* named after the host, where a reboot keeps it */
    NIMC_SWITCH_COUNT,
};

/* Returns `path`. */
const char *nimc_switch_path(char path[PATH_MAX], enum nimc_switch which, const struct nimc_config_source *source);

/* Whether that switch is off. If so, `why` says it in a sentence; it may be NULL. */
bool nimc_switch_is_off(enum nimc_switch which, const struct nimc_config_source *source, struct nimc_error *why);

/* The same for either switch. */
bool nimc_switch_any_is_off(const struct nimc_config_source *source, struct nimc_error *why);

int nimc_switch_turn_off(enum nimc_switch which, const struct nimc_config_source *source, const char *reason,
                         struct nimc_error *err);
int nimc_switch_turn_on(enum nimc_switch which, const struct nimc_config_source *source, struct nimc_error *err);

#endif
