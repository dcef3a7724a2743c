#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

__attribute__((format(printf, 3, 0))) static void compose(struct nimc_error *err, const char *suffix,
                                                          const char *format, va_list args)
{
    char text[sizeof(err->text)];

    (void)vsnprintf(text, sizeof(text), format, args);
    if (suffix)
        nimc_text_append(text, sizeof(text), ": %s", suffix);
    nimc_text_make_line(text);
    memcpy(err->text, text, sizeof(text));
}

void nimc_error_set(struct nimc_error *err, bool bad_input, const char *format, ...)
{
    va_list args;

    if (!err)
        return;
    va_start(args, format);
    compose(err, NULL, format, args);
    va_end(args);
    err->cause = 0;
    err->bad_input = bad_input;
}

void nimc_error_set_errno(struct nimc_error *err, const char *format, ...)
{
    int cause = errno;
    char buffer[128];
    va_list args;

    if (!err)
        return;
    va_start(args, format);
    compose(err, strerror_r(cause, buffer, sizeof(buffer)), format, args);
    va_end(args);
    err->cause = cause;
    err->bad_input = false;
    errno = cause;
}

void nimc_error_prefix(struct nimc_error *err, const char *format, ...)
{
    va_list args;

    if (!err)
        return;
    va_start(args, format);
    compose(err, err->text, format, args);
    va_end(args);
}
