/* What a reservation changes and puts back, on a made-up tree and with a stand-in for irqbalance. */
#include "tree.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "act/affinity_check.h"
#include "act/change.h"
#include "act/irqbalance.h"
#include "act/reserve.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "node/affinity.h"

#define UNBOUND "sys/devices/virtual/workqueue/cpumask"

static struct nimc_error err;
static struct nimc_journal journal;
static hwloc_bitmap_t set;
static pid_t child;

static int setup(void **state)
{
    if (test_dir_setup(state) < 0)
        return -1;
    set = hwloc_bitmap_alloc();
    tree_interface("eth0");
    tree_hardware("net/eth0", "igb", 10, "eth0, eth0-rx-0, eth0-rx-1, eth0-tx-0");
    test_write("sys/class/infiniband/rxe0/parent", "eth0\n");
    test_write(UNBOUND, "ff\n");
    return nimc_journal_open(&journal, test_path("state"), &err);
}

static void end_child(void)
{
    if (child > 0 && kill(child, SIGKILL) == 0)
        waitpid(child, NULL, 0);
    child = 0;
}

static int teardown(void **state)
{
    end_child();
    nimc_journal_close(&journal);
    hwloc_bitmap_free(set);
    return tree_teardown(state);
}

static struct nimc_nic *reserve(const char *config, const char *cpus)
{
    struct nimc_nic *nic = tree_find(test_dir(), config);
    int refused;

    while ((refused = tree_reserve(&journal, cpus, nimc_holder_of(getpid(), 0), &err)) > 0)
        continue;
    assert_ok(refused, &err);
    return nic;
}

/* From the file alone, as the watchdog would. */
static void restore(void)
{
    nimc_journal_close(&journal);
    assert_ok(nimc_journal_restore(test_path("state"), &(struct nimc_release){.everyone = true}, NULL, &err), &err);
    assert_ok(nimc_journal_open(&journal, test_path("state"), &err), &err);
}

static const char *masks(void)
{
    static char text[64];
    char name[PATH_MAX];

    text[0] = '\0';
    for (int irq = 10; irq <= 13; irq++)
        nimc_text_append(text, sizeof(text), "%s ", test_read(nimc_path(name, "proc/irq/%d/smp_affinity", irq)));
    nimc_text_append(text, sizeof(text), "%s", test_read("sys/class/net/eth0/queues/rx-0/rps_cpus"));
    return text;
}

/* A sealed file refuses a write with EPERM, as a managed interrupt does. */
static int manage(const char *name)
{
    int fd = memfd_create("mask", MFD_ALLOW_SEALING);
    char path[PATH_MAX];

    assert_int_equal(write(fd, "01\n", 3), 3);
    assert_int_equal(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_WRITE), 0);
    assert_int_equal(unlink(test_path(name)), 0);
    test_link(name, nimc_path(path, "/proc/self/fd/%d", fd));
    return fd;
}

static void only_the_receive_interrupts_move_and_flow_steering_stays_on(void **state)
{
    (void)state;
    test_write("sys/class/net/eth0/queues/rx-0/rps_flow_cnt", "4096\n");
    test_write("proc/irq/11/effective_affinity", "10\n");
    reserve("device = rxe0", "2-3");
    assert_string_equal(masks(), "ff c c ff 00");
    assert_string_equal(test_read("sys/class/net/eth0/queues/rx-0/rps_flow_cnt"), "4096");

    /* A later step finds where the work was before. */
    test_write("proc/irq/11/effective_affinity", "04\n");
    (void)tree_find(test_dir(), "device = eth0");
    struct nimc_queues *queues = tree_queues(test_dir());
    nimc_reserve_read(nimc_journal_leases(&journal), getppid(), queues);
    assert_list(queues->items[0].moved_cpus, "2-3");
    assert_list(queues->items[0].home_cpus, "4");
    assert_false(queues->items[0].is_held);

    /* An agent has died on the interrupt's way home, by way of its old CPU. */
    test_write("proc/irq/11/smp_affinity", "10\n");
    restore();
    assert_string_equal(masks(), "ff ff ff ff 00");
}

