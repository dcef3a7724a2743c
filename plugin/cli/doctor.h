#ifndef NIMC_CLI_DOCTOR_H
#define NIMC_CLI_DOCTOR_H

/* nimc doctor. It runs in the nimc command itself, since any helper may be what is broken. Returns an exit status. */
int nimc_cli_doctor(int argc, char **argv);

#endif
