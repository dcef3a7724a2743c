#include "tools/report/report.h"

#include "tools/report/job_text.h"
#include "tools/report/page.h"
#include "tools/report/rows.h"
#include "tools/report/site_text.h"
#include "tools/report/words.h"

#define JSON_VERSION 1

void nimc_report_init(struct nimc_report *report, FILE *out, enum nimc_format format, enum nimc_by by,
                      bool tells_of_one)
{
    *report = (struct nimc_report){.table = {.out = out, .format = format},
                                   .by = by,
                                   .tells_of_one =
                                       tells_of_one && (format == NIMC_FORMAT_TEXT || format == NIMC_FORMAT_HTML)};
    nimc_aggregate_init(&report->aggregate, format == NIMC_FORMAT_HTML && by == NIMC_BY_JOB ? ~0U : 1U << by);
}

static void begin(struct nimc_report *report)
{
    if (report->has_begun)
        return;
    report->has_begun = true;
    if (report->table.format == NIMC_FORMAT_JSON)
        fprintf(report->table.out, "{\n  \"version\": %d,\n  \"by\": \"%s\",\n  \"%s\": ", JSON_VERSION,
                nimc_by_name(report->by), report->by == NIMC_BY_JOB ? "jobs" : "groups");
    if (report->by == NIMC_BY_JOB)
        nimc_rows_job(&report->table, NULL);
    if (report->first.strings)
        nimc_rows_job(&report->table, &report->first);
}

int nimc_report_add(const struct nimc_job *job, void *context, struct nimc_error *err)
{
    struct nimc_report *report = context;
    struct nimc_item item;
    int found = nimc_aggregate_add(&report->aggregate, job, &item, err);

    if (found <= 0 || report->by != NIMC_BY_JOB)
        return found < 0 ? -1 : 0;
    if (report->tells_of_one && report->aggregate.total.jobs == 1)
        return nimc_item_keep(&report->first, &item, err);
    if (report->table.format == NIMC_FORMAT_HTML)
        return 0;
    begin(report);
    nimc_rows_job(&report->table, &item);
    return ferror(report->table.out) ? nimc_fail_errno(err, "cannot write the output") : 0;
}

static void finish_table(struct nimc_report *report)
{
    FILE *out = report->table.out;

    begin(report);
    if (report->by == NIMC_BY_JOB)
        nimc_table_foot(&report->table);
    else
        nimc_rows_groups(&report->table, &report->aggregate.groups[report->by], report->by, SIZE_MAX);

    if (report->table.format == NIMC_FORMAT_JSON) {
        nimc_rows_json_summary(out, &report->aggregate);
        fputs("\n}\n", out);
    } else if (report->table.format == NIMC_FORMAT_TEXT) {
        fputc('\n', out);
        if (report->by != NIMC_BY_JOB)
            nimc_words_print(out, "Columns",
                             "In core-hours: Lost went to arriving traffic, and Spent to reserved cores. Saved is for "
                             "the jobs that nimc helped, and Cost for those that it slowed.");
        nimc_site_text_print(out, &report->aggregate);
    }
}

int nimc_report_finish(struct nimc_report *report, struct nimc_error *err)
{
    const bool is_one = report->first.strings && report->aggregate.total.jobs == 1;

    if (nimc_aggregate_finish(&report->aggregate, err) < 0)
        return -1;
    if (report->table.format == NIMC_FORMAT_HTML && is_one)
        nimc_page_print_job(report->table.out, &report->first, &report->aggregate.network);
    else if (report->table.format == NIMC_FORMAT_HTML)
        nimc_page_print(report->table.out, &report->aggregate);
    else if (is_one)
        nimc_job_text_print(report->table.out, &report->first);
    else if (report->table.format != NIMC_FORMAT_TEXT || report->aggregate.total.jobs > 0)
        finish_table(report);
    return 0;
}

void nimc_report_clear(struct nimc_report *report)
{
    nimc_item_clear(&report->first);
    nimc_aggregate_clear(&report->aggregate);
}
