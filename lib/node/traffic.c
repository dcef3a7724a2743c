#include "node/traffic.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "node/identity.h"

#define TYPICAL_PACKET_BYTES 500
#define HW_COUNTER_LIFESPAN_MS 10 /* for so long the kernel repeats its last answer */

/* Slingshot's counters have a time after the number. */
static double read_counter(const char *path)
{
    char text[64];

    if (nimc_file_get(path, text, sizeof(text)) < 0 || !isdigit((unsigned char)text[0]))
        return NAN;

    /* InfiniBand's counters stop at their top value, which for the older ones is that of 32 bits. */
    unsigned long long value = strtoull(text, NULL, 10);
    return value != UINT32_MAX && value != UINT64_MAX ? (double)value : NAN;
}

static double read_ports(const char *dir, const char *counter)
{
    char path[PATH_MAX];
    DIR *ports = opendir(nimc_path(path, "%s/ports", dir));
    const char *port;
    double total = 0;
    int count = 0;

    for (; (port = nimc_file_next_name(ports)); count++)
        total += read_counter(nimc_path(path, "%s/ports/%s/%s", dir, port, counter));
    if (ports)
        closedir(ports);
    return count > 0 ? total : NAN;
}

static double read_list(const char *dir, const char *list)
{
    char name[NIMC_DRIVER_TEXT_SIZE];
    char path[PATH_MAX];
    double total = list[0] ? 0 : NAN;

    while (nimc_list_next(&list, name)) {
        const char *per_port = nimc_text_after(name, "ports/*/");

        total += per_port ? read_ports(dir, per_port) : read_counter(nimc_path(path, "%s/%s", dir, name));
    }
    return total;
}

struct nimc_traffic_sample nimc_traffic_sample(const char *root, const struct nimc_nic *nic)
{
    struct nimc_traffic_sample sample = {.at_ns = nimc_clock_ns()};
    char dir[PATH_MAX];

    NIMC_NICS_FOREACH(each, nic) {
        const struct nimc_driver *row = &each->row;
        double unit_bytes = strtod(row->text[NIMC_DRIVER_BYTE_UNIT], NULL);

        nimc_identity_dir(dir, root, each);
        sample.rx_bytes += unit_bytes * read_list(dir, row->text[NIMC_DRIVER_RX_BYTES]);
        sample.rx_packets += read_list(dir, row->text[NIMC_DRIVER_RX_PACKETS]);
        sample.tx_bytes += unit_bytes * read_list(dir, row->text[NIMC_DRIVER_TX_BYTES]);
        if (strstr(row->text[NIMC_DRIVER_RX_BYTES], "hw_counters/"))
            sample.stale_ns = HW_COUNTER_LIFESPAN_MS * 1000000LL;
    }
    return sample;
}

double nimc_traffic_dropped(const char *root, const struct nimc_nic *nic)
{
    char path[PATH_MAX];
    double total = 0;

    NIMC_NICS_FOREACH(each, nic) {
        if (each->member_count == 0)
            return NAN;
        for (int i = 0; i < each->member_count; i++)
            total += read_list(nimc_path(path, "%s/sys/class/net/%s/statistics", root, each->members[i]),
                               "rx_dropped, rx_missed_errors, rx_fifo_errors");
    }
    return total;
}

static double rate(double from, double to, double seconds)
{
    return to >= from && seconds > 0 ? (to - from) / seconds : NAN;
}

struct nimc_traffic nimc_traffic_between(const struct nimc_traffic_sample *from, const struct nimc_traffic_sample *to)
{
    double seconds = to->at_ns - from->at_ns > to->stale_ns ? (double)(to->at_ns - from->at_ns) / 1e9 : 0;

    return (struct nimc_traffic){
        .rx_bytes_per_s = rate(from->rx_bytes, to->rx_bytes, seconds),
        .rx_packets_per_s = rate(from->rx_packets, to->rx_packets, seconds),
        .tx_bytes_per_s = rate(from->tx_bytes, to->tx_bytes, seconds),
    };
}

bool nimc_traffic_matters(const struct nimc_traffic *traffic, double floor_bytes_per_s)
{
    return traffic->rx_bytes_per_s >= floor_bytes_per_s ||
           traffic->rx_packets_per_s >= floor_bytes_per_s / TYPICAL_PACKET_BYTES;
}
