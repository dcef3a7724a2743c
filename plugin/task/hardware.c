#include "task/hardware.h"

#include <errno.h>
#include <infiniband/verbs.h>
#include <pthread.h>
#include <search.h>
#include <stdbool.h>
#include <stdlib.h>

#define HEADROOM 1.1 /* the NIC counts headers too, and the bucket is to set the pace */

struct adopted {
    struct ibv_qp *qp;
    struct ibv_packet_pacing_caps caps;
    uint32_t kbit_per_s;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *_Atomic tree;
static _Atomic uint64_t followed_bytes_per_s;

static int compare(const void *one, const void *other)
{
    uintptr_t left = (uintptr_t)((const struct adopted *)one)->qp;
    uintptr_t right = (uintptr_t)((const struct adopted *)other)->qp;

    return (left > right) - (left < right);
}

static void apply(struct adopted *adopted)
{
    double kbit_per_s = (double)followed_bytes_per_s * HEADROOM * 8 / 1000;
    struct ibv_qp_rate_limit_attr attr = {0};
    int saved_errno = errno;

    if (kbit_per_s > 0 && kbit_per_s <= adopted->caps.qp_rate_limit_max)
        attr.rate_limit =
            kbit_per_s < adopted->caps.qp_rate_limit_min ? adopted->caps.qp_rate_limit_min : (uint32_t)kbit_per_s;
    if (attr.rate_limit != adopted->kbit_per_s && ibv_modify_qp_rate_limit(adopted->qp, &attr) == 0)
        adopted->kbit_per_s = attr.rate_limit;
    errno = saved_errno;
}

static void visit(const void *node, VISIT order, int depth)
{
    (void)depth;
    if (order == postorder || order == leaf)
        apply(*(struct adopted *const *)node);
}

static void follow(uint64_t rate_bytes_per_s)
{
    if (rate_bytes_per_s == followed_bytes_per_s)
        return;
    followed_bytes_per_s = rate_bytes_per_s;
    twalk(tree, visit);
}

void nimc_hardware_follow(uint64_t rate_bytes_per_s)
{
    if (tree && rate_bytes_per_s != followed_bytes_per_s && pthread_mutex_trylock(&lock) == 0) {
        follow(rate_bytes_per_s);
        pthread_mutex_unlock(&lock);
    }
}

/* The queue pairs stay the parent's, and the lock may have been held by a thread that the child lacks. */
static void disown_all(void)
{
    tree = NULL;
    pthread_mutex_init(&lock, NULL);
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, disown_all);
}

/* Not ibv_query_device_ex(), which is inline and would need libibverbs at link time. */
static bool can_pace(const struct ibv_qp *qp, struct ibv_packet_pacing_caps *caps)
{
    struct verbs_context *extended = verbs_get_ctx_op(qp->context, query_device_ex);
    struct ibv_device_attr_ex device = {0};

    if (!extended || extended->query_device_ex(qp->context, NULL, &device, sizeof(device)) != 0)
        return false;
    *caps = device.packet_pacing_caps;
    return caps->qp_rate_limit_max > 0 && qp->qp_type < 32 && (caps->supported_qpts >> qp->qp_type & 1);
}

void nimc_hardware_adopt(struct ibv_qp *qp, uint64_t rate_bytes_per_s)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct ibv_packet_pacing_caps caps;
    struct adopted *adopted = can_pace(qp, &caps) ? malloc(sizeof(*adopted)) : NULL;

    if (!adopted)
        return;
    *adopted = (struct adopted){.qp = qp, .caps = caps};
    pthread_once(&once, watch_forks);
    pthread_mutex_lock(&lock);
    follow(rate_bytes_per_s);

    void *root = tree;
    struct adopted **node = tsearch(adopted, &root, compare);
    tree = root;
    if (node && *node == adopted)
        apply(adopted);
    else
        free(adopted);
    pthread_mutex_unlock(&lock);
}

void nimc_hardware_forget(struct ibv_qp *qp)
{
    const struct adopted key = {.qp = qp};

    if (!tree)
        return;
    pthread_mutex_lock(&lock);

    void *root = tree;
    struct adopted **node = tfind(&key, &root, compare);
    struct adopted *adopted = node ? *node : NULL;
    tdelete(&key, &root, compare);
    tree = root;
    free(adopted);
    pthread_mutex_unlock(&lock);
}
