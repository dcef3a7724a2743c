/* What the unit tests share. */
#ifndef NIMC_TESTS_SUPPORT_H
#define NIMC_TESTS_SUPPORT_H

#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

/* A test that runs with an empty directory, test_dir(), which is removed afterwards. */
#define test_with_dir(test) cmocka_unit_test_setup_teardown(test, test_dir_setup, test_dir_teardown)
int test_dir_setup(void **state);
int test_dir_teardown(void **state);
const char *test_dir(void);

/* The path of `name` in the directory. It stays valid for the next seven calls of any function here. */
const char *test_path(const char *name);

/* Write a file there, with its parents. Return its path. */
const char *test_write(const char *name, const char *text);
const char *test_write_bytes(const char *name, const void *bytes, size_t length);

/* Make a symbolic link there, with its parents. */
void test_link(const char *name, const char *target);

/* A small file's text, without its line end. */
const char *test_read(const char *name);

/* The path of a file in the shared test data. Skips the test if it is not there. */
const char *test_shared(const char *name);

#define assert_contains(text, part) test_contains(text, part, __FILE__, __LINE__)
#define assert_near(value, expected, tolerance) test_near(value, expected, tolerance, __FILE__, __LINE__)
#define assert_ok(status, err) test_ok(status, err, __FILE__, __LINE__)
void test_contains(const char *text, const char *part, const char *file, int line);
void test_near(double value, double expected, double tolerance, const char *file, int line);
void test_ok(int status, const struct nimc_error *err, const char *file, int line);

#endif
