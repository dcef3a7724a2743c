/* Parts between nodes. slurm_forward_data() has the other node's slurmd connect to a socket there, as the sender's
 * user, whom MUNGE vouches for; so nimc opens no port. A box is such a socket, in STATE_DIR/record. */
#ifndef NIMC_SLURM_POST_H
#define NIMC_SLURM_POST_H

#include <sys/types.h>

#include "record/part.h"

#define NIMC_POST_RELAY_BOX "relay"

struct nimc_box {
    int fd;              /* -1 if closed */
    char path[PATH_MAX]; /* "" if the socket is somebody else's to remove */
    ino_t inode;
};

/* Listen, in place of any earlier box of that name. */
int nimc_post_open(struct nimc_box *box, const struct nimc_config *config, const char *name, struct nimc_error *err);
void nimc_post_close(struct nimc_box *box);

/* Remove the boxes of recorders that were killed. */
void nimc_post_remove_abandoned(const struct nimc_config *config);

/* The next part from root or SlurmUser; whatever else arrives is dropped. Returns false at the deadline. */
bool nimc_post_receive(const struct nimc_box *box, int64_t deadline_ns, struct nimc_part *part);

/* Send to the box `name` on each of `nodes`. Success means that it is in their sockets, not that anybody has read it.
 */
int nimc_post_send(const struct nimc_config *config, const char *nodes, const char *name, const struct nimc_part *part,
                   struct nimc_error *err);

#endif
