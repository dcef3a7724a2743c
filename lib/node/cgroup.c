#include "node/cgroup.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <linux/mount.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

#define MEMBERSHIP_LIMIT_BYTES (64 << 10)

/* A mount that only this descriptor can reach. */
static int mount_privately(void)
{
    int context = (int)syscall(SYS_fsopen, "cgroup2", FSOPEN_CLOEXEC);
    int top = -1;

    if (context < 0)
        return -1;
    if (syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0)
        top = (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0);
    close(context);
    return top;
}

int nimc_cgroup_open_top(struct nimc_error *err)
{
    /* Mounting it anew resets the options of every mount of it, so first look for one, also where init has it. */
    static const char *const places[] = {"/sys/fs/cgroup", "/sys/fs/cgroup/unified", "/proc/1/root/sys/fs/cgroup",
                                         "/proc/1/root/sys/fs/cgroup/unified"};
    struct statfs system;
    size_t i = 0;

    while (i < NIMC_COUNT(places) && (statfs(places[i], &system) < 0 || system.f_type != CGROUP2_SUPER_MAGIC))
        i++;
    int top = i < NIMC_COUNT(places) ? open(places[i], O_PATH | O_DIRECTORY | O_CLOEXEC) : mount_privately();
    return top < 0 ? nimc_fail_errno(err, "cannot reach the cgroup2 file system") : top;
}

int nimc_cgroup_of(pid_t pid, char group[PATH_MAX], struct nimc_error *err)
{
    char path[PATH_MAX];
    char *text = nimc_file_read(nimc_path(path, "/proc/%d/cgroup", pid), MEMBERSHIP_LIMIT_BYTES, NULL, err);
    char *rest = text;

    if (!text)
        return -1;
    nimc_path(group, ".");
    for (const char *line; (line = strsep(&rest, "\n"));)
        if ((line = nimc_text_after(line, "0::/")) && *line)
            nimc_path(group, "./%s", line);
    free(text);
    return 0;
}

int nimc_cgroup_move(int top, const char *group, pid_t pid, struct nimc_error *err)
{
    char path[PATH_MAX];
    int fd = openat(top, nimc_path(path, "%s/cgroup.procs", group), O_WRONLY | O_CLOEXEC);
    int status =
        fd < 0 || dprintf(fd, "%d", pid) < 0 ? nimc_fail_errno(err, "cannot move a task to cgroup %s", group) : 0;

    if (fd >= 0)
        close(fd);
    return status;
}

/* Version 2: SCOPE/JOB/step_N/slurm, beside SCOPE/system, where Slurm keeps its own idle process. */
static void leave_version_2(char *group)
{
    char path[PATH_MAX];
    char *step = strstr(group, "/step_");

    if (!step)
        return;
    *step = '\0';
    nimc_path(path, "/sys/fs/cgroup%.*ssystem", (int)(nimc_text_basename(group) - group), group);
    if (nimc_cgroup_move(AT_FDCWD, path, getpid(), NULL) < 0)
        (void)nimc_cgroup_move(AT_FDCWD, "/sys/fs/cgroup", getpid(), NULL);
}

/* Version 1: /slurm[_NODE]/uid_N/job_N/..., or /slurm[_NODE]/system on the specialized cores. */
static void leave_version_1(const char *controllers, const char *group)
{
    char path[PATH_MAX];
    const char *slurm = strstr(group, "/slurm");

    if (slurm && (strstr(slurm, "/uid_") || strcmp(nimc_text_basename(slurm), "system") == 0))
        (void)nimc_cgroup_move(AT_FDCWD,
                               nimc_path(path, "/sys/fs/cgroup/%s%.*s", controllers, (int)(slurm - group), group),
                               getpid(), NULL);
}

void nimc_cgroup_leave_step(void)
{
    char *text = nimc_file_read("/proc/self/cgroup", MEMBERSHIP_LIMIT_BYTES, NULL, NULL);
    char *rest = text;

    for (char *group; (group = strsep(&rest, "\n"));) {
        (void)strsep(&group, ":");
        const char *controllers = strsep(&group, ":");

        if (group && !*controllers)
            leave_version_2(group);
        else if (group)
            leave_version_1(controllers, group);
    }
    free(text);
}
