#include "support.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/config.h"
#include "base/text.h"
#include "base/trust.h"

static struct nimc_config config;
static struct nimc_error err;

static int load(const char *text, const char *partition)
{
    return nimc_config_load(
        &config, &(struct nimc_config_source){.path = test_write("nimc.conf", text), .partition = partition}, &err);
}

static void an_empty_file_gives_the_defaults(void **state)
{
    (void)state;
    assert_ok(load("", NULL), &err);
    assert_int_equal(config.default_mode, NIMC_MODE_OFF);
    assert_int_equal(config.record_field, NIMC_FIELD_SYSTEM_COMMENT);
    assert_string_equal(config.state_dir, "/run/nimc");
    assert_string_equal(config.device, "");
    assert_near(config.probe_window_ms, 20, 0);
    assert_near(config.min_rate_bytes_per_s, 0, 0);
}

static void a_file_is_read_however_it_was_saved(void **state)
{
    static const char *const texts[] = {
        "default_mode = auto\ndevice = ib0\nmin_rate = 500MB/s\n",
        "\ufeffdefault_mode=auto\r\ndevice=ib0\r\nmin_rate=500MB/s",
        "default_mode = auto\rdevice = ib0\rmin_rate = 500MB/s\r",
        "\tDEFAULT_MODE\t=\tAUTO\n\n    Device = \"ib0\"  # the fabric's\n  min-rate: '0,5 GB/s' ; why\n",
        "# it's a comment\ndefault_mode\xc2\xa0=\xc2\xa0“auto”\ndevice = ib0\nmin_rate = 4Gbit\n",
    };

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(texts); i++) {
        assert_ok(load(texts[i], NULL), &err);
        assert_int_equal(config.default_mode, NIMC_MODE_AUTO);
        assert_string_equal(config.device, "ib0");
        assert_near(config.min_rate_bytes_per_s, 500e6, 0);
        assert_true(nimc_config_may_have_default(&(struct nimc_config_source){.path = test_path("nimc.conf")}));
    }
}

static void utf16_is_read(void **state)
{
    static const char text[] = "\xff\xfe"
                               "d\0e\0v\0i\0c\0e\0=\0x\0\r\0\n\0";

    (void)state;
    struct nimc_config_source source = {.path = test_write_bytes("nimc.conf", text, sizeof(text) - 1)};
    assert_ok(nimc_config_load(&config, &source, &err), &err);
    assert_string_equal(config.device, "x");
}

static void a_fault_is_named_with_its_line_and_the_rest_is_kept(void **state)
{
    static const char *const cases[][2] = {
        {"\nmin_rate = 500\nstate_dir = /x\n", "nimc.conf:2: rate \"500\" has no unit; write 500MB/s or 500Mbit/s"},
        {"state_dir = /x\ndevise = ib0\n", "nimc.conf:2: unknown key \"devise\"; the keys are default_mode, modes"},
        {"just words\nmin_rate = 1\nstate_dir = /x\n", "nimc.conf:1: this line is neither"},
        {"state_dir = /x\ndevice =\n", "nimc.conf:2: device has no value"},
        {"state_dir = /x\nmodel = my.model\n", "nimc.conf:2: \"my.model\" is not an absolute path"},
        {"state_dir = /x\n[gpu]\nshrink = yes\n", "nimc.conf:3: unknown section [gpu]"},
        {"state_dir = /x\n[partition a]\nstate_dir = /y\n", "nimc.conf:3: state_dir holds for the whole node"},
        {"state_dir = /x\n[partition other]\nmodes = fast\n", "nimc.conf:3: \"fast\" is not a mode"},
    };

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(cases); i++) {
        assert_int_equal(load(cases[i][0], "a"), -1);
        assert_contains(err.text, cases[i][1]);
        assert_true(err.bad_input);
        assert_string_equal(config.state_dir, "/x");
    }
}

static void a_partition_overrides_the_plugstack_line_which_overrides_the_file(void **state)
{
    const char *settings[] = {"device=line", "threshold=9%"};
    struct nimc_config_source source = {
        .path = test_write("nimc.conf", "device = file\nthreshold = 1%\nshrink = yes\n"
                                        "[Partition: gpu]\ndevice = section\nmodes = observe,\u00a0auto\n"
                                        "[partition other]\nshrink = no\n"),
        .settings = settings,
        .setting_count = 2,
    };

    (void)state;
    assert_ok(nimc_config_load(&config, &source, &err), &err);
    assert_string_equal(config.device, "line");
    assert_true(config.has_partitions);
    source.partition = "gpu";
    assert_ok(nimc_config_load(&config, &source, &err), &err);
    assert_string_equal(config.device, "section");
    assert_near(config.threshold, 0.09, 1e-12);
    assert_true(config.shrink);
    assert_int_equal(config.modes, 1 << NIMC_MODE_OFF | 1 << NIMC_MODE_OBSERVE | 1 << NIMC_MODE_AUTO);
}

static void a_default_of_off_starts_no_helper(void **state)
{
    (void)state;
    struct nimc_config_source source = {
        .path = test_write("nimc.conf", "# default_mode = auto\ndefault_mode = OFF\nmodel = /m/default.model\n")};
    assert_false(nimc_config_may_have_default(&source));
    test_write("nimc.conf", "default_mode = auto # was off\n");
    assert_true(nimc_config_may_have_default(&source));
    test_write("nimc.conf", "[partition gpu]\n  Default-Mode: observe\n");
    assert_true(nimc_config_may_have_default(&source));
}

static void long_names_paths_and_comments_are_read_whole(void **state)
{
    char partition[NIMC_NAME_SIZE], path[900], text[4096];

    (void)state;
    nimc_text_format(partition, sizeof(partition), "p%063d", 1);
    nimc_text_format(path, sizeof(path), "/a ;b/%0800d", 2);
    nimc_text_format(text, sizeof(text), "[partition %s] # %02000d\nmodel = \"%s\"\n", partition, 3, path);
    assert_ok(load(text, partition), &err);
    assert_string_equal(config.model, path);
}

static void root_refuses_what_others_can_write(void **state)
{
    (void)state;
    test_write("etc/nimc.conf", "device = ib0\n");
    test_link("link", "etc");
    assert_ok(nimc_trust_check(test_path("link/nimc.conf"), &err), &err);

    assert_int_equal(chmod(test_path("etc"), 0777), 0);
    assert_int_equal(nimc_trust_check(test_path("link/nimc.conf"), &err), -1);
    assert_contains(err.text, "/etc, so it is not trusted");

    assert_int_equal(chmod(test_path("etc"), 0755), 0);
    assert_int_equal(chmod(test_path("etc/nimc.conf"), 0666), 0);
    struct nimc_config_source source = {.path = test_path("etc/nimc.conf"), .is_for_slurm = true};
    assert_int_equal(nimc_config_load(&config, &source, &err), -1);
    assert_contains(err.text, "others can write");
    assert_string_equal(config.device, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        test_with_dir(an_empty_file_gives_the_defaults),
        test_with_dir(a_file_is_read_however_it_was_saved),
        test_with_dir(utf16_is_read),
        test_with_dir(a_fault_is_named_with_its_line_and_the_rest_is_kept),
        test_with_dir(a_partition_overrides_the_plugstack_line_which_overrides_the_file),
        test_with_dir(a_default_of_off_starts_no_helper),
        test_with_dir(long_names_paths_and_comments_are_read_whole),
        test_with_dir(root_refuses_what_others_can_write),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
