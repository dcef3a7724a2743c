/* The nimc command. It links no compute library: each subcommand runs in the helper that has what it needs. */
#include "config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/install.h"
#include "base/text.h"
#include "cli/command.h"

static const struct {
    const char *name;
    const char *helper; /* NULL for those in own_commands */
    const char *about;
} commands[] = {
    {"survey", "nimc-survey", "see whether traffic would slow jobs here; needs no root and no install"},
    {"status", "nimc-status", "show how much a running job is slowed, where, and by whose traffic"},
    {"run", "nimc-node", "run a command as nimc would run a task, without Slurm"},
    {"plan", "nimc-node", "show what nimc would do, on this node or any other"},
    {"replay", "nimc-node", "show what nimc decided in a step, from its saved observations"},
    {"compare", NULL, "time your own program under each action"},
    {"probe", "nimc-node", "measure the traffic's cost on this node, now"},
    {"calibrate", "nimc-calibrate", "measure what traffic costs on this type of node"},
    {"train", "nimc-model", "fit a model to calibration data, or build the site's history"},
    {"predict", "nimc-model", "query a model, or the analytic estimates"},
    {"simulate", "nimc-simulate", "simulate a job at scale under each action, or a dragonfly network"},
    {"diagnose", "nimc-diagnose", "find the data that contends for memory bandwidth between NUMA nodes"},
    {"load", "nimc-load", "send or receive test traffic"},
    {"report", "nimc-report", "show what nimc recorded in the accounting database"},
    {"monitor", "nimc-monitor", "show the fabric's ports over time, or pass them to the site's monitoring"},
    {"doctor", NULL, "check the install, and say how to fix it"},
    {"restore", "nimc-node", "undo what a crash left on this node"},
    {"off", NULL, "keep nimc out of the jobs on this node, or on all"},
    {"on", NULL, "undo nimc off"},
};

/* These must work on a login node, or on an install that is broken. */
static const struct nimc_cli_command own_commands[] = {
    {"compare", nimc_cli_compare},
    {"doctor", nimc_cli_doctor},
    {"off", nimc_cli_off},
    {"on", nimc_cli_on},
};

static void print_usage(FILE *out)
{
    (void)fputs("Usage: nimc COMMAND [OPTION...]\n\n"
                "Keeps arriving network traffic from slowing the jobs on a node.\n"
                "Jobs ask for it with: srun | sbatch | salloc --nimc=" NIMC_MODE_CHOICES "\n\nCommands:\n",
                out);
    for (size_t i = 0; i < NIMC_COUNT(commands); i++)
        (void)fprintf(out, "  %-10s %s\n", commands[i].name, commands[i].about);
    (void)fputs("\nEach takes --help. \"nimc --version\" prints the version.\n", out);
}

/* In a build tree the helpers lie beside this program. In a shared directory, anybody could have put one there. */
static bool find_beside(char path[PATH_MAX], const char *helper)
{
    char own[PATH_MAX];
    struct stat program, found;

    return realpath("/proc/self/exe", own) && stat(own, &program) == 0 &&
           lstat(nimc_path(path, "%.*s%s", (int)(nimc_text_basename(own) - own), own, helper), &found) == 0 &&
           found.st_uid == program.st_uid;
}

static const char *package_of(const char *helper)
{
    if (strcmp(helper, "nimc-report") == 0 || strcmp(helper, "nimc-status") == 0)
        return "nimc-login";
    if (strcmp(helper, "nimc-simulate") == 0)
        return "nimc-tools, and is built only where SimGrid is installed";
    return strcmp(helper, "nimc-node") == 0 ? "nimc" : "nimc-tools";
}

static int run_helper(const char *helper, char **argv)
{
    char path[PATH_MAX];

    argv[0] = find_beside(path, helper) ? path : (char *)nimc_install_helper(path, helper);
    execv(path, argv);
    if (errno != ENOENT) {
        (void)fprintf(stderr, "nimc: cannot run %s: %s\n", path, strerror(errno));
        return NIMC_EXIT_FAILED;
    }
    (void)fprintf(stderr, "nimc: %s needs %s, which is not installed here; it is in the package %s\n", argv[1], path,
                  package_of(helper));
    /* Every compute node has these two, and they need no root. */
    if (strcmp(argv[1], "plan") == 0 || strcmp(argv[1], "probe") == 0)
        (void)fprintf(stderr, "nimc: to run it on a compute node: srun --exclusive nimc %s\n", argv[1]);
    return NIMC_EXIT_FAILED;
}

/* The history comes from the accounting records, and needs none of the libraries that a model does. */
static bool trains_history(char **argv)
{
    for (char **word = argv + 2; strcmp(argv[1], "train") == 0 && *word && strcmp(*word, "--") != 0; word++)
        if (strcmp(*word, "--history") == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_usage(stderr);
        return NIMC_EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_usage(stdout);
        return NIMC_EXIT_OK;
    }
    if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0) {
        puts(PACKAGE_STRING);
        return NIMC_EXIT_OK;
    }
    if (trains_history(argv))
        return run_helper("nimc-report", argv);
    for (size_t i = 0; i < NIMC_COUNT(commands); i++)
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].helper ? run_helper(commands[i].helper, argv)
                                      : nimc_cli_dispatch(own_commands, NIMC_COUNT(own_commands), argc, argv);
    (void)fprintf(stderr, "nimc: unknown command \"%s\"; see nimc --help\n", argv[1]);
    return NIMC_EXIT_BAD_INPUT;
}