static void rps_that_the_site_has_set_moves_too(void **state)
{
    (void)state;
    test_write("sys/class/net/eth0/queues/rx-0/rps_cpus", "03\n");
    reserve("device = eth0", "2");
    assert_string_equal(masks(), "ff 4 4 ff 4");
}

static void a_queue_that_somebody_else_has_moved_stays_theirs(void **state)
{
    (void)state;
    reserve("device = eth0", "2");
    test_write("proc/irq/11/smp_affinity", "80\n");
    assert_ok(tree_reserve(&journal, "3", nimc_holder_of(getpid(), 0), &err), &err);
    assert_string_equal(masks(), "ff 80 8 ff 00");
    assert_true(tree_queues(test_dir())->items[0].is_fixed);
    restore();
    assert_string_equal(masks(), "ff 80 ff ff 00");
}

static void rps_carries_a_managed_interrupts_packets(void **state)
{
    int fd = manage("proc/irq/11/smp_affinity");

    (void)state;
    reserve("device = rxe0", "2");
    assert_string_equal(masks(), "ff 01 4 ff 4");
    assert_false(nimc_reserve_has_setting(&journal, test_path("proc/irq/11/smp_affinity")));
    close(fd);
}

static void a_nic_that_cannot_join_leaves_the_others_reservation_whole(void **state)
{
    (void)state;
    tree_hardware("infiniband/hfi1_0", "hfi1", 20, "hfi1_0 kctxt1, hfi1_0 kctxt2");
    int fd = manage("proc/irq/21/smp_affinity");
    reserve("device = rxe0", "2");

    (void)tree_find(test_dir(), "device = hfi1_0");
    assert_int_equal(tree_reserve(&journal, "2", nimc_holder_of(getppid(), 0), &err), 1);
    assert_true(tree_queues(test_dir())->items[1].is_fixed);
    assert_ok(tree_reserve(&journal, "", nimc_holder_of(getppid(), 0), &err), &err);
    assert_string_equal(test_read("proc/irq/20/smp_affinity"), "ff");
    assert_string_equal(masks(), "ff 4 4 ff 00");
    close(fd);
}

static int hold_threads(const struct nimc_nic *nic, bool owns_node)
{
    struct nimc_kthreads threads = {0};

    assert_ok(nimc_kthreads_scan(test_dir(), &threads, &err), &err);
    int count = nimc_affinity_check_threads(&journal, test_dir(), nic,
                                            nimc_queues_find(tree_queues(test_dir()), NIMC_QUEUE_THREADS, "eth0", 0),
                                            &threads, owns_node, &err);
    nimc_kthreads_clear(&threads);
    return count;
}

static void unbound_work_moves_only_when_seen_and_on_a_node_of_ones_own(void **state)
{
    const struct nimc_nic *nic = reserve("device = rxe0", "2");

    (void)state;
    tree_thread(70, "kworker/u16:1-events_unbound", true, 0, 0, 1);
    tree_thread(71, "kworker/u16:2+rxe_wq", false, 0, 0, 1);
    assert_int_equal(hold_threads(nic, true), 0);
    tree_thread(72, "kworker/u16:3+rxe_wq", true, 0, 0, 1);
    assert_int_equal(hold_threads(nic, false), 0);
    test_write(UNBOUND, "03\n");
    assert_int_equal(hold_threads(nic, true), 0);
    test_write(UNBOUND, "ff\n");
    assert_int_equal(hold_threads(nic, true), 1);
    assert_int_equal(hold_threads(nic, true), 0);
    assert_string_equal(test_read(UNBOUND), "4");
    restore();
    assert_string_equal(test_read(UNBOUND), "ff");
}

