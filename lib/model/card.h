/* A model's card: where it holds, what it was trained on, and how well it did. */
#ifndef NIMC_MODEL_CARD_H
#define NIMC_MODEL_CARD_H

#include "model/train.h"

/* As Markdown that also reads well in a terminal. `sources` names the data files, and ends with NULL. */
void nimc_card_print(FILE *out, const struct nimc_training *training, char *const *sources);

int nimc_card_save(const char *path, const struct nimc_training *training, char *const *sources,
                   struct nimc_error *err);

/* Its figures, as a new object. */
json_t *nimc_card_to_json(const struct nimc_training *training);

#endif
