/* nimc train --history, which runs in the helper that has libslurm. */
#ifndef NIMC_CLI_HISTORY_H
#define NIMC_CLI_HISTORY_H

int nimc_cli_train_history(int argc, char **argv);

#endif
