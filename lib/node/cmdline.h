/* Which program a user's process is, from its command line. */
#ifndef NIMC_NODE_CMDLINE_H
#define NIMC_NODE_CMDLINE_H

#include "node/threads.h"

/* The thread's name, whole where the kernel has cut it, or an interpreter's script.
 *
 * A command line is read from its process's memory, which can take for ever, as on a hung file system. Then this gives
 * the thread's own name and returns false, having left a thread behind; do not call it again. */
bool nimc_cmdline_get_program(const struct nimc_thread *thread, char *name, size_t size);

#endif
