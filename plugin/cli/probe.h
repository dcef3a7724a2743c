/* nimc probe. */
#ifndef NIMC_CLI_PROBE_H
#define NIMC_CLI_PROBE_H

int nimc_cli_probe(int argc, char **argv);

#endif
