#include "base/install.h"

#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"

static const char *const code_dirs[] = {NIMC_LIBEXECDIR, NIMC_SPANKDIR, NIMC_BINDIR};

/* The directory of the program or shared object that this code is part of. */
static bool find_own_dir(char dir[PATH_MAX])
{
    struct link_map *object = NULL;
    Dl_info info;

    if (!dladdr1((const void *)code_dirs, &info, (void **)&object, RTLD_DL_LINKMAP) || !object)
        return false;
    if (!realpath(object->l_name[0] ? object->l_name : "/proc/self/exe", dir))
        return false;
    dir[nimc_text_basename(dir) - dir - 1] = '\0';
    return true;
}

static const char *relocate(char path[PATH_MAX], const char *built_dir, const char *name)
{
    const char *below_prefix = nimc_text_after(built_dir, NIMC_PREFIX "/");
    char own[PATH_MAX];

    if (below_prefix && find_own_dir(own)) {
        for (size_t i = 0; i < NIMC_COUNT(code_dirs); i++) {
            const char *tail = nimc_text_after(code_dirs[i], NIMC_PREFIX);
            int prefix_length = tail ? (int)strlen(own) - (int)strlen(tail) : -1;

            if (prefix_length > 0 && strcmp(own + prefix_length, tail) == 0)
                return nimc_path(path, "%.*s/%s/%s", prefix_length, own, below_prefix, name);
        }
    }
    return nimc_path(path, "%s/%s", built_dir, name);
}

const char *nimc_install_helper(char path[PATH_MAX], const char *name)
{
    return relocate(path, NIMC_LIBEXECDIR, name);
}

const char *nimc_install_program(char path[PATH_MAX], const char *name)
{
    return relocate(path, NIMC_BINDIR, name);
}

const char *nimc_install_plugin(char path[PATH_MAX])
{
    return relocate(path, NIMC_SPANKDIR, "nimc.so");
}

const char *nimc_install_library(char path[PATH_MAX], const char *name)
{
    return relocate(path, NIMC_LIBDIR, name);
}

const char *nimc_install_data(char path[PATH_MAX], const char *name)
{
    return relocate(path, NIMC_DATADIR, name);
}
