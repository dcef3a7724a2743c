#include "node/cmdline.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/program.h"
#include "base/text.h"

#define MAX_WORDS 32
#define PATIENCE_S 1

struct reading {
    pid_t pid;
    ssize_t length;
    char line[4096];
};

static void *read_line(void *argument)
{
    struct reading *reading = argument;
    char path[PATH_MAX];
    int fd = open(nimc_path(path, "/proc/%d/cmdline", reading->pid), O_RDONLY | O_CLOEXEC);

    if (fd >= 0) {
        reading->length = read(fd, reading->line, sizeof(reading->line) - 1);
        close(fd);
    }
    return NULL;
}

static const char *program_in(const struct reading *reading)
{
    const char *words[MAX_WORDS];
    int count = 0;

    for (const char *word = reading->line; word - reading->line < reading->length && count < MAX_WORDS;
         word += strlen(word) + 1)
        words[count++] = word;
    return count > 0 ? nimc_program_of(count, words).name : "";
}

bool nimc_cmdline_get_program(const struct nimc_thread *thread, char *name, size_t size)
{
    const bool is_interpreter = nimc_program_is_interpreter(thread->name);
    struct timespec deadline;
    pthread_t reader;

    nimc_text_copy(name, size, thread->name);
    if (!is_interpreter && strlen(thread->name) < sizeof(thread->name) - 1)
        return true;
    struct reading *reading = calloc(1, sizeof(*reading));
    if (!reading)
        return true;
    reading->pid = thread->pid;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_S;
    if (pthread_create(&reader, NULL, read_line, reading) == 0 && pthread_timedjoin_np(reader, NULL, &deadline) != 0) {
        pthread_detach(reader);
        return false; /* `reading` is still the reader's */
    }

    const char *whole = program_in(reading);
    if (*whole && (is_interpreter || nimc_text_after(whole, thread->name)))
        nimc_text_copy(name, size, whole);
    free(reading);
    return true;
}
