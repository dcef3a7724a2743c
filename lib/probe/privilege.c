#include "probe/privilege.h"

#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"

#ifndef CAP_PERFMON
#define CAP_PERFMON 38
#endif

/* In a user namespace that maps one ordinary user to root, there is nobody else to become. */
static bool is_ordinary_user_outside(void)
{
    char map[64], *at;

    return nimc_file_get("/proc/self/uid_map", map, sizeof(map)) == 0 && strtoul(map, &at, 10) == 0 &&
           strtoul(at, &at, 10) != 0 && strtoul(at, &at, 10) == 1 && !*at;
}

static int become(const char *user, struct nimc_error *err)
{
    const struct passwd *account = getpwnam(user[0] ? user : "nimc");

    if (!account && !user[0])
        account = getpwnam("nobody");
    if (!account)
        return nimc_fail(err, "there is no user \"%s\" to run as; set sensor_user", user[0] ? user : "nimc");
    if (account->pw_uid == 0)
        return nimc_fail(err, "sensor_user \"%s\" is root; name an unprivileged user", account->pw_name);

    uid_t uid = account->pw_uid;
    gid_t gid = account->pw_gid;
    for (int capability = 0; prctl(PR_CAPBSET_READ, capability) >= 0; capability++)
        if (capability != CAP_PERFMON)
            (void)prctl(PR_CAPBSET_DROP, capability);
    if (prctl(PR_SET_KEEPCAPS, 1) < 0 || setgroups(0, NULL) < 0 || setresgid(gid, gid, gid) < 0 ||
        setresuid(uid, uid, uid) < 0)
        return nimc_fail_errno(err, "cannot become user \"%s\"", account->pw_name);
    return 0;
}

int nimc_privilege_drop(const char *user, struct nimc_error *err)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0}, kept[_LINUX_CAPABILITY_U32S_3] = {0};
    const int word = CAP_TO_INDEX(CAP_PERFMON);

    if ((getuid() == 0 || geteuid() == 0) && !is_ordinary_user_outside() && become(user, err) < 0)
        return -1;
    if (syscall(SYS_capget, &header, held) == 0)
        kept[word].permitted = kept[word].effective = held[word].permitted & CAP_TO_MASK(CAP_PERFMON);
    if (syscall(SYS_capset, &header, kept) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0)
        return nimc_fail_errno(err, "cannot give up privileges");
    return 0;
}
