#include "record/cover.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

uint32_t nimc_cover_size(const struct nimc_cover *cover)
{
    uint32_t size = 0;

    for (size_t i = 0; i < cover->count; i++)
        size += cover->ranges[i].last - cover->ranges[i].first + 1;
    return size;
}

bool nimc_cover_is_all(const struct nimc_cover *cover)
{
    return nimc_cover_size(cover) == NIMC_COVER_END;
}

static uint32_t common_size(const struct nimc_cover *a, const struct nimc_cover *b)
{
    uint32_t size = 0;

    for (size_t i = 0, j = 0; i < a->count && j < b->count;) {
        struct nimc_range x = a->ranges[i];
        struct nimc_range y = b->ranges[j];
        uint32_t first = x.first > y.first ? x.first : y.first;
        uint32_t last = x.last < y.last ? x.last : y.last;

        if (first <= last)
            size += last - first + 1;
        if (x.last < y.last)
            i++;
        else
            j++;
    }
    return size;
}

bool nimc_cover_meets(const struct nimc_cover *a, const struct nimc_cover *b)
{
    return common_size(a, b) > 0;
}

bool nimc_cover_contains(const struct nimc_cover *whole, const struct nimc_cover *part)
{
    return common_size(whole, part) == nimc_cover_size(part);
}

static void close_narrowest_gap(struct nimc_range *ranges, size_t *count)
{
    size_t best = 1;

    for (size_t i = 2; i < *count; i++)
        if (ranges[i].first - ranges[i - 1].last < ranges[best].first - ranges[best - 1].last)
            best = i;
    ranges[best - 1].last = ranges[best].last;
    (*count)--;
    memmove(&ranges[best], &ranges[best + 1], (*count - best) * sizeof(*ranges));
}

bool nimc_cover_add(struct nimc_cover *cover, const struct nimc_cover *other)
{
    struct nimc_range both[2 * NIMC_COVER_MAX_RANGES];
    size_t count = 0;

    for (size_t i = 0, j = 0; i < cover->count || j < other->count;) {
        bool is_own = j == other->count || (i < cover->count && cover->ranges[i].first < other->ranges[j].first);
        struct nimc_range next = is_own ? cover->ranges[i++] : other->ranges[j++];

        if (count == 0 || next.first > both[count - 1].last + 1)
            both[count++] = next;
        else if (next.last > both[count - 1].last)
            both[count - 1].last = next.last;
    }
    bool fits = count <= NIMC_COVER_MAX_RANGES;
    while (count > NIMC_COVER_MAX_RANGES)
        close_narrowest_gap(both, &count);
    memcpy(cover->ranges, both, count * sizeof(*both));
    cover->count = count;
    return fits;
}

static bool format_ranges(const struct nimc_cover *cover, char *out, size_t size)
{
    bool fits = nimc_text_copy(out, size, cover->count ? "" : "-");

    for (size_t i = 0; fits && i < cover->count; i++) {
        fits = nimc_text_append(out, size, "%s%u", i ? "/" : "", cover->ranges[i].first);
        if (fits && cover->ranges[i].last > cover->ranges[i].first)
            fits = nimc_text_append(out, size, "-%u", cover->ranges[i].last);
    }
    return fits;
}

void nimc_cover_format(const struct nimc_cover *cover, char *out, size_t size)
{
    struct nimc_cover shorter = *cover;

    while (!format_ranges(&shorter, out, size) && shorter.count > 1)
        close_narrowest_gap(shorter.ranges, &shorter.count);
}

static bool take_place(const char **text, uint32_t *place)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    unsigned long value = strtoul(*text, &end, 10);
    *text = end;
    *place = (uint32_t)value;
    return value < NIMC_COVER_END;
}

bool nimc_cover_parse(const char *text, struct nimc_cover *cover)
{
    cover->count = 0;
    if (strcmp(text, "-") == 0)
        return true;
    do {
        struct nimc_range range;

        if (cover->count == NIMC_COVER_MAX_RANGES || !take_place(&text, &range.first))
            return false;
        range.last = range.first;
        if (*text == '-') {
            text++;
            if (!take_place(&text, &range.last) || range.last < range.first)
                return false;
        }
        if (cover->count > 0 && range.first <= cover->ranges[cover->count - 1].last + 1)
            return false;
        cover->ranges[cover->count++] = range;
    } while (*text++ == '/');
    return text[-1] == '\0';
}
