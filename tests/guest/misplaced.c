/* Threads on NUMA nodes 0 and 1 fill arrays whose places are known. The tests find each by the word after its line. */
#include <numa.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>

#define PAGE 4096
#define OWN_PAGES 600
#define FAR_PAGES 256
#define MIXED_PAGES 384
#define TABLE_PAGES 64

static _Alignas(PAGE) char table[TABLE_PAGES * PAGE];
static char *own, *far, *mixed;

static void touch(volatile char *array, size_t first, size_t end, size_t step)
{
    for (size_t page = first; page < end; page += step)
        array[page * PAGE] = 1;
}

static void *work(void *argument)
{
    const size_t node = *(int *)argument;

    if (numa_run_on_node((int)node) < 0)
        abort();
    touch(own, node * OWN_PAGES, (node + 1) * OWN_PAGES, 1);
    touch(far, node * FAR_PAGES, (node + 1) * FAR_PAGES, 1);
    touch(mixed, node, MIXED_PAGES, 2);
    touch(table, 0, node * TABLE_PAGES, 1);
    return NULL;
}

static char *xmalloc(size_t pages)
{
    char *array = aligned_alloc(PAGE, pages * PAGE);

    if (!array)
        abort();
    return array;
}

int main(void)
{
    int nodes[] = {0, 1};
    pthread_t threads[2];

    (void)prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    own = xmalloc(2 * OWN_PAGES);                     /* OWN */
    far = xmalloc(2 * FAR_PAGES);                     /* FAR */
    mixed = numa_alloc_onnode(MIXED_PAGES * PAGE, 1); /* MIXED */
    numa_tonode_memory(far, 2 * FAR_PAGES * PAGE, 0);
    numa_tonode_memory(table, sizeof(table), 0);
    for (int i = 0; i < 2; i++)
        if (pthread_create(&threads[i], NULL, work, &nodes[i]) != 0)
            abort();
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    free(far);
    return 0;
}
