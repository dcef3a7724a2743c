#include "base/channel.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

#define SEND_DEADLINE_MS 1000
#define FIRST_BUFFER_BYTES 4096

static int fail_with(struct nimc_error *err, int cause)
{
    errno = cause;
    if (cause != ETIMEDOUT && cause != EPIPE && cause != ECONNRESET)
        return nimc_fail_errno(err, "it cannot be reached");
    nimc_error_set(err, false, "%s", cause == ETIMEDOUT ? "it did not answer in time" : "it ended unexpectedly");
    if (err)
        err->cause = cause == ETIMEDOUT ? ETIMEDOUT : EPIPE;
    return -1;
}

static int await(int fd, short events, int64_t deadline_ns, struct nimc_error *err)
{
    int ready = nimc_clock_wait_fd(fd, events, deadline_ns);

    return ready > 0 ? 0 : fail_with(err, ready == 0 ? ETIMEDOUT : errno);
}

int nimc_channel_send(struct nimc_channel *channel, struct nimc_error *err, const char *format, ...)
{
    int64_t deadline_ns = nimc_clock_after_ms(SEND_DEADLINE_MS);
    int status = 0;
    va_list args;
    char *line;

    va_start(args, format);
    int length = vasprintf(&line, format, args);
    va_end(args);
    if (length < 0)
        return nimc_fail_memory(err);
    nimc_text_make_line(line);
    line[length++] = '\n';

    for (ssize_t sent = 0; sent < length && status == 0;) {
        ssize_t count = send(channel->fd, line + sent, (size_t)(length - sent), MSG_NOSIGNAL | MSG_DONTWAIT);
        if (count >= 0)
            sent += count;
        else if (errno == EAGAIN || errno == EINTR)
            status = await(channel->fd, POLLOUT, deadline_ns, err);
        else
            status = fail_with(err, errno);
    }
    free(line);
    return status;
}

static int fill(struct nimc_channel *channel, int64_t deadline_ns, struct nimc_error *err)
{
    if (channel->taken > 0) {
        channel->used -= channel->taken;
        memmove(channel->buffer, channel->buffer + channel->taken, channel->used);
        channel->taken = 0;
    }
    if (channel->used == channel->size) {
        size_t size = channel->size ? 2 * channel->size : FIRST_BUFFER_BYTES;
        if (size > NIMC_CHANNEL_LINE_LIMIT_BYTES)
            return nimc_fail(err, "it sent a line of over %d bytes", NIMC_CHANNEL_LINE_LIMIT_BYTES);
        char *grown = realloc(channel->buffer, size);
        if (!grown)
            return nimc_fail_memory(err);
        channel->buffer = grown;
        channel->size = size;
    }
    if (await(channel->fd, POLLIN, deadline_ns, err) < 0)
        return -1;

    ssize_t count =
        TEMP_FAILURE_RETRY(read(channel->fd, channel->buffer + channel->used, channel->size - channel->used));
    if (count <= 0)
        return fail_with(err, count == 0 ? EPIPE : errno);
    channel->used += (size_t)count;
    return 0;
}

char *nimc_channel_receive(struct nimc_channel *channel, int64_t deadline_ns, struct nimc_error *err)
{
    do {
        if (channel->taken == channel->used)
            continue;
        char *line = channel->buffer + channel->taken;
        char *end = memchr(line, '\n', channel->used - channel->taken);
        if (end) {
            *end = '\0';
            channel->taken = (size_t)(end + 1 - channel->buffer);
            return line;
        }
    } while (fill(channel, deadline_ns, err) == 0);
    return NULL;
}

void nimc_channel_close(struct nimc_channel *channel)
{
    if (channel->fd >= 0) {
        shutdown(channel->fd, SHUT_RDWR);
        close(channel->fd);
    }
    free(channel->buffer);
    *channel = (struct nimc_channel){.fd = -1};
}
