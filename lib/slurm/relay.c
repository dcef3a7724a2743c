#include "slurm/relay.h"

#include <time.h>

#include "base/clock.h"

static void accept_part(struct nimc_courier *courier, struct nimc_part *part)
{
    struct nimc_claim claim = {.fd = -1};
    char box[NIMC_NAME_SIZE];
    struct nimc_error err;

    part->sealed_at = time(NULL);
    if (nimc_outbox_save(courier->config, courier->node, part, &claim, &err) < 0) {
        nimc_courier_say(courier, part->job_id, &err);
        return;
    }
    if (claim.fd >= 0)
        nimc_courier_add(courier, &claim, part, false);

    part->is_receipt = true;
    if (nimc_post_send(courier->config, part->reply_node, nimc_deliver_reply_box(box, part->reply_box), part, &err) < 0)
        nimc_courier_say(courier, part->job_id, &err);
}

void nimc_relay_serve(struct nimc_courier *courier, const struct nimc_box *box, double idle_s, int64_t deadline_ns)
{
    int64_t idle_ns = nimc_clock_after_ms(1000 * idle_s);
    int64_t due_ns = NIMC_NO_DEADLINE;
    struct nimc_part part;

    /* Senders wait for their receipts, so all that has arrived goes before any delivery. */
    while (nimc_clock_ns() < deadline_ns && (courier->count > 0 || nimc_clock_ns() < idle_ns)) {
        if (!nimc_post_receive(box, courier->count > 0 ? due_ns : idle_ns, &part)) {
            due_ns = nimc_courier_step(courier);
        } else if (!part.is_receipt) {
            accept_part(courier, &part);
            idle_ns = nimc_clock_after_ms(1000 * idle_s);
            due_ns = nimc_clock_ns();
        }
    }
}
