#include "base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool nimc_text_copy(char *out, size_t size, const char *text)
{
    return nimc_text_format(out, size, "%s", text);
}

bool nimc_text_format(char *out, size_t size, const char *format, ...)
{
    va_list args;

    va_start(args, format);
    int length = vsnprintf(out, size, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < size;
}

bool nimc_text_append(char *out, size_t size, const char *format, ...)
{
    size_t used = strlen(out);
    va_list args;

    va_start(args, format);
    int length = vsnprintf(out + used, size - used, format, args);
    va_end(args);
    return length >= 0 && (size_t)length < size - used;
}

char *nimc_text_trim(char *text)
{
    while (isspace((unsigned char)*text) || nimc_text_after(text, NIMC_NO_BREAK_SPACE))
        text += isspace((unsigned char)*text) ? 1 : 2;

    size_t length = strlen(text);
    for (;;) {
        if (length >= 1 && isspace((unsigned char)text[length - 1]))
            length -= 1;
        else if (length >= 2 && nimc_text_after(text + length - 2, NIMC_NO_BREAK_SPACE))
            length -= 2;
        else
            break;
    }
    text[length] = '\0';
    return text;
}

const char *nimc_text_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

const char *nimc_text_basename(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

void nimc_text_make_line(char *text)
{
    for (; *text; text++)
        if ((unsigned char)*text < ' ' || *text == '\x7f')
            *text = '?';
}

uint32_t nimc_text_hash(const char *text)
{
    uint32_t hash = 2166136261U;

    for (; *text; text++)
        hash = (hash ^ (unsigned char)*text) * 16777619U;
    return hash;
}
