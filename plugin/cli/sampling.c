#include "cli/sampling.h"

#include "base/units.h"

int nimc_cli_read_sampling(const char *sampler_option, const char *period_option, enum nimc_sampling *sampling,
                           uint64_t *period, struct nimc_error *err)
{
    *sampling = nimc_sampling_parse(sampler_option ? sampler_option : "");
    *period = 0;
    if (sampler_option && *sampling == NIMC_SAMPLING_UNKNOWN)
        return nimc_refuse(err, "--sampler \"%.64s\" is not one of: pebs, ibs, spe, faults", sampler_option);
    if (period_option && nimc_count_parse(period_option, 1, UINT32_MAX, period, err) < 0)
        return nimc_fail_within(err, "--period");
    return 0;
}
