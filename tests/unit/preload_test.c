#include "support.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "act/pacing.h"
#include "base/text.h"
#include "estimate/analytic.h"
#include "ipc/preload.h"
#include "policy/budget.h"

#define OURS "/usr/lib/nimc/" NIMC_PACE_LIBRARY

static void only_the_library_leaves_the_list(void **state)
{
    static const char *const cases[][2] = {
        {"", ""},
        {OURS, ""},
        {OURS ":" OURS, ""},
        {"a.so:" OURS, "a.so"},
        {OURS " a.so", "a.so"},
        {"a.so " OURS ":b.so:/opt/" NIMC_PACE_LIBRARY, "a.so:b.so"},
        {"/my-" NIMC_PACE_LIBRARY " " OURS ".1", "/my-" NIMC_PACE_LIBRARY " " OURS ".1"},
    };
    char list[256];

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(cases); i++) {
        nimc_text_copy(list, sizeof(list), cases[i][0]);
        nimc_preload_remove(list);
        assert_string_equal(list, cases[i][1]);
    }
}

static void the_journal_alone_removes_both_files(void **state)
{
    struct nimc_holder holder = nimc_holder_of(getpid(), 7);
    struct nimc_journal journal;
    struct nimc_pacing limit;
    struct nimc_error err;
    struct stat file;

    (void)state;
    assert_ok(nimc_journal_open(&journal, test_dir(), &err), &err);
    assert_ok(nimc_pacing_open(&limit, &(struct nimc_pace_limit){0}, &journal, test_dir(), &holder, getpid(), geteuid(),
                               &err),
              &err);
    nimc_journal_close(&journal);
    assert_int_equal(stat(limit.path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0644);
    assert_int_equal(stat(limit.shared->bucket_path, &file), 0);
    assert_int_equal(file.st_mode & 0777, 0600);

    assert_ok(nimc_journal_restore(test_dir(), &(struct nimc_release){.pid = holder.pid}, NULL, &err), &err);
    assert_int_equal(access(limit.path, F_OK), -1);
    assert_int_equal(access(limit.shared->bucket_path, F_OK), -1);
    nimc_pacing_close(&limit);
}

static void only_a_node_that_would_suffer_has_a_budget(void **state)
{
    struct nimc_step step = {.rate_bytes_per_s = 100e6, .threshold = 0.05};
    const struct nimc_plan none = {.action = NIMC_ACTION_NONE};
    double budget = nimc_budget_bytes_per_s(&step, NIMC_PATH_ONLOAD, &none);

    (void)state;
    assert_near(nimc_analytic_from_traffic(NIMC_PATH_ONLOAD, 100e6) /
                    nimc_analytic_from_traffic(NIMC_PATH_ONLOAD, budget),
                0.95, 1e-6);
    assert_near(nimc_budget_bytes_per_s(&step, NIMC_PATH_OFFLOAD, &none), 0, 0);
    assert_near(nimc_budget_bytes_per_s(&step, NIMC_PATH_ONLOAD, &(struct nimc_plan){.action = NIMC_ACTION_RESERVE}), 0,
                0);
    step.threshold = 0;
    assert_near(nimc_budget_bytes_per_s(&step, NIMC_PATH_ONLOAD, &none), 100e6, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_the_library_leaves_the_list),
        test_with_dir(the_journal_alone_removes_both_files),
        cmocka_unit_test(only_a_node_that_would_suffer_has_a_budget),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
