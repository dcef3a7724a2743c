/* One case: timed epochs, with fresh data before each and a check of every byte after it. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

#include <pthread.h>
#include <stdlib.h>

#include "rma.h"

#define DIMENSIONS 3
#define MOST_FACES (2 * DIMENSIONS)

struct ranks {
    int count;
    int items[MOST_FACES];
};

/* Through each face a rank reaches one rank's window, and is reached by one; either may be MPI_PROC_NULL. */
struct exchange {
    const struct rma_case *run;
    int rank, faces;
    int to[MOST_FACES], from[MOST_FACES];
    struct ranks targets;
    MPI_Group target_group, origin_group;

    size_t face_bytes;
    unsigned char *local, *exposed;
    MPI_Win window;
    pthread_barrier_t gate;
};

struct worker {
    struct exchange *exchange;
    int index;
    pthread_t thread;
};

static void find_neighbours(struct exchange *exchange)
{
    const int rank = exchange->rank;
    int size, extents[DIMENSIONS] = {0};
    MPI_Comm grid;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (exchange->run->test == RMA_HALO) {
        exchange->faces = MOST_FACES;
        MPI_Dims_create(size, DIMENSIONS, extents);
        MPI_Cart_create(MPI_COMM_WORLD, DIMENSIONS, extents, (int[]){1, 1, 1}, 0, &grid);
        for (int face = 0; face < MOST_FACES; face++)
            MPI_Cart_shift(grid, face / 2, face % 2 ? 1 : -1, &exchange->from[face], &exchange->to[face]);
        MPI_Comm_free(&grid);
        return;
    }

    /* The first ranks reach the last, which a block distribution puts on another node. */
    const int pairs = exchange->run->test == RMA_RATE ? size / 2 : 1;
    exchange->faces = 1;
    exchange->to[0] = rank < pairs ? rank + size - pairs : MPI_PROC_NULL;
    exchange->from[0] = rank >= size - pairs ? rank - (size - pairs) : MPI_PROC_NULL;
}

static struct ranks distinct(const int *ranks, int count)
{
    struct ranks found = {0};

    for (int i = 0; i < count; i++) {
        bool is_new = ranks[i] != MPI_PROC_NULL;

        for (int k = 0; k < found.count; k++)
            is_new = is_new && found.items[k] != ranks[i];
        if (is_new)
            found.items[found.count++] = ranks[i];
    }
    return found;
}

static MPI_Group group_of(struct ranks ranks)
{
    MPI_Group world, group;

    if (ranks.count == 0)
        return MPI_GROUP_NULL;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, ranks.count, ranks.items, &group);
    MPI_Group_free(&world);
    return group;
}

static void open_epoch(const struct exchange *exchange)
{
    const enum rma_sync sync = exchange->run->sync;

    if (sync == RMA_FENCE)
        MPI_Win_fence(MPI_MODE_NOPRECEDE, exchange->window);
    if (sync == RMA_PSCW && exchange->origin_group != MPI_GROUP_NULL)
        MPI_Win_post(exchange->origin_group, 0, exchange->window);
    if (sync == RMA_PSCW && exchange->targets.count > 0)
        MPI_Win_start(exchange->target_group, 0, exchange->window);
    for (int i = 0; sync == RMA_LOCK && i < exchange->targets.count; i++)
        MPI_Win_lock(MPI_LOCK_SHARED, exchange->targets.items[i], 0, exchange->window);
    if (sync == RMA_LOCK_ALL && exchange->targets.count > 0)
        MPI_Win_lock_all(0, exchange->window);
}

static void close_epoch(const struct exchange *exchange)
{
    const enum rma_sync sync = exchange->run->sync;

    if (sync == RMA_FENCE)
        MPI_Win_fence(MPI_MODE_NOSUCCEED, exchange->window);
    if (sync == RMA_PSCW && exchange->targets.count > 0)
        MPI_Win_complete(exchange->window);
    if (sync == RMA_PSCW && exchange->origin_group != MPI_GROUP_NULL)
        MPI_Win_wait(exchange->window);
    for (int i = 0; sync == RMA_LOCK && i < exchange->targets.count; i++)
        MPI_Win_unlock(exchange->targets.items[i], exchange->window);
    if (sync == RMA_LOCK_ALL && exchange->targets.count > 0)
        MPI_Win_unlock_all(exchange->window);
}

/* One thread's part of an epoch. Only the first thread synchronises the window, before and after the gates. */
static void transfer(struct exchange *exchange, int thread)
{
    const struct rma_case *run = exchange->run;

    if (run->threads > 1)
        pthread_barrier_wait(&exchange->gate);
    for (int face = 0; face < exchange->faces; face++) {
        for (int i = 0; i < run->burst && exchange->to[face] != MPI_PROC_NULL; i++) {
            const size_t at = (size_t)face * exchange->face_bytes +
                              ((size_t)thread * (size_t)run->burst + (size_t)i) * (size_t)run->bytes;

            if (run->op == RMA_PUT)
                MPI_Put(exchange->local + at, run->bytes, MPI_BYTE, exchange->to[face], (MPI_Aint)at, run->bytes,
                        MPI_BYTE, exchange->window);
            else
                MPI_Get(exchange->local + at, run->bytes, MPI_BYTE, exchange->to[face], (MPI_Aint)at, run->bytes,
                        MPI_BYTE, exchange->window);
        }
    }
    if (run->threads > 1)
        pthread_barrier_wait(&exchange->gate);
}

