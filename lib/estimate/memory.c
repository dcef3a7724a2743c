#include "estimate/memory.h"

#include <math.h>

/* What the cost of its path multiplies. */
static double exposure(const struct nimc_memory_case *machine)
{
    if (machine->path == NIMC_PATH_OFFLOAD)
        return machine->rx_bytes_per_s / machine->quiet_bytes_per_s;
    if (machine->path != NIMC_PATH_ONLOAD)
        return NAN;
    return machine->rx_bytes_per_s > NIMC_PAPER_BYTES_PER_S ? NIMC_PAPER_BYTES_PER_S : machine->rx_bytes_per_s;
}

double nimc_memory_lost_share(const struct nimc_memory_costs *costs, const struct nimc_memory_case *machine)
{
    double cost =
        machine->path == NIMC_PATH_OFFLOAD ? costs->offload_bytes_per_byte : costs->onload_share_per_byte_per_s;
    double share = cost * exposure(machine);

    return share > 1 ? 1 : share < 0 ? 0 : share;
}

static double fit_path(const struct nimc_memory_case *cases, size_t count, size_t left_out, enum nimc_path path)
{
    double products = 0, squares = 0;

    for (size_t i = 0; i < count; i++) {
        if (i != left_out && cases[i].path == path) {
            products += exposure(&cases[i]) * cases[i].lost_share;
            squares += exposure(&cases[i]) * exposure(&cases[i]);
        }
    }
    return squares > 0 ? products / squares : NAN;
}

struct nimc_memory_costs nimc_memory_fit(const struct nimc_memory_case *cases, size_t count, size_t left_out)
{
    return (struct nimc_memory_costs){fit_path(cases, count, left_out, NIMC_PATH_ONLOAD),
                                      fit_path(cases, count, left_out, NIMC_PATH_OFFLOAD)};
}
