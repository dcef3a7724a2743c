#include "base/program.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define DIGITS "0123456789"

static bool is_among(const char *word, const char *list)
{
    size_t length = strlen(word);

    for (const char *at = list; *at; at += strspn(at, " ")) {
        size_t width = strcspn(at, " ");

        if (width == length && memcmp(at, word, length) == 0)
            return true;
        at += width;
    }
    return false;
}

/* The name up to the first of `ends`. */
static bool stem_is_among(const char *name, const char *ends, const char *list)
{
    char stem[32];

    nimc_text_format(stem, sizeof(stem), "%.*s", (int)strcspn(name, ends), name);
    return is_among(stem, list);
}

bool nimc_program_is_launcher(const char *name)
{
    return stem_is_among(name, ".", /* mpiexec.hydra */
                         "mpirun mpiexec orterun orted prte prted prterun prun oshrun srun salloc slurmd slurmstepd "
                         "slurmctld nimc-agent nimc-node nimc-sensor nimc-recorder") ||
           nimc_text_after(name, "hydra_pmi_") || nimc_text_after(name, "hydra_bstrap_");
}

bool nimc_program_is_interpreter(const char *name)
{
    const char *version = name + strcspn(name, DIGITS);

    return !version[strspn(version, DIGITS ".")] &&
           stem_is_among(name, DIGITS,
                         "sh bash dash zsh ksh csh tcsh python pypy perl ruby Rscript julia java node lua octave");
}

#define MPI_OPTIONS "bind-to map-by rank-by x H host hosts hostfile machinefile rankfile wdir f"
#define CONTAINER_OPTIONS "B bind env env-file H home overlay pwd"

/* With those of their options that a word follows. A number needs no entry: it is never taken for a program. */
static const struct {
    const char *name, *valued_options;
} wrappers[] = {
    {"env", "u C"},
    {"time", "f o"},
    {"timeout", "s k"},
    {"nice", ""},
    {"nohup", ""},
    {"stdbuf", "i o e"},
    {"numactl", "i m N C p P"},
    {"taskset", ""},
    {"likwid-pin", "c C"},
    {"torchrun", ""},
    {"singularity", CONTAINER_OPTIONS},
    {"apptainer", CONTAINER_OPTIONS},
};

/* NULL if the program runs no other. */
static const char *valued_options_of(const char *name)
{
    if (nimc_program_is_interpreter(name))
        return "cp classpath W X o";
    for (size_t i = 0; i < NIMC_COUNT(wrappers); i++)
        if (strcmp(name, wrappers[i].name) == 0)
            return wrappers[i].valued_options;
    return nimc_program_is_launcher(name) ? MPI_OPTIONS : NULL;
}

/* How many words after an option belong to it. */
static int count_values(const char *option, const char *valued_options)
{
    const char *name = option + strspn(option, "-");

    return is_among(name, "mca gmca genv") ? 2 : is_among(name, valued_options);
}

/* A count, a CPU list or mask, a duration, a setting, or a container's image. */
static bool is_argument(const char *word)
{
    const char *dot = strrchr(word, '.');

    return (isdigit((unsigned char)*word) && !word[strspn(word, DIGITS ",.-:xabcdefsmh")]) || strchr(word, '=') ||
           (dot && is_among(dot, ".sif .sqsh"));
}

struct nimc_program nimc_program_of(int count, const char *const *words)
{
    struct nimc_program program = {.name = nimc_text_basename(words[0])};

    for (int i = 1; i < count; i++) {
        const char *valued_options = valued_options_of(program.name);

        if (!valued_options)
            break;
        if (is_among(program.name, "singularity apptainer") && is_among(words[i], "exec run"))
            continue;
        if (nimc_program_is_interpreter(program.name) && i + 1 < count &&
            (is_among(words[i], "-c -lc -ec -xc -uc -euc -exc") ||
             (strcmp(words[i], "-e") == 0 && !strstr(program.name, "sh")))) {
            program.variant = nimc_text_hash(words[i + 1]) | 1;
            break;
        }
        if (words[i][0] == '-')
            i += count_values(words[i], valued_options);
        else if (!is_argument(words[i]) && *nimc_text_basename(words[i]))
            program.name = nimc_text_basename(words[i]);
    }
    return program;
}
