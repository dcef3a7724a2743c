#include "act/pacing.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <math.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "act/change.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#define HIGHEST_BYTES_PER_S 1e18

static void close_files(struct nimc_pacing *pacing)
{
    if (pacing->fd >= 0)
        close(pacing->fd);
    if (pacing->bucket_fd >= 0)
        close(pacing->bucket_fd);
    *pacing = (struct nimc_pacing){0};
}

/* Written, not merely sized: on a full tmpfs the first touch of a hole would kill a task with SIGBUS. */
static int fill(struct nimc_pacing *pacing, struct nimc_pace_limit *terms, struct nimc_error *err)
{
    static const struct nimc_pace_bucket empty;

    terms->version = NIMC_PACE_VERSION;
    if (write(pacing->bucket_fd, &empty, sizeof(empty)) != (ssize_t)sizeof(empty))
        return nimc_fail_errno(err, "cannot write %s", terms->bucket_path);
    if (write(pacing->fd, terms, sizeof(*terms)) != (ssize_t)sizeof(*terms))
        return nimc_fail_errno(err, "cannot write %s", pacing->path);

    void *shared = mmap(NULL, sizeof(*terms), PROT_READ | PROT_WRITE, MAP_SHARED, pacing->fd, 0);
    if (shared == MAP_FAILED)
        return nimc_fail_errno(err, "cannot map %s", pacing->path);
    pacing->shared = shared;
    return 0;
}

static int create(const char *path, mode_t mode, uid_t owner, int *fd, struct nimc_error *err)
{
    *fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (*fd < 0 || fchmod(*fd, mode) < 0 || fchown(*fd, owner, (gid_t)-1) < 0)
        return nimc_fail_errno(err, "cannot make %s", path);
    return 0;
}

int nimc_pacing_open(struct nimc_pacing *pacing, const struct nimc_pace_limit *terms, struct nimc_journal *journal,
                     const char *state_dir, const struct nimc_holder *holder, pid_t task, uid_t uid,
                     struct nimc_error *err)
{
    struct nimc_pace_limit first = *terms;
    char path[PATH_MAX];
    unsigned long long token;

    /* A user could grow the bucket, so it lies where users may write anyway, and not beside the journal. */
    if (getrandom(&token, sizeof(token), GRND_NONBLOCK) != (ssize_t)sizeof(token))
        return nimc_fail_errno(err, "cannot name the throttle's files");
    *pacing = (struct nimc_pacing){.fd = -1, .bucket_fd = -1};
    nimc_text_format(first.bucket_path, sizeof(first.bucket_path), "/dev/shm/nimc.%016llx", token);
    if (!nimc_text_format(pacing->path, sizeof(pacing->path), "%s/limit.%016llx", state_dir, token))
        return nimc_fail(err, "the name of state_dir is too long for the throttle's file");

    json_t *lease = nimc_journal_hold(journal, nimc_path(path, NIMC_PACING_LEASE "%d", holder->pid), holder, err);
    if (lease && nimc_journal_add(lease, nimc_change_file(pacing->path), err) == 0 &&
        nimc_journal_add(lease, nimc_change_file(first.bucket_path), err) == 0 &&
        nimc_journal_save(journal, err) == 0 && create(pacing->path, 0644, geteuid(), &pacing->fd, err) == 0 &&
        create(nimc_path(path, "/proc/%d/root%s", task, first.bucket_path), 0600, uid, &pacing->bucket_fd, err) == 0 &&
        fill(pacing, &first, err) == 0)
        return 0;
    close_files(pacing);
    (void)nimc_journal_release(journal, &(struct nimc_release){.pid = holder->pid, .only_prefix = NIMC_PACING_LEASE},
                               NULL);
    return -1;
}

int nimc_pacing_open_private(struct nimc_pacing *pacing, const struct nimc_pace_limit *terms, struct nimc_error *err)
{
    struct nimc_pace_limit first = *terms;

    *pacing = (struct nimc_pacing){.fd = memfd_create("nimc-limit", MFD_CLOEXEC),
                                   .bucket_fd = memfd_create("nimc-bucket", MFD_CLOEXEC)};
    nimc_text_format(pacing->path, sizeof(pacing->path), "/proc/%d/fd/%d", getpid(), pacing->fd);
    nimc_text_format(first.bucket_path, sizeof(first.bucket_path), "/proc/%d/fd/%d", getpid(), pacing->bucket_fd);

    int status = pacing->fd < 0 || pacing->bucket_fd < 0 ? nimc_fail_errno(err, "cannot make the throttle's files")
                                                         : fill(pacing, &first, err);
    if (status < 0)
        close_files(pacing);
    return status;
}

void nimc_pacing_set(struct nimc_pacing *pacing, double rate_bytes_per_s)
{
    pacing->shared->rate_bytes_per_s = (uint64_t)ceil(fmin(rate_bytes_per_s, HIGHEST_BYTES_PER_S));
    pacing->shared->lapses_at_ns = nimc_clock_after_ms(NIMC_PACING_LIFE_MS);
}

void nimc_pacing_tell_share(struct nimc_pacing *pacing, double bytes_per_s)
{
    struct nimc_pace_limit *shared = pacing->shared;
    const uint64_t least =
        nimc_pace_least(shared->least_heard_bytes_per_s, (uint64_t)fmin(bytes_per_s, HIGHEST_BYTES_PER_S));

    if (least == shared->least_heard_bytes_per_s)
        return;
    shared->least_heard_bytes_per_s = least;
    shared->heard_count++;
    (void)syscall(SYS_futex, &shared->heard_count, FUTEX_WAKE, INT_MAX);
}

struct nimc_pacing_report nimc_pacing_read(const struct nimc_pacing *pacing)
{
    const size_t size = offsetof(struct nimc_pace_bucket, addresses);
    struct nimc_pace_bucket bucket;

    if (!pacing->shared || pread(pacing->bucket_fd, &bucket, size, 0) != (ssize_t)size)
        return (struct nimc_pacing_report){0};
    return (struct nimc_pacing_report){
        .posted_bytes = bucket.posted_bytes,
        .bulk_bytes = bucket.bulk_bytes,
        .foreground_bytes = bucket.foreground_bytes,
        .debt_s = fmax(((double)bucket.paid_until_ns - (double)nimc_clock_ns()) / 1e9, 0),
        .has_waited = bucket.waits > 0,
        .has_unknown_library = bucket.has_unknown_library != 0,
    };
}

void nimc_pacing_close(struct nimc_pacing *pacing)
{
    if (!pacing->shared)
        return;
    pacing->shared->lapses_at_ns = 0;
    munmap(pacing->shared, sizeof(*pacing->shared));
    close_files(pacing);
}
