#include <stdio.h>
#include <time.h>

#include "base/json.h"
#include "cli/command.h"
#include "record/history_builder.h"
#include "slurm/cluster.h"
#include "slurm/db.h"
#include "tools/report/saved.h"

static int read_file(const char *path, const struct nimc_selection *selection, enum nimc_record_field field,
                     struct nimc_history_builder *builder, struct nimc_error *err)
{
    struct nimc_saved saved = {.selection = selection,
                               .field = field,
                               .refuses_users_text = true,
                               .visit = nimc_history_builder_add,
                               .context = builder};
    int status = nimc_saved_list(&saved, path, err);

    if (status == 0 && saved.unreadable_rows > 0)
        nimc_cli_say("%s: rows that cannot be read were skipped: %zu, the first at line %zu", saved.name,
                     saved.unreadable_rows, saved.first_unreadable_line);
    return status;
}

static int read_database(struct nimc_selection selection, enum nimc_record_field field,
                         struct nimc_history_builder *builder, struct nimc_error *err)
{
    struct nimc_db db = {0};

    if (!selection.start)
        selection.start = time(NULL) - NIMC_HISTORY_LIFE_S;
    if (nimc_slurm_begin(err) < 0)
        return -1;
    int status = nimc_db_list(&db, &selection, field, nimc_history_builder_add, builder, err);
    nimc_db_close(&db);
    return status;
}

static int save(const char *path, const struct nimc_history_builder *builder, bool as_json, struct nimc_error *err)
{
    size_t launches = nimc_history_builder_count_launches(builder), users = 0;

    if (builder->stranger_jobs > 0 && !builder->stranger[0])
        return nimc_refuse(err, "some jobs have no user; save them with sacct -aXP -o " NIMC_SAVED_PLAIN_FORMAT);
    if (builder->jobs == 0)
        return nimc_fail(err, "none of the jobs has a record, so %s was left as it is", path);
    if (nimc_history_save(path, (const struct nimc_history *const *)builder->users, builder->user_count, err) < 0)
        return -1;
    if (builder->stranger_jobs > 0)
        nimc_cli_say("jobs of users whom this host does not know, such as %s, were skipped: %zu", builder->stranger,
                     builder->stranger_jobs);
    for (size_t i = 0; i < builder->user_count; i++)
        users += builder->users[i]->count > 0;
    if (as_json)
        return nimc_json_print(stdout,
                               json_pack("{so sI sI sI sI}", "history", nimc_json_text(path), "jobs",
                                         (json_int_t)builder->jobs, "learned_jobs", (json_int_t)builder->learned_jobs,
                                         "users", (json_int_t)users, "launches", (json_int_t)launches),
                               err);
    printf("Wrote %s: %zu program%s of %zu user%s, learned from %zu of %zu recorded jobs.\n", path, launches,
           launches == 1 ? "" : "s", users, users == 1 ? "" : "s", builder->learned_jobs, builder->jobs);
    return 0;
}

int nimc_cli_train_history(int argc, char **argv)
{
    const char *chosen = NULL, *output = NULL, *input = NULL, *start = NULL, *json = NULL;
    const struct nimc_cli_option options[] = {
        {"history", NULL, "build the site's history, not a model", &chosen, 0},
        {"output", "FILE", "where to write it, if not at nimc.conf's history", &output, 'o'},
        {"input", "FILE", "read saved sacct -P output, or standard input for -", &input, 'i'},
        {"starttime", "TIME", "jobs from then on, not those of the last 90 days", &start, 'S'},
        {"json", NULL, "print JSON", &json, 0},
        {0},
    };
    const struct nimc_cli cli = {
        .name = "train",
        .about = "Build the site's history from the accounting records: the traffic that each user's programs\n"
                 "have met. Run it as root, and copy the file to every node with its owner and mode.",
        .options = options,
    };
    struct nimc_selection selection = {0};
    struct nimc_history_builder builder = {0};
    struct nimc_config config;
    struct nimc_error err;

    (void)nimc_cli_parse(&cli, argc, argv, &config);
    output = output ? output : config.history;
    int status = output[0] ? nimc_history_check_replacing(output, &err)
                           : nimc_refuse(&err, "name the file with --output, or as history in nimc.conf");
    if (status == 0 && start)
        status = nimc_slurm_parse_time(start, &selection.start, &err);
    if (status == 0)
        status = input ? read_file(input, &selection, config.record_field, &builder, &err)
                       : read_database(selection, config.record_field, &builder, &err);
    if (status == 0)
        status = save(output, &builder, json != NULL, &err);
    nimc_history_builder_clear(&builder);
    return status < 0 ? nimc_cli_report(&err) : NIMC_EXIT_OK;
}
