#include "facts/placement.h"

#include <stdlib.h>

#include "base/text.h"

const char *nimc_numa_format(uint64_t set, char out[NIMC_NUMA_TEXT_SIZE])
{
    out[0] = '\0';
    for (int numa = 0; numa < NIMC_NUMA_LIMIT; numa++)
        if (set >> numa & 1)
            nimc_text_append(out, (size_t)NIMC_NUMA_TEXT_SIZE, "%s%d", out[0] ? "," : "", numa);
    return out;
}

uint64_t nimc_numa_parse(const char *text)
{
    uint64_t set = 0;

    for (char *end; text && *text >= '0' && *text <= '9'; text = *end == ',' ? end + 1 : NULL) {
        unsigned long numa = strtoul(text, &end, 10);

        if (numa >= NIMC_NUMA_LIMIT)
            break;
        set |= UINT64_C(1) << numa;
        if (!*end)
            return set;
    }
    return 0;
}
