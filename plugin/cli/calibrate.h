/* nimc calibrate --part traffic, the default part. */
#ifndef NIMC_CLI_CALIBRATE_H
#define NIMC_CLI_CALIBRATE_H

int nimc_cli_calibrate(int argc, char **argv);

#endif
