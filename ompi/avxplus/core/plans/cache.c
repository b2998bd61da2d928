/* Keeps the plans last used. */
#include "ompi/avxplus/core/plans/plan.h"

avxplus_plan_t *avxplus_get_plan(avxplus_plan_cache_t *cache, const avxplus_topology_t *topology,
                                 const avxplus_plan_key_t *key)
{
    for (int i = 0; i < AVXPLUS_KEPT_PLANS && cache->plans[i]; i++) {
        if (avxplus_same_key(&cache->plans[i]->key, key)) {
            cache->plans[i]->users++;
            return cache->plans[i];
        }
    }
    avxplus_plan_t *plan = avxplus_make_plan(topology, key);
    avxplus_plan_t **oldest = &cache->plans[cache->made % AVXPLUS_KEPT_PLANS];
    cache->made++;
    avxplus_put_plan(*oldest);
    *oldest = plan;
    plan->users++;
    return plan;
}

void avxplus_put_plan(avxplus_plan_t *plan)
{
    if (!plan) {
        return;
    }
    assert(plan->users > 0);
    plan->users--;
    if (plan->users == 0) {
        avxplus_free(plan->values);
        avxplus_free(plan->sources);
        avxplus_free(plan->sends);
        avxplus_free(plan->receive_order);
        avxplus_free(plan->block_owners);
        avxplus_free(plan);
    }
}

void avxplus_forget_plans(avxplus_plan_cache_t *cache)
{
    for (int i = 0; i < AVXPLUS_KEPT_PLANS; i++) {
        avxplus_put_plan(cache->plans[i]);
    }
    *cache = (avxplus_plan_cache_t){0};
}
