#include "fuzz.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct target {
    const char *name;
    void (*run)(char *text, size_t size);
} targets[64];
static size_t target_count;
static const struct target *chosen;

struct nimc_error fuzz_err;

void fuzz_register(const char *name, void (*target)(char *text, size_t size))
{
    REQUIRE(target_count < NIMC_COUNT(targets));
    targets[target_count++] = (struct target){name, target};
}

void fuzz_fail(const char *what, const char *file, int line)
{
    (void)fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, what);
    abort();
}

bool fuzz_accepted(int status)
{
    REQUIRE(status >= 0 || (fuzz_err.text[0] && !strpbrk(fuzz_err.text, "\n\r\033")));
    fuzz_err.text[0] = '\0';
    return status >= 0;
}

const char *fuzz_dir(void)
{
    return getenv("NIMC_FUZZ_DIR");
}

const char *fuzz_write(const char *name, const char *bytes, size_t size)
{
    static char path[PATH_MAX];
    char parent[PATH_MAX];

    nimc_path(path, "%s/%s", fuzz_dir(), name);
    REQUIRE(nimc_file_make_dirs(nimc_path(parent, "%.*s", (int)(nimc_text_basename(path) - path), path), 0755, NULL) ==
            0);

    /* Cut afterwards: a file system may flush a file that is emptied and written again. */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(fd >= 0 && write(fd, bytes, size) == (ssize_t)size && ftruncate(fd, (off_t)size) == 0 && close(fd) == 0);
    return path;
}

struct nimc_channel fuzz_channel(const char *bytes, size_t size)
{
    int ends[2];

    REQUIRE(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) == 0);
    REQUIRE(write(ends[1], bytes, size) >= 0 && close(ends[1]) == 0);
    return (struct nimc_channel){.fd = ends[0]};
}

FILE *fuzz_sink(void)
{
    static FILE *sink;

    if (!sink)
        REQUIRE((sink = fopen("/dev/null", "we")) != NULL);
    return sink;
}

/* Without a target, list them. */
int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT(readability-non-const-parameter): libFuzzer's */
{
    const char *name = getenv("NIMC_FUZZ_TARGET");

    (void)argc, (void)argv;
    for (size_t i = 0; i < target_count; i++) {
        if (!name)
            puts(targets[i].name);
        else if (strcmp(name, targets[i].name) == 0)
            chosen = &targets[i];
    }
    if (!name)
        exit(0);
    REQUIRE(chosen && fuzz_dir());
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = malloc(size + 1);

    REQUIRE(text);
    memcpy(text, data, size);
    text[size] = '\0';
    fuzz_err.text[0] = '\0';
    chosen->run(text, size);
    free(text);
    return 0;
}
