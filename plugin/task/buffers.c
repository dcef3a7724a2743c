/* Putting the traffic's buffers on the NUMA nodes that the plan has named.
 *
 * Registering memory with a device makes the kernel allocate those of its pages that do not exist yet, under the
 * calling thread's policy. So the policy is set for just that call. A pool of buffers is registered before it is used,
 * and is placed; an array that the program has filled already is its data, and stays beside the cores. A policy of the
 * program's own, for the thread or for the range, wins.
 */
#include <dlfcn.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <numaif.h>
#include <pthread.h>
#include <stdlib.h>

#include "facts/placement.h"
#include "task/attach.h"

/* Anything smaller stays in the cache, and holds messages for which the distance matters more. */
#define LEAST_BYTES (1 << 20)

#undef ibv_reg_mr
#undef ibv_reg_mr_iova

static unsigned long nodes;
static __typeof__(&get_mempolicy) get_policy;
static __typeof__(&set_mempolicy) set_policy;

/* Now, before the program can clear its environment. */
__attribute__((constructor)) static void read_nodes(void)
{
    nodes = nimc_numa_parse(secure_getenv(NIMC_PLACEMENT_VARIABLE));
}

static void find_libnuma(void)
{
    void *library = dlopen("libnuma.so.1", RTLD_LAZY | RTLD_LOCAL);

    if (library) {
        get_policy = (__typeof__(get_policy))dlsym(library, "get_mempolicy");
        set_policy = (__typeof__(set_policy))dlsym(library, "set_mempolicy");
    }
    (void)dlerror();
}

/* Returns whether the policy is now nimc's. It is not in a call within another, which finds the outer one's. */
static bool begin_placing(size_t bytes)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    const int saved_errno = errno;
    int mode;

    if (!nodes || bytes < LEAST_BYTES)
        return false;
    pthread_once(&once, find_libnuma);

    bool is_set =
        get_policy && set_policy && get_policy(&mode, NULL, 0, NULL, 0) == 0 && mode == MPOL_DEFAULT &&
        set_policy(nimc_numa_has_several(nodes) ? MPOL_INTERLEAVE : MPOL_PREFERRED, &nodes, 8 * sizeof(nodes) + 1) == 0;
    errno = saved_errno;
    return is_set;
}

static struct ibv_mr *end_placing(bool has_begun, struct ibv_mr *region)
{
    const int saved_errno = errno;

    if (has_begun)
        (void)set_policy(MPOL_DEFAULT, NULL, 0);
    errno = saved_errno;
    return region;
}

static struct ibv_mr *no_verbs(void)
{
    errno = ENOSYS;
    return NULL;
}

struct ibv_mr *ibv_reg_mr(struct ibv_pd *pd, void *addr, size_t length, int access)
{
    NIMC_TASK_NEXT(ibv_reg_mr, "IBVERBS_1.1");
    const bool has_begun = begin_placing(length);

    return end_placing(has_begun, next ? next(pd, addr, length, access) : no_verbs());
}

struct ibv_mr *ibv_reg_mr_iova(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, int access)
{
    NIMC_TASK_NEXT(ibv_reg_mr_iova, "IBVERBS_1.7");
    const bool has_begun = begin_placing(length);

    return end_placing(has_begun, next ? next(pd, addr, length, iova, access) : no_verbs());
}

struct ibv_mr *ibv_reg_mr_iova2(struct ibv_pd *pd, void *addr, size_t length, uint64_t iova, unsigned int access)
{
    NIMC_TASK_NEXT(ibv_reg_mr_iova2, "IBVERBS_1.8");
    const bool has_begun = begin_placing(length);

    return end_placing(has_begun, next ? next(pd, addr, length, iova, access) : no_verbs());
}
