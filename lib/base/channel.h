/* Lines of text over a stream socket, with deadlines. A dead peer is an error, never a signal. */
#ifndef NIMC_BASE_CHANNEL_H
#define NIMC_BASE_CHANNEL_H

#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

#define NIMC_CHANNEL_LINE_LIMIT_BYTES (1 << 20)

/* Start one as `{.fd = socket}`. */
struct nimc_channel {
    int fd;
    char *buffer;
    size_t size, used, taken;
};

/* Send one line; control characters in it become '?'. Gives up after a second if the peer does not read. */
int nimc_channel_send(struct nimc_channel *channel, struct nimc_error *err, const char *format, ...) NIMC_PRINTF(3);

/* The next line, without its end, valid until the next call. NULL on failure: `err->cause` is then ETIMEDOUT at the
 * deadline, after which the channel is still good, and EPIPE if the peer is gone. */
char *nimc_channel_receive(struct nimc_channel *channel, int64_t deadline_ns, struct nimc_error *err);

/* Hang up, even if a forked child holds the socket too. May be called twice. */
void nimc_channel_close(struct nimc_channel *channel);

#endif
