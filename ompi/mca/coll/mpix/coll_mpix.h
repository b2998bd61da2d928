/* coll/mpix: MPIX_AVG, MPIX_SUM_WIDE, and the identity for rank 0 of an Exscan. */
#ifndef COLL_MPIX_H
#define COLL_MPIX_H

#include "ompi/avxplus/layer.h"

#define COLL_MPIX_HELP "help-coll-mpix.txt"

typedef struct {
    avxplus_layer_t super;
    avxplus_property_t identity;
} coll_mpix_module_t;

/* How to compute one call of an MPIX op. */
typedef struct {
    const op_avx_average_t *steps;
    ompi_datatype_t *wide_type; /* what the layer below sums */
    size_t size, wide_size;     /* bytes of one element before and after widening */
    int divisor;
} coll_mpix_recipe_t;

/* Copies the elements if they are summed as they are. */
static inline void coll_mpix_widen(const coll_mpix_recipe_t *recipe, const char *in, char *wide,
                                   size_t count)
{
    if (recipe->steps->widen) {
        recipe->steps->widen(in, wide, count);
    } else if (count) {
        memcpy(wide, in, count * recipe->size);
    }
}

/* coll_mpix_module.c */
void coll_mpix_install(avxplus_layer_t *layer);

/* coll_mpix_blocking.c */
int coll_mpix_run(const avxplus_layer_t *layer, const avxplus_call_t *call,
                  const coll_mpix_recipe_t *recipe);
int coll_mpix_run_local(const void *in, void *inout, size_t count,
                        const coll_mpix_recipe_t *recipe);

/* coll_mpix_request.c. Without a recipe, the op goes down as it is. */
int coll_mpix_post(const avxplus_layer_t *layer, const avxplus_call_t *call,
                   const coll_mpix_recipe_t *recipe, bool fill_identity);
void coll_mpix_request_shut_down(void);

#endif
