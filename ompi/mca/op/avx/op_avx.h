/* The op component, and the read-only table that it offers to whoever finds it in the framework. */
#ifndef OP_AVX_H
#define OP_AVX_H

#include "ompi_config.h"

#include <stdbool.h>

#include "ompi/mca/op/avx/op_avx_table.h"
#include "ompi/mca/op/op.h"
#include "ompi/op/op.h"

/* Open MPI's other vector components have 50. Even the portable flavor outranks them, so that a
 * result does not depend on the CPU. */
enum { OP_AVX_DEFAULT_PRIORITY = 60 };

typedef struct {
    const op_avx_table_t *kernels;
    char reason[128]; /* why those */
    /* NULL for a flavor that this build or CPU lacks. */
    const op_avx_table_t *usable[OP_AVX_FLAVOR_COUNT];

    /* What the user should be told. */
    bool support_is_unreadable;
    char request[64];
    char refusal[64];     /* why the request was not met; empty if it was */
    bool is_cpu_at_fault; /* so that other nodes may have met it */
    char choices[64];
} op_avx_choice_t;

/* op_avx_flavor.c: by the values of op_avx_flavor and op_avx_support, each of which may be NULL. */
void op_avx_choose_flavor(op_avx_choice_t *choice, const char *request, const char *support);

/* op_avx_support.c: op_avx_support names levels of x86, and the highest one caps the flavor. */
bool op_avx_read_support(const char *text, op_avx_flavor_t *cap);
/* The levels that this machine has, as bits. */
int op_avx_capabilities(void);

typedef struct {
    ompi_op_base_module_t super;
    const op_avx_kernel_t *kernels; /* by lane kind */
} op_avx_module_t;

/* Constructs a module for an op that has kernels. The module must never be freed. */
typedef void op_avx_fill_module_fn(op_avx_module_t *module, const op_avx_table_t *kernels,
                                   const ompi_op_t *op);
/* op_avx_module.c */
op_avx_fill_module_fn op_avx_fill_module;

/* In the component's reserved bytes. Change the number with any structure here or in the table. */
#define OP_AVX_TAG "op/avx kernels 1"

/* All is set once the component has registered its parameters. */
typedef struct {
    ompi_op_base_component_t super;
    op_avx_choice_t choice;
    int priority;
    op_avx_fill_module_fn *fill_module;
} op_avx_component_t;

OMPI_DECLSPEC extern op_avx_component_t mca_op_avx_component;

#endif
