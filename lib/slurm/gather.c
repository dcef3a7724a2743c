#include "slurm/gather.h"

#include <stdlib.h>
#include <time.h>

#include "base/clock.h"
#include "base/text.h"
#include "record/tree.h"
#include "slurm/cluster.h"
#include "slurm/nodes.h"
#include "slurm/rpc.h"

/* How long news waits for the rest of its subtree. Higher nodes wait longer, so that it reaches them in time. */
#define HOLD_S 2.5
#define HOLD_PER_LEVEL_S 0.5

#define SLACK_S 5.0 /* between two nodes' last steps, beyond KillWait */
/* Without a receipt the highest node writes first, and its receipt spares the others. */
#define TAKE_OVER_PER_LEVEL_S 4
#define TAKE_OVER_PER_RANK_S 0.25
#define LIFE_SLACK_S 60
#define FIRST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 1000

struct gather {
    struct nimc_delivery_queue *queue;
    const char *nodelist;
    struct nimc_nodes nodes;
    struct nimc_branch branch;
    struct nimc_rpc_socket sock;
    uint32_t nodelist_hash;
    int64_t began_ns;
    int64_t own_started_at;

    struct nimc_part all;    /* this node's and all that it has been sent */
    struct nimc_part unsent; /* what of that it has not passed on */
    int64_t due_ns;          /* when it will */
    double pause_ms;

    bool is_writer;
    bool is_unsettled;
    bool is_undelivered;
    struct nimc_node_set owed; /* the senders of outcomes, for whom a receipt must come */
    struct nimc_node_set receipted;
    struct nimc_claim claim; /* this node's outcomes, or `all` once it has taken charge of that */
};

static double reach_s(void)
{
    return nimc_slurm_kill_wait_s() + SLACK_S;
}

static double receipt_s(unsigned depth)
{
    return 2 * reach_s() + NIMC_DELIVERY_PATIENCE_S + depth * TAKE_OVER_PER_LEVEL_S;
}

int nimc_gather_life_s(void)
{
    return (int)receipt_s(0) + NIMC_DELIVERY_PATIENCE_S + LIFE_SLACK_S;
}

static int64_t since_start(const struct gather *gather, double seconds)
{
    return gather->began_ns + (int64_t)(seconds * 1e9);
}

static int64_t earlier(int64_t a_ns, int64_t b_ns)
{
    return a_ns < b_ns ? a_ns : b_ns;
}

/* Places mean something only within one node list. slurmd puts the node's name for %n, so that several can share a
 * host.
 */
static const char *socket_name(const struct gather *gather, const char *node, char name[2 * NIMC_NAME_SIZE])
{
    nimc_text_format(name, 2 * NIMC_NAME_SIZE, "%u.%08x.%s", gather->all.job_id, gather->nodelist_hash, node);
    return name;
}

static int send_to(const struct gather *gather, const char *nodes, const struct nimc_part *part, struct nimc_error *err)
{
    char name[2 * NIMC_NAME_SIZE];

    return nimc_rpc_send(gather->queue->config, nodes, socket_name(gather, "%n", name), part, err);
}

static void add(struct gather *gather, const struct nimc_part *part)
{
    if (!nimc_summary_is_empty(&part->summary))
        (void)nimc_node_set_add(&gather->owed, &part->summary.heard);
    nimc_part_merge(&gather->all, part);
    nimc_part_merge(&gather->unsent, part);
    if (!nimc_summary_is_empty(&gather->all.summary))
        gather->due_ns =
            earlier(gather->due_ns, nimc_clock_after_ms(1000 * (HOLD_S + gather->branch.height * HOLD_PER_LEVEL_S)));
}

/* What is passed over here gets no receipt, so its sender will deliver it. */
static void take(struct gather *gather, const struct nimc_part *part)
{
    const struct nimc_node_set *heard = &part->summary.heard;
    struct nimc_node_set joined = gather->all.summary.heard;

    if (part->job_id != gather->all.job_id || heard->count == 0)
        return;
    if (part->is_receipt) {
        if (part->started_at >= gather->all.started_at)
            gather->receipted = *heard;
        return;
    }
    bool is_of_earlier_run = part->sealed_at + 1 < gather->own_started_at && !nimc_summary_is_empty(&part->summary);
    if (!is_of_earlier_run && !nimc_node_set_meets(&joined, heard) && nimc_node_set_add(&joined, heard))
        add(gather, part);
}

