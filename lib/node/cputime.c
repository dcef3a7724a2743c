#include "node/cputime.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

#define STAT_LIMIT_BYTES (16 << 20)

enum {
    USER,
    NICE,
    SYSTEM,
    IDLE,
    IOWAIT,
    IRQ,
    SOFTIRQ,
    COLUMN_COUNT
};

int nimc_cputime_sample(const char *root, int cpu_limit, struct nimc_cputime *time, struct nimc_error *err)
{
    char path[PATH_MAX];
    char *table = nimc_file_read(nimc_path(path, "%s/proc/stat", root), STAT_LIMIT_BYTES, NULL, err);
    char *rest = table;

    *time = (struct nimc_cputime){.cpus = table ? calloc((size_t)cpu_limit + 1, sizeof(*time->cpus)) : NULL};
    if (!time->cpus) {
        int status = table ? nimc_fail_memory(err) : -1;
        free(table);
        return status;
    }
    time->cpu_limit = cpu_limit;
    for (char *line; (line = strsep(&rest, "\n")) && nimc_text_after(line, "cpu");) {
        char *at = line + strlen("cpu");
        double ticks[COLUMN_COUNT];

        if (!isdigit((unsigned char)*at))
            continue;
        unsigned long cpu = strtoul(at, &at, 10);
        for (int i = 0; i < COLUMN_COUNT; i++)
            ticks[i] = (double)strtoull(at, &at, 10);
        if (cpu < (unsigned long)cpu_limit)
            time->cpus[cpu] = (struct nimc_cpu_ticks){.work = ticks[USER] + ticks[NICE] + ticks[SYSTEM],
                                                      .interrupts = ticks[IRQ] + ticks[SOFTIRQ],
                                                      .idle = ticks[IDLE] + ticks[IOWAIT]};
    }
    free(table);
    return 0;
}

void nimc_cputime_clear(struct nimc_cputime *time)
{
    free(time->cpus);
    *time = (struct nimc_cputime){0};
}
