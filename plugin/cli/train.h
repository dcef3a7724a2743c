/* nimc train. */
#ifndef NIMC_CLI_TRAIN_H
#define NIMC_CLI_TRAIN_H

int nimc_cli_train(int argc, char **argv);

#endif
