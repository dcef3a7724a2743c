#include "support.h"

#include <ftw.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

static char dir[PATH_MAX];

static char *next_buffer(void)
{
    static char buffers[8][PATH_MAX];
    static size_t next;

    return buffers[next++ % NIMC_COUNT(buffers)];
}

int test_dir_setup(void **state)
{
    (void)state;
    nimc_path(dir, "/tmp/nimc-test.XXXXXX");
    return mkdtemp(dir) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    (void)status, (void)type, (void)walk;
    return remove(path);
}

int test_dir_teardown(void **state)
{
    (void)state;
    return nftw(dir, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *test_dir(void)
{
    return dir;
}

const char *test_path(const char *name)
{
    return nimc_path(next_buffer(), "%s/%s", dir, name);
}

static const char *path_with_parents(const char *name)
{
    const char *path = test_path(name);
    char parent[PATH_MAX];
    struct nimc_error err;

    nimc_path(parent, "%.*s", (int)(nimc_text_basename(path) - path), path);
    assert_ok(nimc_file_make_dirs(parent, 0755, &err), &err);
    return path;
}

const char *test_write_bytes(const char *name, const void *bytes, size_t length)
{
    const char *path = path_with_parents(name);
    struct nimc_error err;

    assert_ok(nimc_file_replace(path, bytes, length, 0644, &err), &err);
    return path;
}

const char *test_write(const char *name, const char *text)
{
    return test_write_bytes(name, text, strlen(text));
}

void test_link(const char *name, const char *target)
{
    assert_int_equal(symlink(target, path_with_parents(name)), 0);
}

const char *test_read(const char *name)
{
    char *text = next_buffer();

    assert_int_equal(nimc_file_get(test_path(name), text, PATH_MAX), 0);
    return text;
}

const char *test_shared(const char *name)
{
    const char *shared = getenv("NIMC_SHARED");
    const char *path = nimc_path(next_buffer(), "%s/%s", shared ? shared : "../shared", name);

    if (access(path, R_OK) != 0) {
        print_message("skipped: %s is not here\n", path);
        skip();
    }
    return path;
}

void test_contains(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" lacks \"%s\"\n", text, part);
        _fail(file, line);
    }
}

void test_near(double value, double expected, double tolerance, const char *file, int line)
{
    if (!(fabs(value - expected) <= tolerance)) {
        print_error("%.12g is not within %g of %.12g\n", value, tolerance, expected);
        _fail(file, line);
    }
}

void test_ok(int status, const struct nimc_error *err, const char *file, int line)
{
    if (status < 0) {
        print_error("failed: %s\n", err->text);
        _fail(file, line);
    }
}
