#include "node/ports.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "base/tick.h"
#include "node/identity.h"

#define TEXT_SIZE 64
#define EACH_PORT "ports/*/"
#define MOST_PORTS 8 /* of one device */

/* Counters and the clock are not read at one instant, and some drivers refresh theirs only once in a second or two. */
#define SLACK_S 2.0

static bool get(const struct nimc_port *port, const char *name, char text[TEXT_SIZE])
{
    const char *own = nimc_text_after(name, EACH_PORT);
    char path[PATH_MAX];

    if (own)
        nimc_path(path, "%s/ports/%d/%s", port->dir, port->number, own);
    else
        nimc_path(path, "%s/%s", port->dir, name);
    return nimc_file_get(path, text, TEXT_SIZE) == 0;
}

/* "40 Gb/sec (4X QDR)". Up to FDR the kernel gives the rate on the wire, and from EDR on that of the data. */
static void read_verbs_link(struct nimc_port *port)
{
    char text[TEXT_SIZE];

    if (get(port, EACH_PORT "state", text))
        port->is_up = strstr(text, "ACTIVE") != NULL;
    if (port->is_up == 0 || !get(port, EACH_PORT "rate", text))
        return;

    const char *width = strchr(text, '(');
    char layer[TEXT_SIZE];

    port->link_bytes_per_s = strtod(text, NULL) * 1e9 / 8;
    /* On Ethernet, width and speed are only a way to spell the rate. */
    if (get(port, EACH_PORT "link_layer", layer) && strcmp(layer, "Ethernet") == 0)
        return;
    if (strstr(text, "X)") || strstr(text, "SDR") || strstr(text, "DDR") || strstr(text, "QDR"))
        port->link_bytes_per_s *= 8.0 / 10;
    else if (strstr(text, "FDR)"))
        port->link_bytes_per_s *= 14.0625 / 14 * 64 / 66;
    if (width && width[1] >= '1' && width[1] <= '9')
        port->lanes = (double)strtoul(width + 1, NULL, 10);
}

static void read_link(struct nimc_port *port)
{
    char text[TEXT_SIZE];

    port->is_up = port->link_bytes_per_s = port->lanes = NAN;
    if (port->is_numbered) {
        read_verbs_link(port);
    } else {
        if (get(port, "operstate", text))
            port->is_up = !strstr(text, "down");
        if (port->is_up != 0 && get(port, "speed", text))
            port->link_bytes_per_s = strtod(text, NULL) * 1e6 / 8;
    }
    if (!(port->link_bytes_per_s > 0) || isinf(port->link_bytes_per_s))
        port->link_bytes_per_s = NAN;
}

/* InfiniBand's own counters stop at their top value, where the others wrap. */
static bool saturates(const char *list)
{
    return strstr(list, "/counters/") != NULL;
}

static struct nimc_port_counter read_counter(const struct nimc_port *port, const char *list)
{
    struct nimc_port_counter counter = {0};
    char name[NIMC_DRIVER_TEXT_SIZE];
    char text[TEXT_SIZE];

    while (nimc_list_next(&list, name)) {
        if (!get(port, name, text) || !isdigit((unsigned char)text[0]))
            return (struct nimc_port_counter){0};

        uint64_t value = strtoull(text, NULL, 10);
        if (value == UINT64_MAX)
            return (struct nimc_port_counter){0};
        counter = (struct nimc_port_counter){true, counter.value + value,
                                             counter.is_full || (value == UINT32_MAX && saturates(name))};
    }
    return counter;
}

/* By how much a counter has grown, or at least if it is now full. The link limits that to `most` where it is known. */
static double advance(struct nimc_port *port, int which, const char *list, double most)
{
    const struct nimc_port_counter from = port->counters[which];
    const struct nimc_port_counter to = port->counters[which] = read_counter(port, list);
    uint64_t growth = to.value - from.value;

    if (!from.is_known || from.is_full || !to.is_known)
        return NAN;
    if (to.value >= from.value)
        return (double)growth;

    /* A fall is a wrap if it starts near the top, and the link could have done that much. Else it is a reset. */
    const uint64_t top = from.value <= UINT32_MAX ? UINT32_MAX : UINT64_MAX;
    growth &= top;
    return !saturates(list) && from.value > top / 2 && (double)growth <= most ? (double)growth : NAN;
}

