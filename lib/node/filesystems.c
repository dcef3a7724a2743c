#include "node/filesystems.h"

#include <math.h>
#include <mntent.h>
#include <stdio.h>

#include "base/file.h"

static const struct {
    const char *name;
    const char *types;
    const char *threads;
    const char *workqueues;
    const char *advice;
} filesystems[NIMC_FILESYSTEM_COUNT] = {
    [NIMC_FILESYSTEM_LUSTRE] = {"Lustre", "lustre", "ptlrpcd*, kiblnd_*, socknal_*", "",
                                "the module options cpu_pattern (libcfs) and ptlrpcd_cpts (ptlrpc) place them"},
    [NIMC_FILESYSTEM_GPFS] = {"GPFS", "gpfs", "mmfsd", "", "a CPU mask or a cpuset for mmfsd places them"},
    [NIMC_FILESYSTEM_NFS] = {"NFS", "nfs, nfs4", "", "rpciod, xprtiod, nfsiod",
                             "/sys/devices/virtual/workqueue/cpumask places them"},
};

const char *nimc_filesystem_name(enum nimc_filesystem filesystem)
{
    return filesystems[filesystem].name;
}

const char *nimc_filesystem_advice(enum nimc_filesystem filesystem)
{
    return filesystems[filesystem].advice;
}

unsigned nimc_filesystems_mounted(const char *root)
{
    char path[PATH_MAX];
    FILE *table = setmntent(nimc_path(path, "%s/proc/mounts", root), "re");
    unsigned mounted = 0;

    if (!table)
        return 0;
    for (const struct mntent *mount; (mount = getmntent(table));)
        for (int i = 0; i < NIMC_FILESYSTEM_COUNT; i++)
            mounted |= (unsigned)nimc_list_matches(filesystems[i].types, mount->mnt_type) << i;
    endmntent(table);
    return mounted;
}

void nimc_filesystems_add(struct nimc_filesystem_load *load, const struct nimc_kthreads *threads,
                          hwloc_const_bitmap_t cpus)
{
    load->seconds += threads->interval_s;
    for (size_t t = 0; t < threads->count; t++) {
        const struct nimc_kthread *thread = &threads->items[t];

        if (thread->recent_s == 0 || !hwloc_bitmap_isset(cpus, (unsigned)thread->cpu))
            continue;
        for (int i = 0; i < NIMC_FILESYSTEM_COUNT; i++)
            if (nimc_list_matches(filesystems[i].threads, thread->name) ||
                nimc_list_matches(filesystems[i].workqueues, nimc_kthread_workqueue(thread)))
                load->busy_s[i] += thread->recent_s;
    }
}

double nimc_filesystem_busy_cpus(const struct nimc_filesystem_load *load, enum nimc_filesystem filesystem)
{
    return load->seconds > 0 ? load->busy_s[filesystem] / load->seconds : NAN;
}
