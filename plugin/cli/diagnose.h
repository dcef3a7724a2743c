/* nimc diagnose. */
#ifndef NIMC_CLI_DIAGNOSE_H
#define NIMC_CLI_DIAGNOSE_H

int nimc_cli_diagnose(int argc, char **argv);

#endif
