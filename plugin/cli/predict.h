/* nimc predict. */
#ifndef NIMC_CLI_PREDICT_H
#define NIMC_CLI_PREDICT_H

int nimc_cli_predict(int argc, char **argv);

#endif
