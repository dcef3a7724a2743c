/* The parts of nimc calibrate that measure memory. */
#ifndef NIMC_CLI_CALIBRATE_MEMORY_H
#define NIMC_CLI_CALIBRATE_MEMORY_H

int nimc_cli_calibrate_sharing(int argc, char **argv);
int nimc_cli_calibrate_bandwidth(int argc, char **argv);

#endif
