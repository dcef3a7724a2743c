#ifndef NIMC_CLI_REPORT_H
#define NIMC_CLI_REPORT_H

/* nimc report. */
int nimc_cli_run_report(int argc, char **argv);

#endif
