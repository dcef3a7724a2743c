/* What one device in sysfs is, and what it stands on. */
#ifndef NIMC_NODE_IDENTITY_H
#define NIMC_NODE_IDENTITY_H

#include "base/file.h"
#include "facts/nic.h"

/* The folders of /sys/class that hold devices, those for RDMA first, and a NULL. */
extern const char *const nimc_device_classes[];

/* Enough to read a device's counters and to rank it. `class_name` is one of the above, and `site` may be NULL. */
int nimc_identity_read(const char *root, const struct nimc_site_drivers *site, const char *class_name, const char *name,
                       struct nimc_nic *nic, struct nimc_error *err);

/* Add its members and its locality. */
void nimc_identity_place(const char *root, struct nimc_nic *nic);

/* The directory that counts its traffic: its interface's if it has one, or else its own. Returns `path`. */
static inline const char *nimc_identity_dir(char path[PATH_MAX], const char *root, const struct nimc_nic *nic)
{
    if (nic->netdev[0])
        return nimc_path(path, "%s/sys/class/net/%s", root, nic->netdev);
    return nimc_path(path, "%s/sys/class/%s/%s", root, nic->class_name, nic->name);
}

/* The directory of the hardware under its `index`th member, or of its own. Returns `path`, or NULL past the last. */
const char *nimc_identity_hardware_dir(char path[PATH_MAX], const char *root, const struct nimc_nic *nic, int index);

/* The driver table's row for one of its members. */
void nimc_identity_member_row(const char *root, const struct nimc_site_drivers *site, const char *member,
                              struct nimc_driver *row);

#endif
