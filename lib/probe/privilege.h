/* Giving up root. */
#ifndef NIMC_PROBE_PRIVILEGE_H
#define NIMC_PROBE_PRIVILEGE_H

#include "base/error.h"

/* Become `user` ("" for nimc, or else nobody) with no other groups, keep only CAP_PERFMON, and gain nothing by exec. A
 * caller that is not root keeps its identity. Call it before starting a thread. */
int nimc_privilege_drop(const char *user, struct nimc_error *err);

#endif
