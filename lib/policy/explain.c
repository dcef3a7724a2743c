#include "policy/explain.h"

#include "base/text.h"
#include "base/units.h"
#include "estimate/analytic.h"
#include "policy/memory.h"

#define WORTH_TELLING 1.01
#define SAY(...) nimc_text_append(out, NIMC_EXPLANATION_SIZE, __VA_ARGS__)

static void say_driver_cpus(const struct nimc_facts *facts, const struct nimc_plan *plan, char *out)
{
    char cpus[NIMC_CPUS_TEXT_SIZE];
    bool is_served[NIMC_DEVICE_LIMIT] = {[0] = !nimc_plan_moves_any(plan)};
    int left = is_served[0];

    for (int i = 0; i < plan->queue_count; i++) {
        const int device = facts->queues->items[i].device;

        left += nimc_plan_moves(plan, i) && !is_served[device];
        is_served[device] |= nimc_plan_moves(plan, i);
    }
    if (plan->action == NIMC_ACTION_RESERVE)
        SAY("CPU %s handles the traffic of ", nimc_cpus_format(plan->reserved_cpus, cpus));
    else
        SAY("CPUs %s share the traffic of ", nimc_plan_format_driver_cpus(plan, cpus));
    for (int device = 0; left > 0; device++) {
        if (is_served[device]) {
            left--;
            SAY("%s%s", nimc_nic_at(facts->nic, device)->name, left > 1 ? ", " : left ? " and " : "");
        }
    }
    SAY(", because ");
}

static void say_action(const struct nimc_facts *facts, const struct nimc_plan *plan, char *out)
{
    char rate[NIMC_RATE_TEXT_SIZE];

    SAY("%s (%s): ", nimc_action_name(plan->action), nimc_reason_name(plan->reason));
    if (plan->action == NIMC_ACTION_RESERVE || plan->action == NIMC_ACTION_SPREAD)
        say_driver_cpus(facts, plan, out);
    else if (plan->action == NIMC_ACTION_THROTTLE)
        SAY("tasks send at most %s on %s, because ", nimc_rate_format(plan->rate_bytes_per_s, rate),
            nimc_nic_at(facts->nic, plan->throttled_device)->name);
    else if (facts->step->mode == NIMC_MODE_RESERVE)
        SAY("no core reserved: ");
    SAY("%s.", nimc_reason_meaning(plan->reason));
}

static void say_prediction(const struct nimc_facts *facts, const struct nimc_plan *plan, char *out)
{
    const struct nimc_prediction *prediction = facts->prediction;
    char rate[NIMC_RATE_TEXT_SIZE];

    if (isnan(plan->predicted))
        return;
    if (!prediction->has_traffic) {
        if (plan->reason != NIMC_REASON_QUIET)
            SAY(" No traffic is arriving on %s now.", facts->nic->name);
        return;
    }
    if (plan->placement.explains_slowdown)
        SAY(" The sharing model predicts");
    else if (prediction->source == NIMC_SOURCE_HISTORY)
        SAY(" Its earlier runs predict");
    else
        SAY(" The %s predicts", prediction->source == NIMC_SOURCE_MODEL ? "model" : "analytic estimate");
    SAY(" a slowdown of %.2fx", plan->predicted);
    if (!isnan(prediction->traffic.rx_bytes_per_s))
        SAY(" from %s on %s", nimc_rate_format(prediction->traffic.rx_bytes_per_s, rate), facts->nic->name);
    if (plan->action != NIMC_ACTION_NONE && !isnan(plan->predicted_after))
        SAY("; an estimated %.2fx remains", plan->predicted_after);
    SAY(".");
}

/* As many ranks as now, or as many as leave one of the node's cores free. */
static int ranks_to_ask_for(const struct nimc_facts *facts)
{
    int ranks = facts->step->task_count * facts->step->ranks_per_task;
    int job_cores = nimc_node_count_cores(facts->node, facts->step->job_cpus);
    int per_core = job_cores > 0 && ranks > job_cores ? ranks / job_cores : 1;
    int most = (facts->node->core_count - 1) * per_core;

    /* Ranks of several cores would idle all of theirs. */
    return ranks < job_cores ? 0 : ranks < most ? ranks : most;
}

struct nimc_advice_case nimc_advice_case_of(const struct nimc_facts *facts, enum nimc_reason reason)
{
    return (struct nimc_advice_case){reason, facts->step->node_count, ranks_to_ask_for(facts),
                                     nimc_node_count_cores(facts->node, facts->step->job_cpus) ==
                                         facts->node->core_count};
}

