#ifndef NIMC_CLI_SWITCH_H
#define NIMC_CLI_SWITCH_H

int nimc_cli_off(int argc, char **argv);
int nimc_cli_on(int argc, char **argv);

#endif
