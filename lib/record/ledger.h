/* From one node's outcomes to its summary, in constant memory. */
#ifndef NIMC_RECORD_LEDGER_H
#define NIMC_RECORD_LEDGER_H

#include "record/summary.h"

#define NIMC_LEDGER_APPS 16

/* Start one zeroed. */
struct nimc_ledger {
    int64_t started_at; /* of the latest step */
    struct nimc_ledger_kind {
        struct nimc_summary summary;
        struct nimc_mean {
            double sum, weight;
        } predicted, predicted_after, observed;
        struct nimc_port_means ports;
        struct nimc_ledger_app {
            char name[NIMC_NAME_SIZE];
            double weight;
        } apps[NIMC_LEDGER_APPS];
    } steps, shells;
};

void nimc_ledger_add(struct nimc_ledger *ledger, const struct nimc_outcome *outcome);

/* The summary so far. Its cover is empty: the caller knows the node's place. */
void nimc_ledger_finish(const struct nimc_ledger *ledger, struct nimc_summary *summary);

#endif