/* The probe sees only other senders' traffic. Earlier runs may show that the step sends most of what arrives. */
static bool is_own_traffic(const struct nimc_facts *facts)
{
    return facts->prediction->has_own_traffic &&
           facts->step->sent_bytes_per_s > facts->prediction->traffic.rx_bytes_per_s / 2;
}

static void say_advice(const struct nimc_facts *facts, const struct nimc_plan *plan, char *out)
{
    const struct nimc_step *step = facts->step;
    bool is_stuck = plan->action == NIMC_ACTION_NONE && plan->predicted > 1 + step->threshold;
    const struct nimc_advice_case job = nimc_advice_case_of(facts, plan->reason);
    char rate[NIMC_RATE_TEXT_SIZE], line[NIMC_ADVICE_LINE_SIZE];

    if (plan->awaits_idle_core && plan->action == NIMC_ACTION_NONE)
        SAY(step->mode == NIMC_MODE_AUTO ? " If network traffic slows a task, idle cores will take over that work."
                                         : " A core will be reserved as soon as the running program leaves one idle.");
    else if (is_stuck && step->mode == NIMC_MODE_AUTO && step->owns_node && step->may_steer &&
             plan->reason != NIMC_REASON_IMMOVABLE && !plan->placement.explains_slowdown)
        SAY(" The network driver's work will be spread over the job's cores if that pays.");
    if (step->mode == NIMC_MODE_AUTO && plan->action == NIMC_ACTION_NONE && step->rate_bytes_per_s > 0 && facts->nic &&
        facts->nic->path == NIMC_PATH_ONLOAD)
        SAY(" The step will be throttled if it sends well over %s.", nimc_rate_format(step->rate_bytes_per_s, rate));
    else if (is_stuck && step->mode == NIMC_MODE_AUTO && step->rate_bytes_per_s <= 0 && is_own_traffic(facts))
        SAY(" nimc throttles only a step that gives --nimc-rate.");

    /* Under auto a core is worth leaving free only if the traffic costs more than it does. */
    if (plan->action == NIMC_ACTION_NONE && *nimc_advice_line(&job, line) &&
        (step->mode != NIMC_MODE_AUTO || plan->reason != NIMC_REASON_PACKED ||
         plan->predicted > nimc_analytic_core_price(facts->node->core_count)))
        SAY(" Next time: %s", line);
}

const char *nimc_explain(const struct nimc_facts *facts, const struct nimc_plan *plan, char out[NIMC_EXPLANATION_SIZE])
{
    out[0] = '\0';
    say_action(facts, plan, out);
    say_prediction(facts, plan, out);
    nimc_memory_explain(facts, plan, out, NIMC_EXPLANATION_SIZE);
    say_advice(facts, plan, out);
    return out;
}

const char *nimc_explain_outcome(const struct nimc_outcome *outcome, char out[NIMC_EXPLANATION_SIZE])
{
    nimc_text_format(out, NIMC_EXPLANATION_SIZE, "%s (%s): ", nimc_action_name(outcome->action),
                     nimc_reason_name(outcome->reason));
    if (outcome->action != NIMC_ACTION_NONE)
        SAY("for %.1f s of %.1f s, %s ", outcome->held_s, outcome->seconds,
            nimc_reason_takes_back(outcome->reason) ? "until" : "because");
    SAY("%s.", nimc_reason_meaning(outcome->reason));
    if (outcome->account.without >= WORTH_TELLING || outcome->observed >= WORTH_TELLING) {
        SAY(" Network traffic slowed the step %.2fx here", outcome->observed);
        if (outcome->action >= NIMC_ACTION_RESERVE)
            SAY("; without nimc it would have been %.2fx", outcome->account.without);
        SAY(".");
    }
    return out;
}

bool nimc_falls_short(const struct nimc_facts *facts, const struct nimc_plan *plan)
{
    enum nimc_mode mode = facts->step->mode;

    if (plan->action != NIMC_ACTION_NONE || plan->awaits_idle_core ||
        (mode == NIMC_MODE_SPREAD && plan->reason == NIMC_REASON_HARMLESS))
        return false;
    return mode == NIMC_MODE_RESERVE || mode == NIMC_MODE_SPREAD || mode == NIMC_MODE_THROTTLE;
}
