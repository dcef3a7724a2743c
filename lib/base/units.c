#include "base/units.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

#define RATE_MIN_BYTES_PER_S 1e3
#define RATE_MAX_BYTES_PER_S 1e13

int nimc_quantity_split(const char *what, const char *text, double *value, char unit[NIMC_UNIT_SIZE],
                        struct nimc_error *err)
{
    const char *at = text + strspn(text, " \t");
    double digits = 0;
    double scale = 1;
    size_t whole_digits = strspn(at, "0123456789");
    size_t decimals = 0;

    for (; isdigit((unsigned char)*at); at++)
        digits = digits * 10 + (*at - '0');
    if (*at == '.' || *at == ',') {
        decimals = strspn(at + 1, "0123456789");
        if (*at == ',' && decimals == 3 && digits > 0)
            return nimc_refuse(err,
                               "%s \"%.64s\" is ambiguous: drop the comma for thousands, or write a point for decimals",
                               what, text);
        for (at++; isdigit((unsigned char)*at); at++) {
            digits = digits * 10 + (*at - '0');
            scale *= 10;
        }
    }
    if (whole_digits + decimals == 0 || whole_digits + decimals > 30)
        return nimc_refuse(err, "%s \"%.64s\" does not start with a positive number", what, text);
    *value = digits / scale;

    size_t length = 0;
    for (; *at && length + 1 < NIMC_UNIT_SIZE; at++)
        if (!isspace((unsigned char)*at) && *at != '\xc2' && *at != '\xa0')
            unit[length++] = *at;
    unit[length] = '\0';
    return 0;
}

static bool is_one_of(const char *text, const char *const *words)
{
    for (; *words; words++)
        if (strcasecmp(text, *words) == 0)
            return true;
    return false;
}

static void drop_per_second(char *unit)
{
    static const char *const endings[] = {"/s", "/sec", "/second", "ps", NULL};

    for (char *at = unit; *at; at++) {
        if (is_one_of(at, endings)) {
            *at = '\0';
            return;
        }
    }
}

/* Returns the multiplier of "G" or "Gi" at `*unit`, and steps over it. */
static double take_prefix(const char **unit)
{
    static const char prefixes[] = "kmgt";
    const char *prefix = **unit ? strchr(prefixes, tolower((unsigned char)**unit)) : NULL;
    double multiplier = 1;

    if (!prefix)
        return 1;
    bool binary = tolower((unsigned char)(*unit)[1]) == 'i';
    for (const char *power = prefixes; power <= prefix; power++)
        multiplier *= binary ? 1024 : 1000;
    *unit += binary ? 2 : 1;
    return multiplier;
}

int nimc_rate_parse(const char *text, double *bytes_per_s, struct nimc_error *err)
{
    static const char *const bytes[] = {"byte", "bytes", NULL};
    static const char *const bits[] = {"bit", "bits", NULL};
    char unit[NIMC_UNIT_SIZE];
    double value;

    if (nimc_quantity_split("rate", text, &value, unit, err) < 0)
        return -1;
    if (!unit[0])
        return nimc_refuse(err, "rate \"%.64s\" has no unit; write %.15gMB/s or %.15gMbit/s", text, value, value);
    drop_per_second(unit);

    const char *rest = unit;
    double rate = value * take_prefix(&rest);
    /* A small b after a small m, g or t shows that its writer did not use the shift key, not that they meant bits. */
    bool small_b = strcmp(rest, "b") == 0;
    if (!*rest || (small_b && !isupper((unsigned char)unit[0]))) {
        int prefix = rest == unit ? 'M' : toupper((unsigned char)unit[0]);
        return nimc_refuse(err, "rate \"%.64s\" could be bytes or bits; write %.15g%cB/s or %.15g%cbit/s", text, value,
                           prefix, value, prefix);
    }
    if (small_b || is_one_of(rest, bits))
        rate /= 8;
    else if (strcmp(rest, "B") != 0 && !is_one_of(rest, bytes))
        return nimc_refuse(err, "rate \"%.64s\" has an unknown unit; write it like 500MB/s, 1.5GiB/s or 4Gbit/s", text);
    if (rate < RATE_MIN_BYTES_PER_S || rate > RATE_MAX_BYTES_PER_S)
        return nimc_refuse(err, "rate \"%.64s\" is not between 1kB/s and 10TB/s", text);
    *bytes_per_s = rate;
    return 0;
}

