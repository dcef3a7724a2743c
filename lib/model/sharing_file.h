/* A node type's sharing model as a file: JSON, with the measurements that it rests on. */
#ifndef NIMC_MODEL_SHARING_FILE_H
#define NIMC_MODEL_SHARING_FILE_H

#include "base/json.h"
#include "estimate/sharing_fit.h"
#include "model/kind.h"

#define NIMC_SHARING_ENDING ".sharing"

struct nimc_sharing_file {
    char node_type[NIMC_KIND_SIZE];
    int node_cores; /* all that the node has */
    struct nimc_sharing model;
    struct nimc_sharing_point *points;
    size_t point_count;
};

/* `configured` itself, or if that is a directory, the file in it for that node type. Returns `path`. */
const char *nimc_sharing_file_find(char path[PATH_MAX], const char *configured, const char *node_type);

/* Refuses parameters that the equations cannot take. Free `file` with nimc_sharing_file_clear(). */
int nimc_sharing_file_load(const char *path, struct nimc_sharing_file *file, struct nimc_error *err);

/* Whether the model's NUMA nodes are the node's, with the same ones on the first one's socket. */
bool nimc_sharing_file_fits(const struct nimc_sharing_file *file, const struct nimc_node *node);

/* What nimc_json_save() is to write, or NULL. */
json_t *nimc_sharing_file_to_json(const struct nimc_sharing_file *file);

json_t *nimc_bandwidths_to_json(struct nimc_bandwidths shares);

/* A zeroed one is fine. */
void nimc_sharing_file_clear(struct nimc_sharing_file *file);

#endif