static void *work(void *argument)
{
    const struct worker *worker = argument;

    for (int epoch = 0; epoch <= worker->exchange->run->epochs; epoch++)
        transfer(worker->exchange, worker->index);
    return NULL;
}

static uint64_t seed_of(int owner, int face, int epoch)
{
    return (uint64_t)epoch << 32 | (uint64_t)owner << 3 | (uint64_t)face;
}

/* Check what the epoch before has brought, and make this one's data. Returns the wrong bytes. */
static size_t turn_over(const struct exchange *exchange, int epoch)
{
    const bool puts = exchange->run->op == RMA_PUT, is_passive = exchange->run->sync >= RMA_LOCK;
    const int *senders = puts ? exchange->from : exchange->to, *receivers = puts ? exchange->to : exchange->from;
    unsigned char *source = puts ? exchange->local : exchange->exposed;
    const unsigned char *sink = puts ? exchange->exposed : exchange->local;
    size_t wrong = 0;

    MPI_Barrier(MPI_COMM_WORLD);
    if (is_passive)
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, exchange->rank, 0, exchange->window);
    for (int face = 0; face < exchange->faces; face++) {
        const size_t at = (size_t)face * exchange->face_bytes;

        if (epoch > 0 && senders[face] != MPI_PROC_NULL)
            wrong += rma_count_wrong(sink + at, exchange->face_bytes, seed_of(senders[face], face, epoch - 1));
        if (receivers[face] != MPI_PROC_NULL)
            rma_fill(source + at, exchange->face_bytes, seed_of(exchange->rank, face, epoch));
    }
    if (is_passive)
        MPI_Win_unlock(exchange->rank, exchange->window);
    MPI_Barrier(MPI_COMM_WORLD);
    return wrong;
}

/* Epoch 0 makes the connections, and is checked but not timed. */
static struct rma_result run_epochs(struct exchange *exchange)
{
    const struct rma_case *run = exchange->run;
    struct rma_result own = {0}, all;

    for (int epoch = 0; epoch <= run->epochs; epoch++) {
        own.wrong_bytes += (double)turn_over(exchange, epoch);

        const double start_s = MPI_Wtime();
        open_epoch(exchange);
        transfer(exchange, 0);
        close_epoch(exchange);
        own.seconds += epoch > 0 && exchange->targets.count > 0 ? MPI_Wtime() - start_s : 0;
    }
    own.wrong_bytes += (double)turn_over(exchange, run->epochs + 1);
    if (exchange->targets.count > 0)
        own.messages = (double)exchange->faces * run->threads * run->burst * run->epochs;

    MPI_Allreduce(&own.seconds, &all.seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    MPI_Allreduce(&own.messages, &all.messages, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Allreduce(&own.wrong_bytes, &all.wrong_bytes, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return all;
}

struct rma_result rma_measure(const struct rma_case *run)
{
    struct exchange exchange = {.run = run,
                                .face_bytes = (size_t)run->threads * (size_t)run->burst * (size_t)run->bytes};
    struct worker *workers = calloc((size_t)run->threads, sizeof(*workers));

    MPI_Comm_rank(MPI_COMM_WORLD, &exchange.rank);
    find_neighbours(&exchange);
    exchange.targets = distinct(exchange.to, exchange.faces);
    exchange.target_group = group_of(exchange.targets);
    exchange.origin_group = group_of(distinct(exchange.from, exchange.faces));
    exchange.local = calloc((size_t)exchange.faces, exchange.face_bytes);
    if (!workers || !exchange.local || pthread_barrier_init(&exchange.gate, NULL, (unsigned)run->threads) != 0)
        rma_abort("out of memory; lower --size, --burst or --threads");
    exchange.window = rma_window((size_t)exchange.faces * exchange.face_bytes, &exchange.exposed);
    for (int i = 1; i < run->threads; i++) {
        workers[i] = (struct worker){.exchange = &exchange, .index = i};
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            rma_abort("cannot start a thread; lower --threads");
    }

    const struct rma_result result = run_epochs(&exchange);
    for (int i = 1; i < run->threads; i++)
        pthread_join(workers[i].thread, NULL);
    pthread_barrier_destroy(&exchange.gate);
    MPI_Win_free(&exchange.window);
    if (exchange.target_group != MPI_GROUP_NULL)
        MPI_Group_free(&exchange.target_group);
    if (exchange.origin_group != MPI_GROUP_NULL)
        MPI_Group_free(&exchange.origin_group);
    free(exchange.local);
    free(workers);
    return result;
}