static void clear_unsent(struct gather *gather)
{
    nimc_summary_init(&gather->unsent.summary);
    gather->due_ns = NIMC_NO_DEADLINE;
    gather->pause_ms = 0;
}

static void send_receipt(const struct gather *gather)
{
    struct nimc_part receipt = gather->all;
    char *nodes = nimc_nodes_format(&gather->nodes, &receipt.summary.heard, gather->branch.place);

    /* A node that misses it delivers again, which changes nothing. */
    receipt.is_receipt = true;
    receipt.nodes[0] = '\0';
    if (nodes && *nodes)
        (void)send_to(gather, nodes, &receipt, NULL);
    free(nodes);
}

static void write_unsent(struct gather *gather)
{
    struct nimc_delivery_queue *queue = gather->queue;
    struct nimc_error err;

    gather->due_ns = NIMC_NO_DEADLINE;
    if (nimc_summary_is_empty(&gather->all.summary))
        return;
    nimc_text_copy(gather->all.nodes, sizeof(gather->all.nodes), gather->nodelist);
    nimc_text_copy(gather->unsent.nodes, sizeof(gather->unsent.nodes), gather->nodelist);
    gather->unsent.started_at = gather->all.started_at;
    gather->unsent.sealed_at = time(NULL);
    enum nimc_delivery result = nimc_delivery_queue_deliver(queue, &gather->unsent);

    gather->is_unsettled |= result == NIMC_DELIVERY_UNSETTLED;
    gather->is_undelivered = result == NIMC_DELIVERY_FAILED || result == NIMC_DELIVERY_UNREACHABLE;
    if (!gather->is_undelivered)
        clear_unsent(gather);
    if (!gather->is_undelivered && !gather->is_unsettled) {
        nimc_outbox_discard(&gather->claim);
    } else if (nimc_outbox_save(queue->config, queue->node, &gather->all, &gather->claim, &err) < 0) {
        nimc_delivery_queue_say(queue, gather->all.job_id, &err);
        if (gather->is_undelivered)
            return;
    }
    send_receipt(gather);
}

static void take_over(struct gather *gather, struct nimc_error *why)
{
    gather->is_writer = true;
    if (nimc_summary_is_empty(&gather->all.summary))
        return;
    nimc_error_prefix(why, "writing for this node and those below it");
    nimc_delivery_queue_say(gather->queue, gather->all.job_id, why);
    nimc_clock_sleep_until(nimc_clock_after_ms(1000 * TAKE_OVER_PER_RANK_S * gather->branch.rank));
}

/* Returns false if it will try again at `due_ns`. */
static bool pass_on(struct gather *gather)
{
    struct nimc_error err;

    if (!gather->is_writer) {
        if (send_to(gather, gather->nodes.names[gather->branch.parent], &gather->unsent, &err) == 0) {
            clear_unsent(gather);
            return true;
        }
        /* The parent's last step may be yet to end. */
        if (nimc_clock_ns() < since_start(gather, reach_s())) {
            gather->pause_ms = fmin(fmax(2 * gather->pause_ms, FIRST_PAUSE_MS), LONGEST_PAUSE_MS);
            gather->due_ns = nimc_clock_after_ms(gather->pause_ms);
            return false;
        }
        take_over(gather, &err);
    }
    write_unsent(gather);
    return true;
}

static void listen_until(struct gather *gather, int64_t deadline_ns)
{
    struct nimc_part part;

    if (gather->sock.fd < 0)
        nimc_clock_sleep_until(deadline_ns);
    else if (nimc_rpc_receive(&gather->sock, deadline_ns, &part))
        take(gather, &part);
}

