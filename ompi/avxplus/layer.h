/* A coll module that sits on the modules below it, and hands down what it does not serve. */
#ifndef AVXPLUS_LAYER_H
#define AVXPLUS_LAYER_H

#include "ompi/avxplus/call.h"

#include <strings.h>

#include "ompi/avxplus/host/message.h"
#include "ompi/avxplus/host/service.h"
#include "ompi/mca/coll/base/base.h"
#include "ompi/mca/coll/base/coll_base_util.h"

#define AVXPLUS_DETERMINISTIC_KEY "mpix_deterministic"

/* Above every algorithm of the host's own, and below coll/cuda (78), which brings GPU buffers to
 * the CPU for the layers under it. */
enum { AVXPLUS_ORDERED_PRIORITY = 75, AVXPLUS_FUSED_PRIORITY, AVXPLUS_MPIX_PRIORITY };

typedef struct {
    mca_coll_base_module_t super;
    avxplus_service_t *service; /* NULL when the op component is off */
    /* Not retained: the communicator keeps all its modules until it is destroyed. */
    mca_coll_base_comm_coll_t below;
} avxplus_layer_t;

#define AVXPLUS_AS_PARAMETER(c_type, name) c_type name,
#define AVXPLUS_AS_ARGUMENT(c_type, name) name,
#define AVXPLUS_AS_FIELD(c_type, name) .name = name,

/* Defines one entry point. The including file provides
 *     bool wants(module, kind, op)    a quick test; if false, the call is a jump to the layer below
 *     int serve(module, call) */
#define AVXPLUS_DEFINE_ENTRY(name, KIND, SIGNATURE, MODE)                                        \
    static __attribute__((noinline)) int serve_##name(                                           \
        AVXPLUS_ARGUMENTS(AVXPLUS_AS_PARAMETER, SIGNATURE, MODE) mca_coll_base_module_t *module) \
    {                                                                                            \
        avxplus_call_t call = {AVXPLUS_ARGUMENTS(AVXPLUS_AS_FIELD, SIGNATURE, MODE).kind =       \
                                   AVXPLUS_##KIND,                                               \
                               .mode = AVXPLUS_##MODE};                                          \
        return serve((void *) module, &call);                                                    \
    }                                                                                            \
    static int enter_##name(AVXPLUS_ARGUMENTS(AVXPLUS_AS_PARAMETER, SIGNATURE, MODE)             \
                                mca_coll_base_module_t *module)                                  \
    {                                                                                            \
        const mca_coll_base_comm_coll_t *below = &((avxplus_layer_t *) module)->below;           \
        if (wants((void *) module, AVXPLUS_##KIND, op)) {                                        \
            return serve_##name(AVXPLUS_ARGUMENTS(AVXPLUS_AS_ARGUMENT, SIGNATURE, MODE) module); \
        }                                                                                        \
        return below->coll_##name(AVXPLUS_ARGUMENTS(AVXPLUS_AS_ARGUMENT, SIGNATURE, MODE)        \
                                      below->coll_##name##_module);                              \
    }

/* For a module's enable function, where `layer` is the module. A form that nothing below offers,
 * such as a scan on an intercommunicator, stays empty. */
#define AVXPLUS_INSTALL_ENTRY(name, ...) \
    layer->super.coll_##name = layer->below.coll_##name ? enter_##name : NULL;

/* Finishes a query's answer. The new module may be NULL. */
static inline mca_coll_base_module_t *avxplus_offer(void *new_module,
                                                    mca_coll_base_module_enable_1_1_0_fn_t enable)
{
    mca_coll_base_module_t *module = new_module;
    if (module) {
        module->coll_module_enable = enable;
    }
    return module;
}

static inline void avxplus_register_int(const mca_base_component_t *component, const char *name,
                                        const char *help, int *storage)
{
    mca_base_component_var_register(component, name, help, MCA_BASE_VAR_TYPE_INT, NULL, 0, 0,
                                    OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, storage);
}

static inline void avxplus_layer_enable(avxplus_layer_t *layer, const ompi_communicator_t *comm)
{
    layer->service = avxplus_find_service();
    layer->below = *comm->c_coll;
}

/* A component's module on a communicator that is already set up; NULL if it has none. */
static inline void *avxplus_module_on(const ompi_communicator_t *comm, const char *component)
{
    mca_coll_base_avail_coll_t *entry;
    OPAL_LIST_FOREACH (entry, comm->c_coll->module_list, mca_coll_base_avail_coll_t) {
        if (strcmp(entry->ac_component_name, component) == 0) {
            return entry->ac_module;
        }
    }
    return NULL;
}

/* NULL if it is not loaded. */
static inline const mca_base_component_t *avxplus_find_coll(const char *name)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, name) == 0) {
            return item->cli_component;
        }
    }
    return NULL;
}

/* Where a coll component keeps its priority; NULL if it has no such parameter. */
static inline int *avxplus_priority_of(const char *component)
{
    const mca_base_var_t *var;
    int index = mca_base_var_find("ompi", "coll", component, "priority"), *storage = NULL;
    if (index >= 0 && mca_base_var_get(index, &var) == OPAL_SUCCESS
        && var->mbv_type == MCA_BASE_VAR_TYPE_INT) {
        mca_base_var_get_value(index, &storage, NULL, NULL);
    }
    return storage;
}

/* When 4.1's coll/han gives up on a communicator it calls the top layer again, which from under us
 * would never end. So where it is in use, it goes on top. It hands the MPIX ops down. */
static inline void avxplus_lift_han(void)
{
    int *han = avxplus_priority_of("han");
    const int *tuned = avxplus_priority_of("tuned");
    if (AVXPLUS_HAN_NEEDS_THE_TOP && han && *han >= (tuned ? *tuned : 1)
        && *han <= AVXPLUS_MPIX_PRIORITY) {
        *han = AVXPLUS_MPIX_PRIORITY + 1;
    }
}

/* A component's answer to the host's init query. */
static inline int avxplus_layer_init(bool wanted)
{
    if (!wanted) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    avxplus_lift_han();
    return OMPI_SUCCESS;
}

/* What an info key's value says. A misspelt value makes the calls that it concerns fail. */
typedef enum { AVXPLUS_OFF, AVXPLUS_ON, AVXPLUS_FAILING } avxplus_property_t;

static inline avxplus_property_t avxplus_read_property(const char *value)
{
    static const char *const words[] = {"false", "true", "no", "yes", "0", "1"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        if (strcasecmp(value, words[i]) == 0) {
            return i % 2 ? AVXPLUS_ON : AVXPLUS_OFF;
        }
    }
    return AVXPLUS_FAILING;
}

#define AVXPLUS_COLL_COMPONENT(name, register_parameters, init_query, comm_query, close)           \
    {                                                                                              \
        .collm_version = {AVXPLUS_COLL_VERSION, .mca_component_name = (name),                      \
                          MCA_BASE_MAKE_VERSION(component, OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, \
                                                OMPI_RELEASE_VERSION),                             \
                          .mca_register_component_params = (register_parameters),                  \
                          .mca_close_component = (close)},                                         \
        .collm_data = {.param_field = MCA_BASE_METADATA_PARAM_CHECKPOINT},                         \
        .collm_init_query = (init_query), .collm_comm_query = (comm_query),                        \
    }

#endif
