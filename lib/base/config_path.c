/* The part of the configuration code that nimc.so links. */
#include "base/config.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/trust.h"
#include "base/units.h"

const char *nimc_config_find(char path[PATH_MAX], const struct nimc_config_source *source)
{
    const char *slurm_conf = getenv("SLURM_CONF");

    if (source->path)
        return nimc_path(path, "%s", source->path);
    for (size_t i = source->setting_count; i-- > 0;)
        if (strncasecmp(source->settings[i], "config=", strlen("config=")) == 0)
            return nimc_path(path, "%s", source->settings[i] + strlen("config="));

    if (slurm_conf && slurm_conf[0] == '/') {
        nimc_path(path, "%.*snimc.conf", (int)(nimc_text_basename(slurm_conf) - slurm_conf), slurm_conf);
        if (access(path, F_OK) == 0)
            return path;
    }
    if (access(nimc_path(path, "%s/nimc.conf", NIMC_SLURMCONFDIR), F_OK) != 0)
        path[0] = '\0';
    return path;
}

/* The file's text, or NULL. Inside slurmstepd, nothing is parsed that a user could have written. */
static char *peek(const struct nimc_config_source *source)
{
    char path[PATH_MAX];

    if (nimc_trust_check(nimc_config_find(path, source), NULL) < 0)
        return NULL;
    return nimc_file_read_text(path, NIMC_CONFIG_LIMIT_BYTES, NULL);
}

static bool may_set_default(const char *line)
{
    char code[256];

    nimc_text_format(code, sizeof(code), "%.*s", (int)strcspn(line, "#;\n"), line);
    return strncasecmp(code, "default", strlen("default")) == 0 && !strcasestr(code, "off");
}

bool nimc_config_may_have_default(const struct nimc_config_source *source)
{
    bool found = false;

    for (size_t i = 0; i < source->setting_count; i++)
        if (may_set_default(source->settings[i]))
            return true;

    char *text = peek(source);
    char *rest = text;
    for (char *line; !found && (line = strsep(&rest, "\n"));)
        found = may_set_default(nimc_text_trim(line));
    free(text);
    return found;
}

static void peek_max_failures(const char *line, uint64_t *most)
{
    char digits[16];

    if (strncasecmp(line, "max_failures", strlen("max_failures")) != 0 &&
        strncasecmp(line, "max-failures", strlen("max-failures")) != 0)
        return;
    line += strcspn(line, "0123456789#;");
    nimc_text_format(digits, sizeof(digits), "%.*s", (int)strspn(line, "0123456789"), line);
    (void)nimc_count_parse(digits, 0, NIMC_MOST_MAX_FAILURES, most, NULL);
}

uint64_t nimc_config_peek_max_failures(const struct nimc_config_source *source)
{
    uint64_t most = NIMC_DEFAULT_MAX_FAILURES;
    char *text = peek(source);
    char *rest = text;

    for (char *line; (line = strsep(&rest, "\n"));)
        peek_max_failures(nimc_text_trim(line), &most);
    free(text);
    for (size_t i = 0; i < source->setting_count; i++)
        peek_max_failures(source->settings[i], &most);
    return most;
}