static void a_workqueue_with_its_own_mask_moves_alone(void **state)
{
    (void)state;
    test_write("sys/devices/virtual/workqueue/acme/cpumask", "ff\n");
    tree_thread(70, "kworker/u16:1-acme", true, 0, 0, 1);
    assert_int_equal(hold_threads(reserve("device = eth0\n[driver ethernet]\nworkqueues = acme", "2"), false), 1);
    assert_string_equal(test_read("sys/devices/virtual/workqueue/acme/cpumask"), "4");
    assert_string_equal(test_read(UNBOUND), "ff");
}

static void *rest(void *argument)
{
    pause();
    return argument;
}

static void a_thread_that_a_bound_daemon_has_started_is_put_back_too(void **state)
{
    hwloc_bitmap_t one = hwloc_bitmap_alloc();
    cpu_set_t mask;
    pthread_t thread;

    (void)state;
    assert_int_equal(nimc_affinity_get(0, set), 0);
    hwloc_bitmap_only(one, (unsigned)hwloc_bitmap_last(set));

    json_t *change = nimc_change_affinity(getpid(), nimc_process_start_ticks(getpid()), set, one);
    assert_ok(nimc_change_apply(change, &err), &err);
    assert_int_equal(pthread_create(&thread, NULL, rest, NULL), 0);
    assert_ok(nimc_change_undo(change, &err), &err);
    assert_int_equal(pthread_getaffinity_np(thread, sizeof(mask), &mask), 0);
    assert_int_equal(CPU_COUNT(&mask), hwloc_bitmap_weight(set));
    pthread_cancel(thread);
    pthread_join(thread, NULL);
    json_decref(change);
    hwloc_bitmap_free(one);
}

static void a_napi_thread_is_bound_and_put_back(void **state)
{
    char before[NIMC_CPUS_TEXT_SIZE];
    char cpu[16];

    (void)state;
    assert_int_equal(nimc_affinity_get(0, set), 0);
    if (hwloc_bitmap_weight(set) < 2)
        skip();
    nimc_cpus_format(set, before);
    nimc_text_format(cpu, sizeof(cpu), "%d", hwloc_bitmap_last(set));
    if ((child = fork()) == 0) {
        close(journal.lock);
        _exit(pause());
    }

    const struct nimc_nic *nic = reserve("device = rxe0", cpu);
    tree_thread(child, "napi/eth0-b-8193", true, 0, 0, nimc_process_start_ticks(child));
    assert_int_equal(hold_threads(nic, false), 0);
    tree_thread(child, "napi/eth0-8193", true, 0, 0, nimc_process_start_ticks(child));
    assert_int_equal(hold_threads(nic, false), 1);
    assert_int_equal(nimc_affinity_get(child, set), 0);
    assert_list(set, cpu);
    restore();
    assert_int_equal(nimc_affinity_get(child, set), 0);
    assert_list(set, before);
}

/* As a release that reads 500 bytes of a command. */
static void play_irqbalance(int listener)
{
    char bans[512] = " 5", mask[NIMC_CPUS_TEXT_SIZE] = "00000080";

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    close(journal.lock);
    for (int fd; (fd = accept(listener, NULL, NULL)) >= 0; close(fd)) {
        char command[501] = "";
        char answer[8192] = "SLEEP 10 ";
        const char *list;

        if (read(fd, command, sizeof(command) - 1) > 0 && (list = nimc_text_after(command, "settings ban irqs"))) {
            nimc_text_copy(bans, sizeof(bans), strcmp(list, " NONE") == 0 ? "" : list);
            continue;
        }
        if ((list = nimc_text_after(command, "settings cpus "))) {
            (void)nimc_cpus_parse(strcmp(list, "NULL ") == 0 ? "7" : list, set, NULL);
            nimc_cpus_format_mask(set, mask);
            continue;
        }
        for (list = bans; (list = strchr(list, ' ')); list++)
            if (list[1] > ' ')
                nimc_text_append(answer, sizeof(answer), "IRQ %.*s LOAD 0 DIFF 0 CLASS 0 ", (int)strcspn(list + 1, " "),
                                 list + 1);
        nimc_text_append(answer, sizeof(answer), "BANNED %s", mask);
        if (write(fd, answer, strlen(answer)) < 0)
            break;
    }
    _exit(1);
}

