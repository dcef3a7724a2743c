/* The built libnimc-task.so between this program and a provider that does nothing. Both are opened with RTLD_LOCAL, as
 * an MPI library opens its transports. Time is only ever checked from below: a slow machine cannot fail a test. */
#include "support.h"

#include <dlfcn.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "act/pacing.h"
#include "base/clock.h"
#include "null_verbs.h"

#define TRICKLE 1000
#define BULK_BYTES 65536
#define GIGABYTE 1000000000 /* at TRICKLE, paying for a post of this size outlasts the alarm */
#define BURST_S 0.025

static struct nimc_pacing limit;
static struct nimc_pace_bucket *bucket;
static void *library;
static struct null_device *device;

#define PACED(name) ((__typeof__(&(name)))dlsym(library, #name))

static int load(void **state)
{
    (void)state;
    alarm(120);
    if (nimc_pacing_open_private(&limit, &(struct nimc_pace_limit){0}, NULL) < 0)
        return -1;
    bucket = mmap(NULL, sizeof(*bucket), PROT_READ | PROT_WRITE, MAP_SHARED, limit.bucket_fd, 0);
    setenv(NIMC_PACE_VARIABLE, limit.path, 1);
    library = dlopen("./" NIMC_PACE_LIBRARY, RTLD_NOW | RTLD_LOCAL);
    return library && dlopen("tests/unit/libnull-verbs.so", RTLD_NOW | RTLD_LOCAL) ? 0 : -1;
}

static int open_device(void **state)
{
    (void)state;
    *bucket = (struct nimc_pace_bucket){0};
    device = null_device_of(PACED(ibv_open_device)(NULL));
    return PACED(ibv_qp_to_qp_ex)(&device->qp.qp_base) == &device->qp ? 0 : -1;
}

static int close_device(void **state)
{
    (void)state;
    free(device);
    return 0;
}

static int post_as(enum ibv_wr_opcode opcode, uint32_t bytes)
{
    struct ibv_sge halves[] = {{.length = bytes / 2}, {.length = bytes - bytes / 2}};
    struct ibv_send_wr wr = {.opcode = opcode, .sg_list = halves, .num_sge = 2};
    struct ibv_send_wr *bad;

    return ibv_post_send(&device->qp.qp_base, &wr, &bad);
}

static int post_write(uint32_t bytes)
{
    return post_as(IBV_WR_RDMA_WRITE, bytes);
}

static int post_read(uint32_t bytes)
{
    return post_as(IBV_WR_RDMA_READ, bytes);
}

static int post_send(uint32_t bytes)
{
    return post_as(IBV_WR_SEND_WITH_IMM, bytes);
}

static int post_sge(uint32_t bytes)
{
    ibv_wr_start(&device->qp);
    ibv_wr_set_sge(&device->qp, 0, 0, bytes);
    return ibv_wr_complete(&device->qp);
}

static int post_sge_list(uint32_t bytes)
{
    ibv_wr_start(&device->qp);
    ibv_wr_set_sge_list(&device->qp, 2, (struct ibv_sge[]){{.length = bytes / 2}, {.length = bytes / 2}});
    return ibv_wr_complete(&device->qp);
}

static int post_inline(uint32_t bytes)
{
    ibv_wr_start(&device->qp);
    ibv_wr_set_inline_data(&device->qp, NULL, bytes);
    return ibv_wr_complete(&device->qp);
}

/* A thread of its own has no credit from earlier tests. */
struct sender {
    int (*post)(uint32_t bytes);
    uint32_t bytes;
    int count;
    int refusals;
    pthread_t thread;
};

static void *send_all(void *own)
{
    struct sender *sender = own;

    for (int i = 0; i < sender->count; i++)
        sender->refusals += sender->post(sender->bytes) == ENOMEM;
    return NULL;
}

static void start(struct sender *sender)
{
    assert_int_equal(pthread_create(&sender->thread, NULL, send_all, sender), 0);
}

static int run(struct sender sender)
{
    start(&sender);
    pthread_join(sender.thread, NULL);
    return sender.refusals;
}