static double clamp(double share, double most)
{
    return share > most ? most : share;
}

static double read_rate(struct nimc_port *port, int which, enum nimc_driver_key key)
{
    const double unit_bytes = strtod(port->row.text[NIMC_DRIVER_BYTE_UNIT], NULL);
    const double most = port->link_bytes_per_s * (port->seconds + SLACK_S) / unit_bytes;
    const double growth = advance(port, which, port->row.text[key], most);

    return port->counters[which].is_full ? NAN : growth * unit_bytes / port->seconds;
}

static double read_stalled(struct nimc_port *port)
{
    const char *list = port->row.text[NIMC_DRIVER_TX_WAIT];
    struct nimc_tick tick;

    /* RoCE ports have InfiniBand's counter too, and never count in it. */
    if (!list[0] || (saturates(list) && isnan(port->lanes)) ||
        nimc_tick_parse(port->row.text[NIMC_DRIVER_WAIT_UNIT], &tick, NULL) < 0) {
        port->counters[NIMC_PORT_WAITED].is_known = false;
        return NAN;
    }
    const double tick_s = nimc_tick_seconds(&tick, port->link_bytes_per_s, port->lanes);
    return advance(port, NIMC_PORT_WAITED, list, (port->seconds + SLACK_S) / tick_s) * tick_s / port->seconds;
}

void nimc_port_read(struct nimc_port *port, int64_t now_ns)
{
    port->seconds = now_ns > port->at_ns ? (double)(now_ns - port->at_ns) / 1e9 : NAN;
    port->at_ns = now_ns;
    read_link(port);
    if (port->is_up == 0) {
        memset(port->counters, 0, sizeof(port->counters));
        port->tx_bytes_per_s = port->rx_bytes_per_s = port->least_stalled = NAN;
        port->shares = (struct nimc_shares){NAN, NAN, NAN};
        return;
    }
    port->tx_bytes_per_s = read_rate(port, NIMC_PORT_SENT, NIMC_DRIVER_TX_BYTES);
    port->rx_bytes_per_s = read_rate(port, NIMC_PORT_RECEIVED, NIMC_DRIVER_RX_BYTES);
    port->shares.active = clamp(port->tx_bytes_per_s / port->link_bytes_per_s, 1);
    port->shares.receiving = clamp(port->rx_bytes_per_s / port->link_bytes_per_s, 1);
    port->least_stalled = clamp(read_stalled(port), 1 - fmax(port->shares.active, 0));
    port->shares.stalled = port->counters[NIMC_PORT_WAITED].is_full ? NAN : port->least_stalled;
}

static void add(struct nimc_ports *ports, const struct nimc_nic *nic, const char *dir, int number, int64_t now_ns)
{
    struct nimc_port *port;

    for (int i = 0; i < ports->count; i++)
        if (strcmp(ports->items[i]->dir, dir) == 0 && (number == 0 || ports->items[i]->number == number))
            return;
    if (ports->count == NIMC_PORT_LIMIT || !(port = calloc(1, sizeof(*port))))
        return;
    nimc_text_copy(port->device, sizeof(port->device), nic->name);
    nimc_text_copy(port->dir, sizeof(port->dir), dir);
    port->is_numbered = number > 0;
    port->number = number > 0 ? number : 1;
    port->row = nic->row;
    nimc_port_read(port, now_ns);
    ports->items[ports->count++] = port;
}

void nimc_ports_add(struct nimc_ports *ports, const char *root, const struct nimc_nic *nic, int64_t now_ns)
{
    char dir[PATH_MAX];
    char path[PATH_MAX];

    NIMC_NICS_FOREACH(each, nic) {
        int number = 1;

        nimc_identity_dir(dir, root, each);
        for (; number <= MOST_PORTS && access(nimc_path(path, "%s/ports/%d", dir, number), F_OK) == 0; number++)
            add(ports, each, dir, number, now_ns);
        if (number == 1)
            add(ports, each, dir, 0, now_ns);
    }
}

void nimc_ports_clear(struct nimc_ports *ports)
{
    while (ports->count > 0)
        free(ports->items[--ports->count]);
}
