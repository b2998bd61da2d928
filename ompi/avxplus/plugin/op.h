/* What the files of op/avxplus share. That component wraps the kernels of op/avx for the rest of
 * avxplus: it checks the host, holds the service, and runs the report. */
#ifndef AVXPLUS_PLUGIN_OP_H
#define AVXPLUS_PLUGIN_OP_H

#include "ompi/avxplus/common/message.h"
#include "ompi/avxplus/common/service.h"
#include "ompi/mca/op/avx/op_avx.h"

OMPI_DECLSPEC extern avxplus_service_t mca_op_avxplus_component;
#define avxplus_service mca_op_avxplus_component

extern const char *const avxplus_op_help[];

/* op_component.c: the parameter also answers to op_avx_NAME. */
void avxplus_register_op_parameter(const char *name, const char *help, mca_base_var_type_t type,
                                   mca_base_var_flag_t flags, void *storage);

/* A build has these from own_kernels.c, or from hosts_kernels.c if the host's op/avx is ours. */

typedef struct {
    const op_avx_choice_t *choice; /* NULL if the user has excluded op/avx */
    op_avx_fill_module_fn *fill_module;
    int priority;
    bool is_hosts; /* then they go into the dispatch table without us too */
} avxplus_kernels_t;

void avxplus_register_kernels(void);
avxplus_kernels_t avxplus_open_kernels(bool is_enabled);

/* op_module.c */

/* Without the service's kernels, the module puts back what the host's op/avx displaces. */
ompi_op_base_module_t *avxplus_op_module_for(const avxplus_kernels_t *kernels, ompi_op_t *op);
void avxplus_withdraw_kernels(void);
const op_avx_kernel_t *avxplus_installed_kernel(const ompi_op_t *op, const ompi_datatype_t *type);

#endif
