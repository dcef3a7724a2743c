/* Where nimc's own files are.
 *
 * The installed tree may be moved as a whole: paths follow from where the running code lies, never from the
 * environment or the working directory. Each call returns `path`.
 */
#ifndef NIMC_BASE_INSTALL_H
#define NIMC_BASE_INSTALL_H

#include <limits.h>

/* A helper program, such as "nimc-agent". */
const char *nimc_install_helper(char path[PATH_MAX], const char *name);

/* A program that users run, such as "nimc-rma". */
const char *nimc_install_program(char path[PATH_MAX], const char *name);

/* nimc.so. */
const char *nimc_install_plugin(char path[PATH_MAX]);

/* A private library. */
const char *nimc_install_library(char path[PATH_MAX], const char *name);

/* A data file, such as "models/default.model". */
const char *nimc_install_data(char path[PATH_MAX], const char *name);

#endif
