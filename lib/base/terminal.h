/* Colour, where it is wanted. */
#ifndef NIMC_BASE_TERMINAL_H
#define NIMC_BASE_TERMINAL_H

#include <stdbool.h>
#include <stdio.h>

#define NIMC_COLOUR_RED "\033[1;31m"
#define NIMC_COLOUR_GREEN "\033[32m"
#define NIMC_COLOUR_YELLOW "\033[33m"
#define NIMC_COLOUR_BLUE "\033[34m"
#define NIMC_COLOUR_MARKED "\033[1;7m"
#define NIMC_COLOUR_END "\033[0m"

/* Whether `out` is a terminal that has colours, and NO_COLOR does not forbid them. */
bool nimc_terminal_has_colour(FILE *out);

#endif
