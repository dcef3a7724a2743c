/* A bulk transfer with flow control, from a node to itself by way of the network.
 *
 *     transfer ADDRESS PORT SEGMENT_BYTES BYTES_PER_S BYTES SECONDS
 *
 * Plain UDP would pour its data into a throttle's queue at full speed, which no real transport does. So each chunk is
 * followed by a mark to PORT + 1, which comes back to this process, and only a few chunks are under way at a time. It
 * ends when BYTES have arrived, or after SECONDS.
 */
#include <arpa/inet.h>
#include <math.h>
#include <netinet/udp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"

#define CHUNK_S 0.002
#define WINDOW_CHUNKS 4
#define MARK_BYTES 256 /* a throttle lets a packet of the size of an acknowledgement jump its queue */
#define LOST_AFTER_MS 200
#define MOST_SEGMENTS 64
#define MOST_SEND_BYTES 65000

static char payload[MOST_SEND_BYTES];

static long check(long result)
{
    if (result < 0) {
        perror("transfer");
        exit(1);
    }
    return result;
}

static int open_socket(const char *host, long port, int is_bound)
{
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr.s_addr = inet_addr(host)};
    const int fd = (int)check(socket(AF_INET, SOCK_DGRAM, 0));

    if (is_bound)
        check(bind(fd, (const struct sockaddr *)&address, sizeof(address)));
    check(connect(fd, (const struct sockaddr *)&address, sizeof(address)));
    return fd;
}

static void await_mark(int marks)
{
    if (nimc_clock_wait_fd(marks, POLLIN, nimc_clock_after_ms(LOST_AFTER_MS)) > 0)
        check(recv(marks, payload, 1, 0));
}

int main(int argc, char **argv)
{
    if (argc != 7) {
        (void)fputs("usage: transfer ADDRESS PORT SEGMENT_BYTES BYTES_PER_S BYTES SECONDS\n", stderr);
        return 2;
    }

    const long port = strtol(argv[2], NULL, 10);
    const int segment_bytes = (int)strtol(argv[3], NULL, 10);
    const double bytes_per_s = strtod(argv[4], NULL);
    const double send_bytes = fmin(MOST_SEGMENTS, floor((double)MOST_SEND_BYTES / segment_bytes)) * segment_bytes;
    const long sends = lround(ceil(bytes_per_s * CHUNK_S / send_bytes));
    const int64_t deadline_ns = nimc_clock_after_ms(strtod(argv[6], NULL) * 1e3);
    const int data = open_socket(argv[1], port, 0), marks = open_socket(argv[1], port + 1, 1);
    double left_bytes = strtod(argv[5], NULL);
    int64_t due_ns = nimc_clock_ns();
    int under_way = 0;

    check(setsockopt(data, SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof(segment_bytes)));
    while ((left_bytes > 0 || under_way > 0) && nimc_clock_ns() < deadline_ns) {
        if (left_bytes <= 0 || under_way == WINDOW_CHUNKS) {
            await_mark(marks);
            under_way--;
            continue;
        }
        nimc_clock_sleep_until(due_ns);
        for (long i = 0; i < sends; i++)
            left_bytes -= (double)check(send(data, payload, (size_t)send_bytes, 0));
        check(send(marks, payload, MARK_BYTES, 0));
        under_way++;
        /* No more than a window's worth of lost time is made up for. */
        const int64_t earliest_ns = nimc_clock_ns() - (int64_t)(WINDOW_CHUNKS * CHUNK_S * 1e9);
        due_ns =
            (due_ns > earliest_ns ? due_ns : earliest_ns) + (int64_t)((double)sends * send_bytes / bytes_per_s * 1e9);
    }
    return 0;
}
