/* Which program a command line really runs. Needs only libc. */
#ifndef NIMC_BASE_PROGRAM_H
#define NIMC_BASE_PROGRAM_H

#include <stdbool.h>
#include <stdint.h>

/* Whether a program of this name only starts others: mpirun, its daemons, srun, nimc's own helpers. */
bool nimc_program_is_launcher(const char *name);

/* Whether it is a shell, or runs somebody's script as python3.11 does. */
bool nimc_program_is_interpreter(const char *name);

struct nimc_program {
    const char *name; /* within the command line */
    uint32_t variant; /* tells one `sh -c TEXT` from another without keeping the text; 0 if there is no such text */
};

/* Look past interpreters, launchers, wrappers and their options: `mpirun -np 4 python train.py` runs train.py. Where
 * nothing follows them, the last of them is the program. `count` is at least 1. */
struct nimc_program nimc_program_of(int count, const char *const *words);

#endif
