#include "support.h"

#include "base/mode.h"
#include "base/units.h"

static void rates_are_read_as_meant(void **state)
{
    static const struct {
        const char *text;
        double bytes_per_s;
    } cases[] = {
        {"500MB/s", 500e6},  {"500 MB/s", 500e6},     {"500MBps", 500e6},         {"500MB", 500e6},
        {"500Mb/s", 62.5e6}, {"500 Mbps", 62.5e6},    {"4Gbit", 500e6},           {"4 gbit/s", 500e6},
        {"0,5GB/s", 500e6},  {"0,500GB/s", 500e6},    {"1.5GiB/s", 1610612736},   {".5GB/S", 500e6},
        {"64KiB/s", 65536},  {"2 MBytes / sec", 2e6}, {"500\xc2\xa0MB/s", 500e6}, {"1000000B/s", 1e6},
    };
    struct nimc_error err;
    double rate;

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(cases); i++) {
        assert_ok(nimc_rate_parse(cases[i].text, &rate, &err), &err);
        assert_near(rate, cases[i].bytes_per_s, 1e-3);
    }
}

static void unclear_rates_are_refused_with_the_cause(void **state)
{
    static const char *const cases[][2] = {
        {"500", "has no unit; write 500MB/s or 500Mbit/s"},
        {"500mb/s", "could be bytes or bits; write 500MB/s or 500Mbit/s"},
        {"4gbps", "could be bytes or bits"},
        {"500M", "could be bytes or bits"},
        {"1,500MB/s", "ambiguous"},
        {"-5MB/s", "positive number"},
        {"", "positive number"},
        {"nan", "positive number"},
        {"0MB/s", "not between"},
        {"99999TB/s", "not between"},
        {"5MB/min", "unknown unit"},
    };
    struct nimc_error err;
    double rate = 7;

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(cases); i++) {
        assert_int_equal(nimc_rate_parse(cases[i][0], &rate, &err), -1);
        assert_contains(err.text, cases[i][1]);
        assert_true(err.bad_input);
    }
    assert_near(rate, 7, 0);
}

static void rates_are_printed_in_a_form_that_is_read_back(void **state)
{
    char text[NIMC_RATE_TEXT_SIZE];

    (void)state;
    assert_string_equal(nimc_rate_format(1.5e9, text), "1.5GB/s");
    assert_string_equal(nimc_rate_format(999.7e6, text), "1GB/s");
    assert_string_equal(nimc_rate_format(0, text), "0B/s");
}

static void windows_need_a_unit_and_a_sane_length(void **state)
{
    struct nimc_error err;
    double ms;

    (void)state;
    assert_ok(nimc_window_parse("0,05 S", &ms, &err), &err);
    assert_near(ms, 50, 1e-9);
    assert_ok(nimc_window_parse("1500µs", &ms, &err), &err);
    assert_near(ms, 1.5, 1e-9);
    assert_int_equal(nimc_window_parse("20", &ms, &err), -1);
    assert_contains(err.text, "has no unit; write 20ms or 20s");
    assert_int_equal(nimc_window_parse("20s", &ms, &err), -1);
    assert_contains(err.text, "from 1ms to 1000ms");
}

static void shares_counts_and_modes(void **state)
{
    struct nimc_error err;
    enum nimc_mode mode;
    uint64_t count;
    double share;

    (void)state;
    assert_ok(nimc_share_parse("7,5 %", &share, &err), &err);
    assert_near(share, 0.075, 1e-12);
    assert_int_equal(nimc_share_parse("5", &share, &err), -1);
    assert_int_equal(nimc_count_parse("-1", 0, UINT64_MAX, &count, &err), -1);
    assert_int_equal(nimc_count_parse("4x", 0, 9, &count, &err), -1);
    assert_ok(nimc_mode_parse("AUTO", &mode, &err), &err);
    assert_int_equal(mode, NIMC_MODE_AUTO);
    assert_int_equal(nimc_mode_parse("au\nto%s", &mode, &err), -1);
    assert_string_equal(err.text, "\"au?to%s\" is not a mode; write auto, reserve, spread, throttle, observe or off");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_are_read_as_meant),
        cmocka_unit_test(unclear_rates_are_refused_with_the_cause),
        cmocka_unit_test(rates_are_printed_in_a_form_that_is_read_back),
        cmocka_unit_test(windows_need_a_unit_and_a_sane_length),
        cmocka_unit_test(shares_counts_and_modes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
