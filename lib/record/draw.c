#include "record/draw.h"

/* SplitMix64, after Steele, Lea and Flood. Nodes with different releases must agree, so it never changes. */
static uint64_t mix(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15U;
    value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9U;
    value = (value ^ value >> 27) * 0x94d049bb133111ebU;
    return value ^ value >> 31;
}

enum nimc_group nimc_group_draw(uint32_t job_id, double control_share)
{
    if (job_id == 0 || !(control_share > 0))
        return NIMC_GROUP_NONE;
    return (double)(mix(job_id) >> 11) * 0x1p-53 < control_share ? NIMC_GROUP_CONTROL : NIMC_GROUP_TREATED;
}
