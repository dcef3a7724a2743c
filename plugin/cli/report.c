/* nimc report: what nimc recorded, from the accounting database or from saved sacct output. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/progress.h"
#include "base/text.h"
#include "cli/command.h"
#include "slurm/cluster.h"
#include "slurm/db.h"
#include "slurm/nodes.h"
#include "tools/report/report.h"
#include "tools/report/saved.h"
#include "tools/report/site_text.h"

struct request {
    struct nimc_selection selection;
    const char *start, *end, *all_users, *duplicates, *by, *input, *field;
    const char *formats[NIMC_FORMAT_HTML + 1];
};

/* The jobs on their way into a report. */
struct reading {
    struct nimc_report *report;
    struct nimc_progress progress;
    size_t jobs;
    bool rows_may_show; /* on the same terminal, as they come, perhaps through a pager */
};

static struct reading start_reading(struct nimc_report *report)
{
    struct stat out;
    bool goes_to_file = fstat(STDOUT_FILENO, &out) == 0 && S_ISREG(out.st_mode);

    return (struct reading){report, nimc_progress_on(stderr), 0,
                            report->by == NIMC_BY_JOB && report->table.format != NIMC_FORMAT_HTML && !goes_to_file};
}

/* Rows that appear are progress enough. */
static int add_job(const struct nimc_job *job, void *context, struct nimc_error *err)
{
    struct reading *reading = context;

    if (reading->rows_may_show)
        nimc_progress_clear(&reading->progress);
    else
        nimc_progress_count(&reading->progress, "Reading jobs", reading->jobs++);
    return nimc_report_add(job, reading->report, err);
}

static int choose_format(const struct request *request, enum nimc_format *format, struct nimc_error *err)
{
    *format = NIMC_FORMAT_TEXT;
    for (size_t i = 0; i < NIMC_COUNT(request->formats); i++) {
        if (!request->formats[i])
            continue;
        if (*format != NIMC_FORMAT_TEXT)
            return nimc_refuse(err, "give only one of --parsable2, --csv, --json and --html");
        *format = (enum nimc_format)i;
    }
    return 0;
}

static int check_lists(const struct nimc_selection *selection, struct nimc_error *err)
{
    const char *const lists[][2] = {{"-j", selection->jobs},
                                    {"-u", selection->users},
                                    {"-A", selection->accounts},
                                    {"-r", selection->partitions},
                                    {"-N", selection->nodes}};
    char item[NIMC_NAME_SIZE];
    struct nimc_job_id id;
    struct nimc_nodes nodes = {0};

    for (size_t i = 0; i < NIMC_COUNT(lists); i++) {
        const char *list = lists[i][1];

        if (list && !nimc_select_next(&list, item, sizeof(item)))
            return nimc_refuse(err, "%s has an empty list", lists[i][0]);
    }
    for (const char *jobs = selection->jobs; nimc_select_next(&jobs, item, sizeof(item));)
        if (nimc_job_id_parse(item, &id, err) < 0)
            return -1;
    int status = selection->nodes ? nimc_nodes_parse(&nodes, selection->nodes, err) : 0;
    nimc_nodes_clear(&nodes);
    return status;
}

static int complete_selection(struct request *request, struct nimc_error *err)
{
    struct nimc_selection *selection = &request->selection;

    selection->duplicates = request->duplicates != NULL;
    if (request->all_users)
        selection->users = NULL;
    if (check_lists(selection, err) < 0 ||
        (request->start && nimc_slurm_parse_time(request->start, &selection->start, err) < 0) ||
        (request->end && nimc_slurm_parse_time(request->end, &selection->end, err) < 0))
        return -1;
    if (selection->end != 0 && selection->start > selection->end)
        return nimc_refuse(err, "-S %s is after -E %s", request->start, request->end);
    return 0;
}

static int read_file(const struct request *request, enum nimc_record_field field, struct reading *reading,
                     struct nimc_error *err)
{
    struct nimc_saved saved = {.selection = &request->selection, .field = field, .visit = add_job, .context = reading};
    struct nimc_aggregate *aggregate = &reading->report->aggregate;
    int status = nimc_saved_list(&saved, request->input, err);

    aggregate->unreadable_rows = saved.unreadable_rows;
    aggregate->may_be_forged = saved.may_be_forged;
    aggregate->first_unreadable_line = saved.first_unreadable_line;
    if (status == 0 && saved.job_rows == 0 && saved.step_rows > 0)
        nimc_cli_say("%s has rows of steps (such as 281.0) or pending tasks, but none of a job; save it with sacct -X",
                     saved.name);
    return status;
}

static int read_database(const struct request *request, enum nimc_record_field field, struct reading *reading,
                         struct nimc_error *err)
{
    struct nimc_selection selection = request->selection;
    struct nimc_db db = {0};
    char own_uid[16];

