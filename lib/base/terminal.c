#include "base/terminal.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool nimc_terminal_has_colour(FILE *out)
{
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");

    return isatty(fileno(out)) && !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0;
}