static void start_stuck(struct sender *sender)
{
    *sender = (struct sender){.post = post_write, .bytes = GIGABYTE, .count = 2};
    start(sender);
    while (!nimc_pacing_read(&limit).has_waited)
        sched_yield();
    assert_int_equal(device->posts, 1);
}

static void assert_took(int64_t start_ns, double bytes, double rate)
{
    assert_true(nimc_clock_seconds_since(start_ns) >= (bytes - BULK_BYTES) / rate - BURST_S);
}

static void every_kind_of_post_is_paced(void **state)
{
    int (*const posts[])(uint32_t) = {post_write, post_read, post_send, post_sge, post_sge_list, post_inline};

    (void)state;
    for (size_t i = 0; i < NIMC_COUNT(posts); i++) {
        int64_t start_ns = nimc_clock_ns();

        nimc_pacing_set(&limit, 10e6);
        run((struct sender){.post = posts[i], .bytes = BULK_BYTES, .count = 16});
        assert_took(start_ns, 16 * BULK_BYTES, 10e6);
        assert_int_equal(device->posts, 16 * (i + 1));
    }
    assert_int_equal(device->length, BULK_BYTES);
    assert_null(device->qp.wr_set_inline_data_list);
}

static void threads_and_forked_processes_share_the_rate(void **state)
{
    struct sender senders[3];
    int64_t start_ns = nimc_clock_ns();
    int status;

    (void)state;
    nimc_pacing_set(&limit, 20e6);
    for (size_t i = 0; i < NIMC_COUNT(senders); i++)
        senders[i] = (struct sender){.post = post_write, .bytes = BULK_BYTES, .count = 16};

    pid_t child = fork();
    if (child == 0) {
        send_all(&senders[0]);
        _exit(device->posts != 16);
    }
    for (size_t i = 0; i < NIMC_COUNT(senders); i++)
        start(&senders[i]);
    for (size_t i = 0; i < NIMC_COUNT(senders); i++)
        pthread_join(senders[i].thread, NULL);
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_took(start_ns, 4 * 16 * BULK_BYTES, 20e6);
}

static void small_messages_pass_a_waiting_post_and_a_new_rate_frees_it(void **state)
{
    struct sender stuck;

    (void)state;
    nimc_pacing_set(&limit, TRICKLE);
    start_stuck(&stuck);
    run((struct sender){.post = post_send, .bytes = NIMC_PACE_SMALL_BYTES, .count = 1000});
    run((struct sender){.post = post_sge, .bytes = NIMC_PACE_SMALL_BYTES, .count = 1000});
    run((struct sender){.post = post_send, .bytes = 0, .count = 1});
    assert_int_equal(device->posts, 2002);
    assert_int_equal(bucket->waits, 1);
    assert_true(nimc_pacing_read(&limit).posted_bytes > 0);

    int64_t start_ns = nimc_clock_ns();
    nimc_pacing_set(&limit, 5e9);
    pthread_join(stuck.thread, NULL);
    assert_took(start_ns, 0.99 * GIGABYTE, 5e9);
    assert_int_equal(device->posts, 2003);
}

static void a_post_that_need_not_wait_makes_no_system_call(void **state)
{
    struct sock_filter only_exit[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    };
    int status;

    (void)state;
    nimc_pacing_set(&limit, 1e15);

    pid_t child = fork();
    if (child == 0) {
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){NIMC_COUNT(only_exit), only_exit}) < 0)
            _exit(1);
        for (uint32_t bytes = 1; bytes < GIGABYTE; bytes *= 2)
            (void)(post_write(bytes) + post_sge(bytes));
        syscall(SYS_exit_group, 0);
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    assert_true(nimc_pacing_read(&limit).posted_bytes > 0);
}

static void a_limit_that_is_not_renewed_lapses(void **state)
{
    struct sender stuck;

    (void)state;
    nimc_pacing_set(&limit, TRICKLE);
    assert_true(limit.shared->lapses_at_ns <= nimc_clock_after_ms(NIMC_PACING_LIFE_MS));
    start_stuck(&stuck);
    limit.shared->lapses_at_ns = nimc_clock_after_ms(10);
    pthread_join(stuck.thread, NULL);
    run((struct sender){.post = post_write, .bytes = GIGABYTE, .count = 100});
    assert_int_equal(device->posts, 102);
}

