#include "cli/command.h"

#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MAX_OPTIONS 48
#define FIRST_LONG_CODE 256

static struct nimc_config_source source;

const char *nimc_cli_config_option(void)
{
    return source.path;
}

void nimc_cli_say(const char *format, ...)
{
    char line[1024];
    va_list args;

    va_start(args, format);
    (void)vsnprintf(line, sizeof(line), format, args);
    va_end(args);
    nimc_text_make_line(line);
    (void)fprintf(stderr, "nimc: %s\n", line);
}

int nimc_cli_report(const struct nimc_error *err)
{
    nimc_cli_say("%s", err->text);
    return err->bad_input ? NIMC_EXIT_BAD_INPUT : NIMC_EXIT_FAILED;
}

static void print_help(const struct nimc_cli *cli, const struct nimc_cli_option *options, int count)
{
    printf("Usage: nimc %s [OPTION...]%s%s\n\n%s\n\nOptions:\n", cli->name, cli->operands ? " " : "",
           cli->operands ? cli->operands : "", cli->about);
    for (int i = 0; i < count; i++) {
        char spelling[64] = "    ";

        if (options[i].letter)
            nimc_text_format(spelling, sizeof(spelling), "-%c, ", options[i].letter);
        nimc_text_append(spelling, sizeof(spelling), "--%s %s", options[i].name,
                         options[i].argument ? options[i].argument : "");
        printf("  %-26s %s\n", spelling, options[i].help);
    }
}

static int code_of(const struct nimc_cli_option *options, int index)
{
    return options[index].letter ? options[index].letter : FIRST_LONG_CODE + index;
}

static void read_options(const struct nimc_cli *cli, const struct nimc_cli_option *options, int count, int argc,
                         char **argv)
{
    struct option table[MAX_OPTIONS + 1] = {0};
    char letters[2 * MAX_OPTIONS + 3];
    int code;

    /* The options of a command to run are its own. */
    nimc_text_copy(letters, sizeof(letters), cli->operands && strstr(cli->operands, "CMD") ? "+:" : ":");
    for (int i = 0; i < count; i++) {
        table[i] = (struct option){options[i].name, options[i].argument ? required_argument : no_argument, NULL,
                                   code_of(options, i)};
        if (options[i].letter)
            nimc_text_append(letters, sizeof(letters), options[i].argument ? "%c:" : "%c", options[i].letter);
    }
    while ((code = getopt_long(argc, argv, letters, table, NULL)) != -1) {
        int i = 0;

        while (i < count && code_of(options, i) != code)
            i++;
        if (i < count) {
            *options[i].value = options[i].argument ? optarg : "";
            continue;
        }
        if (code == ':')
            nimc_cli_say("%s needs a value; see nimc %s --help", argv[optind - 1], cli->name);
        else if (optopt > 0 && optopt < FIRST_LONG_CODE && !nimc_text_after(argv[optind - 1], "--"))
            nimc_cli_say("unknown option -%c; see nimc %s --help", optopt, cli->name);
        else
            nimc_cli_say("unknown option %s; see nimc %s --help", argv[optind - 1], cli->name);
        exit(NIMC_EXIT_BAD_INPUT);
    }
}

static void say_unexpected(const struct nimc_cli *cli, const char *word)
{
    const struct nimc_cli_option *option = cli->options;

    while (option && option->name && !nimc_text_after(option->name, "job"))
        option++;
    if (option && option->letter == 'j' && isdigit((unsigned char)word[0]))
        nimc_cli_say("unexpected \"%s\"; for a job, write -j %s", word, word);
    else
        nimc_cli_say("unexpected \"%s\"; see nimc %s --help", word, cli->name);
}

int nimc_cli_parse_leniently(const struct nimc_cli *cli, int argc, char **argv, struct nimc_config *config,
                             struct nimc_error *fault)
{
    struct nimc_cli_option options[MAX_OPTIONS];
    const char *help = NULL;
    int count = 0;

    for (; cli->options && cli->options[count].name && count < MAX_OPTIONS - 2; count++)
        options[count] = cli->options[count];
    options[count++] = (struct nimc_cli_option){"config", "FILE", "read FILE in place of nimc.conf", &source.path, 0};
    options[count++] = (struct nimc_cli_option){"help", NULL, "show this help", &help, 'h'};

    read_options(cli, options, count, argc, argv);
    if (help) {
        print_help(cli, options, count);
        exit(NIMC_EXIT_OK);
    }
    if (!cli->operands && optind < argc) {
        say_unexpected(cli, argv[optind]);
        exit(NIMC_EXIT_BAD_INPUT);
    }
    if (nimc_config_load(config, &source, fault) == 0)
        fault->text[0] = '\0';
    return optind;
}

int nimc_cli_parse(const struct nimc_cli *cli, int argc, char **argv, struct nimc_config *config)
{
    struct nimc_error fault;
    int first_operand = nimc_cli_parse_leniently(cli, argc, argv, config, &fault);

    if (fault.text[0])
        exit(nimc_cli_report(&fault));
    return first_operand;
}

int nimc_cli_dispatch(const struct nimc_cli_command *commands, size_t count, int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < count; i++) {
        if (strcmp(argv[1], commands[i].name) != 0)
            continue;
        int status = commands[i].run(argc - 1, argv + 1);
        if (status == NIMC_EXIT_OK && (fflush(stdout) == EOF || ferror(stdout))) {
            nimc_cli_say("cannot write the output");
            return NIMC_EXIT_FAILED;
        }
        return status;
    }
    nimc_cli_say("%s is a helper of nimc; see nimc --help", nimc_text_basename(argv[0]));
    return NIMC_EXIT_BAD_INPUT;
}
