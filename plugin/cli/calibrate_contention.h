/* nimc calibrate --part contention. */
#ifndef NIMC_CLI_CALIBRATE_CONTENTION_H
#define NIMC_CLI_CALIBRATE_CONTENTION_H

int nimc_cli_calibrate_contention(int argc, char **argv);

#endif