/* It starts with interrupt 5 and CPU 7 banned. Returns its socket. */
static const char *start_irqbalance(void)
{
    static char path[PATH_MAX];
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int listener = socket(AF_UNIX, SOCK_STREAM, 0);

    test_write("run/irqbalance/irqbalance4194301.sock", "left by a dead one");
    assert_false(nimc_irqbalance_find(test_dir(), path));
    test_write("proc/4194302/comm", "irqbalance\n");
    test_write("proc/4194302/environ", "IRQBALANCE_BANNED_CPULIST=7");
    assert_true(
        nimc_text_copy(address.sun_path, sizeof(address.sun_path), test_path("run/irqbalance/irqbalance4194302.sock")));
    assert_int_equal(bind(listener, (struct sockaddr *)&address, sizeof(address)), 0);
    assert_int_equal(listen(listener, 1), 0);
    if ((child = fork()) == 0)
        play_irqbalance(listener);
    close(listener);
    assert_true(nimc_irqbalance_find(test_dir(), path));
    return path;
}

static const char *bans(const char *path)
{
    assert_ok(nimc_irqbalance_get_bans(path, set, NULL, &err), &err);
    return tree_list(set);
}

static void others_bans_stay_whenever_they_were_made(void **state)
{
    const char *path = start_irqbalance();

    (void)state;
    reserve("device = rxe0", "2");
    assert_ok(nimc_affinity_check_irqbalance(&journal, test_dir(), path, tree_queues(test_dir()), &err), &err);
    assert_string_equal(bans(path), "5,11-12");
    hwloc_bitmap_set(set, 99);
    assert_ok(nimc_irqbalance_set_bans(path, set, set, &err), &err);
    restore();
    assert_string_equal(bans(path), "5,99");
}

static void irqbalance_puts_nothing_else_on_a_reserved_core(void **state)
{
    const char *path = start_irqbalance();
    hwloc_bitmap_t cpus = hwloc_bitmap_alloc();

    (void)state;
    reserve("device = rxe0", "2-3");
    assert_ok(nimc_affinity_check_irqbalance(&journal, test_dir(), path, tree_queues(test_dir()), &err), &err);
    assert_ok(nimc_irqbalance_get_bans(path, set, cpus, &err), &err);
    assert_list(cpus, "2-3,7");

    /* However often the reservation grows, undoing it takes no more commands. */
    const size_t changes = json_array_size(nimc_reserve_changes(&journal));
    struct nimc_queue *added = nimc_queues_add(tree_queues(test_dir()), NIMC_QUEUE_IRQ, "", 40);
    added->is_held = true;
    hwloc_bitmap_only(added->moved_cpus, 4);
    assert_ok(nimc_affinity_check_irqbalance(&journal, test_dir(), path, &(struct nimc_queues){1, added}, &err), &err);
    assert_string_equal(bans(path), "5,11-12,40");
    assert_int_equal(json_array_size(nimc_reserve_changes(&journal)), changes);
    restore();
    assert_ok(nimc_irqbalance_get_bans(path, set, cpus, &err), &err);
    assert_list(set, "5");
    assert_list(cpus, "7");
    hwloc_bitmap_free(cpus);
}

static const char *cpu_bans(const char *path)
{
    hwloc_bitmap_t irqs = hwloc_bitmap_alloc();

    assert_ok(nimc_irqbalance_get_bans(path, irqs, set, &err), &err);
    hwloc_bitmap_free(irqs);
    return tree_list(set);
}

static void ban_cpus_by_hand(const char *path, const char *list)
{
    assert_ok(nimc_cpus_parse(list, set, &err), &err);
    assert_ok(nimc_irqbalance_set_cpu_bans(path, set, &err), &err);
}