    /* As in sacct. Whose jobs the caller may see is for slurmdbd to say. */
    nimc_text_format(own_uid, sizeof(own_uid), "%u", getuid());
    if (!selection.users && !selection.jobs && !request->all_users && getuid() != 0)
        selection.users = own_uid;
    if (nimc_slurm_begin(err) < 0)
        return -1;
    nimc_progress_show(&reading->progress, "Asking slurmdbd for the jobs");
    int status = nimc_db_list(&db, &selection, field, add_job, reading, err);
    nimc_db_close(&db);
    return status;
}

static void say_notes(const struct nimc_aggregate *aggregate)
{
    char text[NIMC_PARAGRAPH_SIZE];

    if (*nimc_site_text_doubt(aggregate, text))
        nimc_cli_say("%s", text);
    if (*nimc_site_text_skipped(aggregate, text))
        nimc_cli_say("%s", text);
    else if (aggregate->total.jobs == 0 && aggregate->unrecorded_jobs == 0)
        nimc_cli_say("no job matches");
    else if (aggregate->total.jobs == 0)
        nimc_cli_say("found %zu job%s, but no record. A job gets its record when it ends, if it ran with --nimc. For a "
                     "running job, use nimc status -j JOB",
                     aggregate->unrecorded_jobs, aggregate->unrecorded_jobs == 1 ? "" : "s");
}

static void say_steps(const char *jobs)
{
    char item[NIMC_NAME_SIZE];

    while (nimc_select_next(&jobs, item, sizeof(item)))
        if (strchr(item, '.'))
            nimc_cli_say("steps have no record of their own, so for %s this is all of job %.*s", item,
                         (int)strcspn(item, "."), item);
}

int nimc_cli_run_report(int argc, char **argv)
{
    struct request request = {0};
    const struct nimc_cli_option options[] = {
        {"jobs", "LIST", "these jobs, of any day: 281, 281_3, 281+1", &request.selection.jobs, 'j'},
        {"user", "LIST", "these users' jobs, not your own", &request.selection.users, 'u'},
        {"allusers", NULL, "everybody's jobs, as far as PrivateData allows", &request.all_users, 'a'},
        {"accounts", "LIST", "jobs in these accounts", &request.selection.accounts, 'A'},
        {"partition", "LIST", "jobs in these partitions", &request.selection.partitions, 'r'},
        {"nodelist", "NODES", "jobs that ran on any of these nodes", &request.selection.nodes, 'N'},
        {"starttime", "TIME", "jobs from then on, not from midnight: 2024-03-01, now-7days", &request.start, 'S'},
        {"endtime", "TIME", "jobs up to then", &request.end, 'E'},
        {"duplicates", NULL, "every run of a requeued job, not only the last", &request.duplicates, 'D'},
        {"by", "WHAT", "a row for each " NIMC_BY_CHOICES, &request.by, 0},
        {"input", "FILE", "read saved sacct -P output, or standard input for -", &request.input, 'i'},
        {"field", "NAME", "where the records are, if not in nimc.conf's record_field", &request.field, 0},
        {"parsable2", NULL, "print rows with | between their fields", &request.formats[NIMC_FORMAT_PARSABLE], 'P'},
        {"csv", NULL, "print CSV", &request.formats[NIMC_FORMAT_CSV], 0},
        {"json", NULL, "print JSON", &request.formats[NIMC_FORMAT_JSON], 0},
        {"html", NULL, "print one page with charts", &request.formats[NIMC_FORMAT_HTML], 0},
        {0},
    };
    const struct nimc_cli cli = {
        .name = "report",
        .about = "Show what nimc saw and did in finished jobs, and what that cost and saved.\n"
                 "Jobs are selected as in sacct: by default your own, since midnight.\n"
                 "With -j and one job it describes that job in full.",
        .options = options,
    };
    struct nimc_config config;
    struct nimc_report report;
    struct nimc_error err;
    enum nimc_format format;
    enum nimc_by by = NIMC_BY_JOB;

    (void)nimc_cli_parse(&cli, argc, argv, &config);
    if (choose_format(&request, &format, &err) < 0 || (request.by && nimc_by_parse(request.by, &by, &err) < 0) ||
        (request.field && nimc_config_set(&config, "record_field", request.field, false, &err) < 0) ||
        complete_selection(&request, &err) < 0)
        return nimc_cli_report(&err);

    /* Without TZ, the C library looks at the zone's file again for every time that it converts. */
    setenv("TZ", ":/etc/localtime", 0);
    nimc_report_init(&report, stdout, format, by, request.selection.jobs && !request.by);
    report.aggregate.network.watts_per_lane = config.watts_per_lane;
    struct reading reading = start_reading(&report);
    int status = (request.input ? read_file : read_database)(&request, config.record_field, &reading, &err);
    nimc_progress_clear(&reading.progress);
    if (status == 0)
        status = nimc_report_finish(&report, &err);
    if (status == 0) {
        fflush(stdout);
        say_notes(&report.aggregate);
        say_steps(request.selection.jobs);
    }
    nimc_report_clear(&report);
    return status == 0 ? NIMC_EXIT_OK : nimc_cli_report(&err);
}
