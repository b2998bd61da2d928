/* What the op component's own files share. */
#ifndef OP_AVX_H
#define OP_AVX_H

#include "ompi/avxplus/common/message.h"
#include "ompi/avxplus/common/service.h"

#define OP_AVX_HELP "help-op-avxplus.txt"

OMPI_DECLSPEC extern avxplus_service_t AVXPLUS_OP_SYMBOL;
#define op_avx_service AVXPLUS_OP_SYMBOL

/* op_avx_component.c: the parameter answers to op_avx_NAME in every build. */
void op_avx_register_parameter(const char *name, const char *help, mca_base_var_type_t type,
                               mca_base_var_enum_t *choices, mca_base_var_flag_t flags,
                               void *storage);

/* op_avx_select.c: fills the service's kernels, reason and usable flavors. */
void op_avx_select_flavor(const char *request);

/* op_avx_stock.c: the settings of Open MPI's own op/avx. */
void op_avx_register_stock_parameters(void);
op_avx_flavor_t op_avx_support_cap(void);
bool op_avx_stock_is_excluded(void);

/* op_avx_module.c */
ompi_op_base_module_t *op_avx_module_for(ompi_op_t *op);
void op_avx_withdraw(void);
const op_avx_kernel_t *op_avx_installed(const ompi_op_t *op, const ompi_datatype_t *type);

/* report/ */
void op_avx_report_configure(const char *who, const char *file);
void op_avx_report_start(void);
void op_avx_report_join_world(void); /* at the end of MPI_Init */
void op_avx_report_stop(void);

#endif
