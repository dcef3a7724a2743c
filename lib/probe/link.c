#include "probe/link.h"

#include <infiniband/verbs.h>
#include <math.h>
#include <string.h>

#include "base/text.h"

/* The entry for the one bit that `code` has. */
static double look_up(unsigned code, const double *by_bit, size_t count)
{
    for (size_t bit = 0; bit < count; bit++)
        if (code == 1U << bit)
            return by_bit[bit];
    return NAN;
}

double nimc_link_rate_bytes_per_s(unsigned width_code, unsigned speed_code)
{
    static const double lanes[] = {1, 4, 8, 12, 2};
    /* After line coding: SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR. */
    static const double lane_gbit_per_s[] = {2, 4, 8, 10, 13.64, 25, 50, 100};

    return look_up(width_code, lanes, NIMC_COUNT(lanes)) *
           look_up(speed_code, lane_gbit_per_s, NIMC_COUNT(lane_gbit_per_s)) * 1e9 / 8;
}

static int read_ports(struct ibv_context *context, struct nimc_link *link)
{
    static const char *const states[] = {[IBV_PORT_NOP] = "",
                                         [IBV_PORT_DOWN] = "down",
                                         [IBV_PORT_INIT] = "init",
                                         [IBV_PORT_ARMED] = "armed",
                                         [IBV_PORT_ACTIVE] = "active"};
    enum ibv_port_state best = IBV_PORT_NOP;
    struct ibv_device_attr device;
    double rate = 0;

    if (ibv_query_device(context, &device) != 0)
        return -1;
    for (int number = 1; number <= device.phys_port_cnt; number++) {
        struct ibv_port_attr port;

        if (ibv_query_port(context, (uint8_t)number, &port) != 0)
            return -1;
        if (port.state >= IBV_PORT_ACTIVE) {
            port.state = IBV_PORT_ACTIVE;
            rate += nimc_link_rate_bytes_per_s(port.active_width, port.active_speed);
        }
        if (port.state > best)
            best = port.state;
    }
    nimc_text_copy(link->state, sizeof(link->state), states[best]);
    link->rate_bytes_per_s = rate > 0 ? rate : NAN;
    return 0;
}

int nimc_link_read(const char *device, struct nimc_link *link, struct nimc_error *err)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_device **found = devices;
    int status = 0;

    *link = (struct nimc_link){.rate_bytes_per_s = NAN};
    if (!devices)
        return nimc_fail_errno(err, "cannot list the verbs devices");
    while (*found && strcmp(ibv_get_device_name(*found), device) != 0)
        found++;

    struct ibv_context *context = *found ? ibv_open_device(*found) : NULL;
    if (!*found)
        status = nimc_fail(err, "libibverbs has no provider for %s", device);
    else if (!context || read_ports(context, link) < 0)
        status = nimc_fail_errno(err, "cannot ask %s about its ports", device);
    if (context)
        ibv_close_device(context);
    ibv_free_device_list(devices);
    return status;
}