static void trying_again_on_a_full_queue_is_not_charged(void **state)
{
    (void)state;
    device->queue_size = 0;
    nimc_pacing_set(&limit, 1e6);
    assert_int_equal(run((struct sender){.post = post_write, .bytes = BULK_BYTES, .count = 20}), 20);
    assert_int_equal(run((struct sender){.post = post_sge, .bytes = BULK_BYTES, .count = 20}), 20);
    assert_int_equal(bucket->waits, 0);
    assert_int_equal(bucket->bulk_bytes, 0);
}

static void a_debt_outlasts_a_change_of_the_rate(void **state)
{
    const int64_t start_ns = nimc_clock_ns();

    (void)state;
    nimc_pacing_set(&limit, 5e9);
    run((struct sender){.post = post_write, .bytes = GIGABYTE, .count = 1});
    assert_int_equal(bucket->waits, 0);
    nimc_pacing_set(&limit, 10e9);
    run((struct sender){.post = post_write, .bytes = BULK_BYTES, .count = 1});
    assert_took(start_ns, GIGABYTE, 10e9);
}

static void a_thread_waits_only_once_its_batch_has_freed_the_queue_pair(void **state)
{
    struct sender stuck = {.post = post_sge, .bytes = GIGABYTE, .count = 2};

    (void)state;
    nimc_pacing_set(&limit, TRICKLE);
    start(&stuck);
    while (!nimc_pacing_read(&limit).has_waited)
        sched_yield();
    assert_int_equal(device->posts, 2);
    assert_true(nimc_pacing_read(&limit).debt_s > 1e5);
    nimc_pacing_set(&limit, 0);
    pthread_join(stuck.thread, NULL);
}

static int start_mpi_and_post(uint32_t bytes)
{
    return PACED(MPI_Init)(NULL, NULL) + post_write(bytes);
}

static void under_auto_the_thread_that_started_mpi_never_waits(void **state)
{
    (void)state;
    limit.shared->spares_foreground = true;
    nimc_pacing_set(&limit, TRICKLE);
    run((struct sender){.post = start_mpi_and_post, .bytes = GIGABYTE, .count = 3});
    run((struct sender){.post = post_write, .bytes = BULK_BYTES, .count = 1});
    limit.shared->spares_foreground = false;
    assert_int_equal(bucket->waits, 0);
    assert_int_equal(nimc_pacing_read(&limit).foreground_bytes, UINT64_C(3) * GIGABYTE);
}

static void a_cut_bucket_reads_as_nothing(void **state)
{
    struct nimc_pacing other;
    struct nimc_error err;

    (void)state;
    assert_ok(nimc_pacing_open_private(&other, &(struct nimc_pace_limit){0}, &err), &err);
    assert_int_equal(pwrite(other.bucket_fd, &(struct nimc_pace_bucket){.posted_bytes = 7}, sizeof(*bucket), 0),
                     sizeof(*bucket));
    assert_int_equal(nimc_pacing_read(&other).posted_bytes, 7);
    assert_int_equal(ftruncate(other.bucket_fd, offsetof(struct nimc_pace_bucket, addresses) - 1), 0);
    assert_int_equal(nimc_pacing_read(&other).posted_bytes, 0);
    nimc_pacing_close(&other);
}

#define with_device(test) cmocka_unit_test_setup_teardown(test, open_device, close_device)

int main(void)
{
    const struct CMUnitTest tests[] = {
        with_device(every_kind_of_post_is_paced),
        with_device(threads_and_forked_processes_share_the_rate),
        with_device(small_messages_pass_a_waiting_post_and_a_new_rate_frees_it),
        with_device(a_post_that_need_not_wait_makes_no_system_call),
        with_device(a_limit_that_is_not_renewed_lapses),
        with_device(trying_again_on_a_full_queue_is_not_charged),
        with_device(a_debt_outlasts_a_change_of_the_rate),
        with_device(a_thread_waits_only_once_its_batch_has_freed_the_queue_pair),
        with_device(under_auto_the_thread_that_started_mpi_never_waits),
        cmocka_unit_test(a_cut_bucket_reads_as_nothing),
    };

    return cmocka_run_group_tests(tests, load, NULL);
}
