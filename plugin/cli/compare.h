/* nimc compare. It needs no compute library, so it runs in nimc itself, on a login node too. */
#ifndef NIMC_CLI_COMPARE_H
#define NIMC_CLI_COMPARE_H

int nimc_cli_compare(int argc, char **argv);

#endif
