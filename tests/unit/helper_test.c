/* Whom stopping a detached helper may kill. */
#include "support.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/helper.h"

/* Stop a helper whose first process was reaped, and whose number names a live group. Returns the signal that ends that
 * group: SIGTERM if the stop has spared it. */
static int signal_after_stop(bool has_hung_up)
{
    int ends[2];
    int status;
    pid_t leader = fork();

    assert_true(leader >= 0);
    if (leader == 0) {
        alarm(60);
        pause();
        _exit(0);
    }
    assert_int_equal(setpgid(leader, leader), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    if (has_hung_up)
        close(ends[1]);
    nimc_helper_stop(&(struct nimc_helper){.pid = leader, .reaped = true, .own_group = true, .channel.fd = ends[0]},
                     true, 0);
    if (!has_hung_up)
        close(ends[1]);
    kill(leader, SIGTERM);
    assert_int_equal(waitpid(leader, &status, 0), leader);
    return WTERMSIG(status);
}

static void a_group_that_has_taken_a_dead_helpers_number_is_spared(void **state)
{
    (void)state;
    assert_int_equal(signal_after_stop(true), SIGTERM);
}

static void a_helper_that_hangs_is_killed(void **state)
{
    (void)state;
    assert_int_equal(signal_after_stop(false), SIGKILL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_that_has_taken_a_dead_helpers_number_is_spared),
        cmocka_unit_test(a_helper_that_hangs_is_killed),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
