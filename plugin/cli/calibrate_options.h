/* The options that the parts of nimc calibrate share. */
#ifndef NIMC_CLI_CALIBRATE_OPTIONS_H
#define NIMC_CLI_CALIBRATE_OPTIONS_H

#include "base/units.h"

#define NIMC_PART_NAMES "traffic, sharing, bandwidth, contention"
#define NIMC_PEER_HELP "the command that runs a program on the node that is to send, such as 'ssh n2'"
#define NIMC_PEER_DEVICE_HELP "where its traffic arrives: a network interface, or a verbs device for RDMA"
#define NIMC_DEVICE_NEEDS_PEER "--device needs --peer, such as --peer 'ssh n2': another node must send to that device"

static inline int nimc_calibrate_read_time(const char *text, double *seconds, struct nimc_error *err)
{
    double ms;

    if (nimc_duration_parse(text, &ms, err) < 0)
        return nimc_fail_within(err, "--time");
    *seconds = ms / 1e3;
    return ms < 1e3 || ms > 720 * 60e3 ? nimc_refuse(err, "--time \"%.64s\" is not between 1s and 720min", text) : 0;
}

#endif