static void cpus_that_were_banned_by_hand_before_stay_banned(void **state)
{
    const char *path = start_irqbalance();

    (void)state;
    ban_cpus_by_hand(path, "4-5");
    reserve("device = rxe0", "2");
    assert_int_equal(nimc_affinity_check_irqbalance(&journal, test_dir(), path, tree_queues(test_dir()), &err), -1);
    assert_int_equal(err.cause, EAGAIN);
    assert_string_equal(bans(path), "5,11-12");
    restore();
    assert_string_equal(cpu_bans(path), "4-5");
}

static void bans_made_meanwhile_stay_though_irqbalance_answers_late(void **state)
{
    const char *path = start_irqbalance();

    (void)state;
    reserve("device = rxe0", "2");
    assert_ok(nimc_affinity_check_irqbalance(&journal, test_dir(), path, tree_queues(test_dir()), &err), &err);
    ban_cpus_by_hand(path, "2,6-7");
    assert_string_equal(bans(path), "5,11-12");
    hwloc_bitmap_set(set, 99);
    assert_ok(nimc_irqbalance_set_bans(path, set, set, &err), &err);
    assert_string_equal(bans(path), "5,11-12,99");

    kill(child, SIGSTOP);
    waitpid(child, NULL, WUNTRACED);
    restore();
    kill(child, SIGCONT);
    while (nimc_irqbalance_get_bans(path, set, NULL, &err) < 0 && (err.cause == EAGAIN || err.cause == ETIMEDOUT))
        nimc_clock_sleep_until(nimc_clock_after_ms(10));
    assert_string_equal(bans(path), "5,99");
    assert_string_equal(cpu_bans(path), "6-7");
}

static void an_irqbalance_that_has_ended_needs_no_undoing(void **state)
{
    const char *path = start_irqbalance();

    (void)state;
    reserve("device = rxe0", "2");
    assert_ok(nimc_affinity_check_irqbalance(&journal, test_dir(), path, tree_queues(test_dir()), &err), &err);
    end_child();
    restore();
    assert_int_equal(access(journal.path, F_OK), -1);
}

static void too_many_to_ban_are_put_back_instead(void **state)
{
    const char *path = start_irqbalance();

    (void)state;
    reserve("device = rxe0", "2");
    struct nimc_queues *queues = tree_queues(test_dir());
    for (int irq = 100; irq < 300; irq++)
        nimc_queues_add(queues, NIMC_QUEUE_IRQ, "", irq)->is_held = true;
    assert_int_equal(nimc_affinity_check_irqbalance(&journal, test_dir(), path, queues, &err), 1);
    /* It has taken whole numbers only, and kept its own ban. */
    assert_string_equal(bans(path), "5,11-12,100-217");

    test_write("proc/irq/12/smp_affinity", "80\n");
    assert_int_equal(nimc_affinity_check_interrupts(&journal), 1);
    assert_string_equal(masks(), "ff 4 4 ff 00");
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, setup, teardown)
    const struct CMUnitTest tests[] = {
        TEST(only_the_receive_interrupts_move_and_flow_steering_stays_on),
        TEST(rps_that_the_site_has_set_moves_too),
        TEST(a_queue_that_somebody_else_has_moved_stays_theirs),
        TEST(rps_carries_a_managed_interrupts_packets),
        TEST(a_nic_that_cannot_join_leaves_the_others_reservation_whole),
        TEST(unbound_work_moves_only_when_seen_and_on_a_node_of_ones_own),
        TEST(a_workqueue_with_its_own_mask_moves_alone),
        TEST(a_thread_that_a_bound_daemon_has_started_is_put_back_too),
        TEST(a_napi_thread_is_bound_and_put_back),
        TEST(others_bans_stay_whenever_they_were_made),
        TEST(irqbalance_puts_nothing_else_on_a_reserved_core),
        TEST(cpus_that_were_banned_by_hand_before_stay_banned),
        TEST(bans_made_meanwhile_stay_though_irqbalance_answers_late),
        TEST(an_irqbalance_that_has_ended_needs_no_undoing),
        TEST(too_many_to_ban_are_put_back_instead),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
