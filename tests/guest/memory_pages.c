/* Registers memory with a verbs device in several ways, and prints the NUMA nodes that move_pages() finds it on. */
#include <infiniband/verbs.h>
#include <numa.h>
#include <numaif.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_BYTES 4096
#define LARGE_PAGES 256
#define SMALL_PAGES 16

static struct ibv_pd *domain;

static void need(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

static char *map(size_t pages)
{
    char *memory = mmap(NULL, pages * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    need(memory != MAP_FAILED, "mmap");
    (void)madvise(memory, pages * PAGE_BYTES, MADV_NOHUGEPAGE);
    return memory;
}

static char *fill(char *memory)
{
    return memset(memory, 1, (size_t)LARGE_PAGES * PAGE_BYTES);
}

/* NAME=PAGES_ON_0/PAGES_ON_1 */
static void show(const char *name, char *memory, size_t pages)
{
    void *addresses[LARGE_PAGES];
    int nodes[LARGE_PAGES], counts[2] = {0};

    for (size_t i = 0; i < pages; i++)
        addresses[i] = memory + i * PAGE_BYTES;
    need(move_pages(0, pages, addresses, NULL, nodes, 0) == 0, "move_pages");
    for (size_t i = 0; i < pages; i++)
        if (nodes[i] == 0 || nodes[i] == 1)
            counts[nodes[i]]++;
    printf(" %s=%d/%d", name, counts[0], counts[1]);
}

/* Flags that are no constant take the way through ibv_reg_mr_iova2(). */
static void show_registered(const char *name, char *memory, size_t pages, int has_constant_flags)
{
    volatile int flags = IBV_ACCESS_LOCAL_WRITE;
    struct ibv_mr *region = has_constant_flags ? ibv_reg_mr(domain, memory, pages * PAGE_BYTES, IBV_ACCESS_LOCAL_WRITE)
                                               : ibv_reg_mr(domain, memory, pages * PAGE_BYTES, flags);

    need(region != NULL, "ibv_reg_mr");
    show(name, memory, pages);
    ibv_dereg_mr(region);
}

int main(void)
{
    struct ibv_device **devices = ibv_get_device_list(NULL);
    struct ibv_context *context = devices && devices[0] ? ibv_open_device(devices[0]) : NULL;
    const char *planned = getenv("NIMC_BUFFER_NUMA");
    const int home = numa_node_of_cpu(sched_getcpu());

    need(context && (domain = ibv_alloc_pd(context)), "the verbs device");
    need(numa_run_on_node(home) == 0, "numa_run_on_node");
    printf("plan=%s", planned ? planned : "");
    show_registered("pool", map(LARGE_PAGES), LARGE_PAGES, 1);
    show_registered("pool", map(LARGE_PAGES), LARGE_PAGES, 0);
    show_registered("small", map(SMALL_PAGES), SMALL_PAGES, 1);
    show_registered("data", fill(map(LARGE_PAGES)), LARGE_PAGES, 1);
    show("later", fill(map(LARGE_PAGES)), LARGE_PAGES);
    numa_set_preferred(home);
    show_registered("own", map(LARGE_PAGES), LARGE_PAGES, 1);
    putchar('\n');
    return 0;
}
