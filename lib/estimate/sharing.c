#include "estimate/sharing.h"

#include <math.h>

static double network_floor(const struct nimc_sharing_instance *instance)
{
    return instance->floor_share * instance->network;
}

double nimc_sharing_total(const struct nimc_sharing_instance *instance, int cores)
{
    double total = instance->shared_knee - instance->loss_beyond * (cores - instance->alone_cores);

    if (cores <= instance->shared_cores)
        total = instance->shared_peak;
    else if (cores <= instance->alone_cores)
        total = instance->shared_peak - instance->loss_to_knee * (cores - instance->shared_cores);
    return fmax(total, network_floor(instance));
}

double nimc_sharing_required(const struct nimc_sharing_instance *instance, int cores)
{
    return cores * instance->core + network_floor(instance);
}

static bool fits(const struct nimc_sharing_instance *instance, int cores)
{
    return nimc_sharing_required(instance, cores) < nimc_sharing_total(instance, cores);
}

static double left_to_network(const struct nimc_sharing_instance *instance, int cores)
{
    return fmin(nimc_sharing_total(instance, cores) - cores * instance->core, instance->network);
}

/* Equation 5, for cores that do not fit. */
static double network_share(const struct nimc_sharing_instance *instance, int cores)
{
    int fitting = cores - 1;

    if (instance->alone_cores - instance->shared_cores <= 1 || cores >= instance->alone_cores)
        return instance->floor_share;
    while (fitting >= 0 && !fits(instance, fitting))
        fitting--;
    if (fitting < 0)
        return instance->floor_share;

    double start = left_to_network(instance, fitting) / instance->network;
    return start - (start - instance->floor_share) / (instance->alone_cores - fitting) * (cores - fitting);
}

struct nimc_bandwidths nimc_sharing_split(const struct nimc_sharing_instance *instance, int cores)
{
    if (fits(instance, cores))
        return (struct nimc_bandwidths){cores * instance->core, left_to_network(instance, cores)};

    double total = nimc_sharing_total(instance, cores);
    double network = fmin(network_share(instance, cores) * instance->network, total);
    return (struct nimc_bandwidths){total - network, network};
}

double nimc_sharing_alone(const struct nimc_sharing_instance *instance, int cores)
{
    return fmin(fmin(cores * instance->core, nimc_sharing_total(instance, cores)), instance->alone_peak);
}

int nimc_sharing_find(const struct nimc_sharing *model, int numa)
{
    for (int place = 0; place < model->numa_count; place++)
        if (model->numa[place] == numa)
            return place;
    return -1;
}

const struct nimc_sharing_instance *nimc_sharing_instance_at(const struct nimc_sharing *model, int place)
{
    return place < model->local_count ? &model->local : &model->remote;
}

struct nimc_bandwidths nimc_sharing_predict(const struct nimc_sharing *model, int cores, int data, int buffers)
{
    const struct nimc_sharing_instance *of_data = nimc_sharing_instance_at(model, data);
    struct nimc_sharing_instance apart = model->local;

    if (data == buffers)
        return nimc_sharing_split(of_data, cores);
    apart.network = nimc_sharing_instance_at(model, buffers)->network;
    return (struct nimc_bandwidths){nimc_sharing_alone(of_data, cores), nimc_sharing_split(&apart, cores).network};
}
