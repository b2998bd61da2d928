/* Keeps a channel's plans, each with its agenda. */
#include "ompi/avxplus/core/plan.h"

#include <stdlib.h>

/* Two ranks thus send and receive their messages in the same order. */
static int compare_entries(const void *left, const void *right)
{
    const avxplus_entry_t *a = left, *b = right;
    return a->stage != b->stage     ? a->stage - b->stage
           : a->action != b->action ? (int) a->action - (int) b->action
           : a->lane != b->lane     ? a->lane - b->lane
                                    : a->index - b->index;
}

static void write_agenda(avxplus_plan_t *plan)
{
    avxplus_entry_t *entry = plan->agenda;
    for (int i = 0; i < plan->step_count; i++) {
        const avxplus_step_t *step = &plan->steps[i];
        *entry++ = (avxplus_entry_t){
            step->stage, step->lane, i,
            step->form == AVXPLUS_RAW ? AVXPLUS_GIVE_INPUT : AVXPLUS_TAKE_STEP, false};
    }
    for (int i = 0; i < plan->inbound_count; i++) {
        *entry++ = (avxplus_entry_t){plan->inbounds[i].stage, plan->inbounds[i].lane, i,
                                     AVXPLUS_EXPECT, false};
    }
    qsort(plan->agenda, (size_t) (entry - plan->agenda), sizeof *entry, compare_entries);
    for (avxplus_entry_t *e = plan->agenda; e < entry; e++) {
        e->ends_stage = e->action != AVXPLUS_EXPECT
                        && (e + 1 == entry || e[1].stage != e->stage || e[1].action != e->action);
    }
}

static bool same_key(const avxplus_plan_key_t *a, const avxplus_plan_key_t *b)
{
    return a->kind == b->kind && a->root == b->root && a->lanes == b->lanes && a->fixed == b->fixed
           && a->binary == b->binary && a->shared == b->shared;
}

avxplus_plan_t *avxplus_get_plan(avxplus_plan_cache_t *cache, const avxplus_topology_t *topology,
                                 const avxplus_plan_key_t *key)
{
    for (int i = 0; i < AVXPLUS_KEPT_PLANS && cache->plans[i]; i++) {
        if (same_key(&cache->plans[i]->key, key)) {
            cache->plans[i]->users++;
            return cache->plans[i];
        }
    }
    avxplus_plan_t *plan = avxplus_make_plan(topology, key);
    if (plan && key->lanes) {
        write_agenda(plan);
    }
    if (plan) {
        avxplus_plan_t **oldest = &cache->plans[cache->made++ % AVXPLUS_KEPT_PLANS];
        avxplus_put_plan(*oldest);
        *oldest = plan;
        plan->users++;
    }
    return plan;
}

void avxplus_put_plan(avxplus_plan_t *plan)
{
    if (plan && --plan->users == 0) {
        free(plan);
    }
}

void avxplus_forget_plans(avxplus_plan_cache_t *cache)
{
    for (int i = 0; i < AVXPLUS_KEPT_PLANS; i++) {
        avxplus_put_plan(cache->plans[i]);
    }
    *cache = (avxplus_plan_cache_t){0};
}