int nimc_duration_parse(const char *text, double *ms, struct nimc_error *err)
{
    static const struct {
        double ms;
        const char *const names[5];
    } units[] = {
        {1e-3, {"us", "usec", "\xb5s"}}, /* nimc_quantity_split() drops the first byte of the micro sign */
        {1, {"ms", "msec"}},
        {1e3, {"s", "sec", "second", "seconds"}},
        {60e3, {"min", "minute", "minutes"}},
    };
    char unit[NIMC_UNIT_SIZE];
    double value;

    if (nimc_quantity_split("time", text, &value, unit, err) < 0)
        return -1;
    for (size_t i = 0; i < NIMC_COUNT(units); i++) {
        if (is_one_of(unit, units[i].names)) {
            *ms = value * units[i].ms;
            return 0;
        }
    }
    return nimc_refuse(err, "time \"%.64s\" has %s unit; write %.15gms or %.15gs", text, unit[0] ? "an unknown" : "no",
                       value, value);
}

int nimc_window_parse(const char *text, double *ms, struct nimc_error *err)
{
    double window_ms;

    if (nimc_duration_parse(text, &window_ms, err) < 0)
        return -1;
    if (window_ms < NIMC_WINDOW_MIN_MS || window_ms > NIMC_WINDOW_MAX_MS)
        return nimc_refuse(err, "a probe lasts from %dms to %dms, not \"%.64s\"", NIMC_WINDOW_MIN_MS,
                           NIMC_WINDOW_MAX_MS, text);
    *ms = window_ms;
    return 0;
}

int nimc_share_parse(const char *text, double *share, struct nimc_error *err)
{
    char unit[NIMC_UNIT_SIZE];
    double value;

    if (nimc_quantity_split("share", text, &value, unit, err) < 0)
        return -1;
    if (strcmp(unit, "%") == 0 && value <= 100)
        *share = value / 100;
    else if (!unit[0] && value < 1)
        *share = value;
    else
        return nimc_refuse(err, "share \"%.64s\" is not clear; write a percentage from 0%% to 100%%, like 5%%", text);
    return 0;
}

int nimc_count_parse(const char *text, uint64_t min, uint64_t max, uint64_t *count, struct nimc_error *err)
{
    char *end;

    errno = 0;
    unsigned long long value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || value < min || value > max)
        return nimc_refuse(err, "\"%.64s\" is not a whole number from %llu to %llu", text, (unsigned long long)min,
                           (unsigned long long)max);
    *count = value;
    return 0;
}

int nimc_flag_parse(const char *text, bool *flag, struct nimc_error *err)
{
    static const char *const yes[] = {"yes", "true", "on", "1", NULL};
    static const char *const no[] = {"no", "false", "off", "0", NULL};

    if (!is_one_of(text, yes) && !is_one_of(text, no))
        return nimc_refuse(err, "\"%.64s\" is neither yes nor no", text);
    *flag = is_one_of(text, yes);
    return 0;
}

const char *nimc_rate_format(double bytes_per_s, char out[NIMC_RATE_TEXT_SIZE])
{
    static const char *const units[] = {"B/s", "kB/s", "MB/s", "GB/s", "TB/s"};
    size_t unit = 0;

    for (; bytes_per_s >= 999.5 && unit + 1 < NIMC_COUNT(units); unit++)
        bytes_per_s /= 1000;
    nimc_text_format(out, NIMC_RATE_TEXT_SIZE, "%.3g%s", bytes_per_s, units[unit]);
    return out;
}