static void collect(struct gather *gather)
{
    const struct nimc_node_set subtree = NIMC_NODE_SET_OF(gather->branch.place, gather->branch.last);
    int64_t close_ns = since_start(gather, reach_s() + SLACK_S);

    for (;;) {
        bool is_over = gather->sock.fd < 0 || nimc_clock_ns() >= close_ns ||
                       nimc_node_set_contains(&gather->all.summary.heard, &subtree);
        bool is_due = nimc_clock_ns() >= gather->due_ns || (is_over && gather->pause_ms == 0);
        bool is_passed_on = gather->unsent.summary.heard.count == 0 || (is_due && pass_on(gather));

        if (is_over && is_passed_on)
            return;
        listen_until(gather, is_over ? gather->due_ns : earlier(gather->due_ns, close_ns));
    }
}

static void await_receipt(struct gather *gather)
{
    int64_t deadline_ns = since_start(gather, receipt_s(gather->branch.depth));
    struct nimc_error err;

    while (!nimc_node_set_contains(&gather->receipted, &gather->owed)) {
        if (nimc_clock_ns() >= deadline_ns) {
            (void)nimc_fail(&err, "no receipt came from %s", gather->nodes.names[0]);
            take_over(gather, &err);
            gather->unsent = gather->all;
            write_unsent(gather);
            return;
        }
        listen_until(gather, deadline_ns);
    }
    nimc_outbox_discard(&gather->claim);
}

static void find_place(struct gather *gather, const char *nodelist, struct nimc_part *own)
{
    const struct nimc_delivery_queue *queue = gather->queue;
    char name[2 * NIMC_NAME_SIZE];
    struct nimc_error err;

    int place =
        nimc_nodes_parse(&gather->nodes, nodelist, NULL) < 0 ? -1 : nimc_nodes_find(&gather->nodes, queue->node);
    gather->is_writer = place <= 0;
    if (place < 0 || gather->nodes.count == 1)
        return;
    gather->nodelist = nodelist;
    gather->branch = nimc_tree_locate((uint32_t)place, gather->nodes.count, NIMC_TREE_FAN_OUT);
    own->summary.heard = NIMC_NODE_SET_OF(gather->branch.place, gather->branch.place);
    if (nimc_rpc_open(&gather->sock, queue->config, socket_name(gather, queue->node, name), &err) < 0)
        nimc_delivery_queue_say(queue, gather->all.job_id, &err);
}

void nimc_gather(struct nimc_delivery_queue *queue, uint32_t job_id, const char *nodelist, const char *sealed)
{
    struct gather gather = {.queue = queue,
                            .sock.fd = -1,
                            .claim.fd = -1,
                            .nodelist = "",
                            .nodelist_hash = nimc_text_hash(nodelist),
                            .began_ns = nimc_clock_ns(),
                            .due_ns = NIMC_NO_DEADLINE,
                            .all = {.job_id = job_id, .sealed_at = time(NULL)}};
    struct nimc_error err;

    nimc_text_copy(gather.all.node, sizeof(gather.all.node), queue->node);
    nimc_summary_init(&gather.all.summary);
    gather.unsent = gather.all;

    struct nimc_part own = gather.all;
    if (nimc_outbox_claim(queue->config, queue->node, sealed, &gather.claim, &own, &err) < 0) {
        nimc_delivery_queue_say(queue, job_id, &err);
        /* To report nothing would shut out the outcomes, if they are still to come. */
        if (!err.bad_input)
            return;
        own = gather.all;
    }
    gather.own_started_at = own.started_at;
    find_place(&gather, nodelist, &own);
    add(&gather, &own);

    if (own.summary.heard.count == 0)
        write_unsent(&gather);
    else
        collect(&gather);
    if (!gather.is_writer)
        await_receipt(&gather);
    nimc_rpc_close(&gather.sock);
    nimc_nodes_clear(&gather.nodes);

    if (gather.is_unsettled && !gather.is_undelivered)
        nimc_delivery_queue_add(queue, &gather.claim, &gather.all, true);
    nimc_outbox_release(&gather.claim);
}
