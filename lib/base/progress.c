#include "base/progress.h"

#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define COUNT_PERIOD_MS 100
#define ROWS_PER_CLOCK_READ 256
#define USUAL_COLUMNS 80

struct nimc_progress nimc_progress_on(FILE *out)
{
    return (struct nimc_progress){.out = isatty(fileno(out)) ? out : NULL};
}

static bool is_in_background(FILE *out)
{
    pid_t foreground = tcgetpgrp(fileno(out));

    return foreground > 0 && foreground != getpgrp();
}

/* A line that wraps cannot be rewritten. */
static void cut_to_fit(FILE *out, char *line)
{
    struct winsize size = {0};
    size_t end = (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : USUAL_COLUMNS) - 1U;

    if (end >= strlen(line))
        return;
    while (end > 0 && ((unsigned char)line[end] & 0xc0) == 0x80)
        end--;
    line[end] = '\0';
}

/* Spaces do the wiping, since every terminal has those. */
void nimc_progress_show(struct nimc_progress *progress, const char *format, ...)
{
    char line[256];
    va_list args;

    if (!progress || !progress->out || is_in_background(progress->out))
        return;
    va_start(args, format);
    (void)vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    nimc_text_make_line(line);
    cut_to_fit(progress->out, line);
    (void)fprintf(progress->out, "\r%-*s", progress->width, line);
    (void)fflush(progress->out);
    progress->width = (int)strlen(line);
}

void nimc_progress_count(struct nimc_progress *progress, const char *what, size_t count)
{
    if (!progress || !progress->out || count % ROWS_PER_CLOCK_READ != 0 || nimc_clock_ns() < progress->due_ns)
        return;
    progress->due_ns = nimc_clock_after_ms(COUNT_PERIOD_MS);
    nimc_progress_show(progress, "%s: %zu", what, count);
}

void nimc_progress_clear(struct nimc_progress *progress)
{
    if (!progress || progress->width == 0)
        return;
    (void)fprintf(progress->out, "\r%*s\r", progress->width, "");
    (void)fflush(progress->out);
    progress->width = 0;
}
