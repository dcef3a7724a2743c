/* nimc train --contention. */
#ifndef NIMC_CLI_TRAIN_CONTENTION_H
#define NIMC_CLI_TRAIN_CONTENTION_H

#include <stdbool.h>

/* `output` is a file or a directory. Returns the exit status. */
int nimc_cli_train_contention(char *const *sources, const char *output, bool is_forced, bool as_json);

#endif
