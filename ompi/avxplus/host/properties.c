/* The info keys. What a key's callback returns is what MPI_Comm_get_info shows. */
#include "ompi/avxplus/host/module.h"

#include <strings.h>

#include "ompi/avxplus/host/roster.h"
#include "ompi/runtime/mpiruntime.h"

#define DETERMINISTIC_KEY "mpix_deterministic"
#define IDENTITY_KEY "mpix_initialize_to_identity"

static avxplus_property_t read_property(const char *value)
{
    if (strcasecmp(value, "true") == 0 || strcasecmp(value, "yes") == 0
        || strcmp(value, "1") == 0) {
        return AVXPLUS_ON;
    }
    if (strcasecmp(value, "false") == 0 || strcasecmp(value, "no") == 0
        || strcmp(value, "0") == 0) {
        return AVXPLUS_OFF;
    }
    return AVXPLUS_FAILING;
}

static avxplus_info_string_t determinism_changed(opal_infosubscriber_t *object,
                                                 avxplus_info_string_t key,
                                                 avxplus_info_string_t value)
{
    avxplus_module_t *module = avxplus_module_on((ompi_communicator_t *) object);
    module->deterministic = read_property(value);
    avxplus_forget_answers(module);
    if (module->deterministic != AVXPLUS_OFF && !avxplus_coll_is_on(AVXPLUS_ORDERED)) {
        avxplus_tell(AVXPLUS_HELP, "no ordered");
        ompi_mpi_abort(module->comm, MPI_ERR_OTHER);
    }
    if (module->deterministic == AVXPLUS_FAILING) {
        avxplus_tell(AVXPLUS_HELP, "bad determinism", value);
    }
    if (module->deterministic != AVXPLUS_ON) {
        avxplus_unwatch(module);
        return NULL;
    }
    if (module->leaves_calls_to_han) {
        avxplus_stop_if_incompatible_ranks(module->comm);
    }
    avxplus_watch(module);
    bool has_our_kernels = module->service && module->service->installed(MPI_SUM, MPI_DOUBLE);
    return has_our_kernels ? "true" : NULL;
}

static avxplus_info_string_t identity_changed(opal_infosubscriber_t *object,
                                              avxplus_info_string_t key,
                                              avxplus_info_string_t value)
{
    avxplus_module_t *module = avxplus_module_on((ompi_communicator_t *) object);
    module->identity = read_property(value);
    avxplus_forget_answers(module);
    if (module->identity == AVXPLUS_FAILING) {
        avxplus_tell(AVXPLUS_HELP, "bad identity", value);
    }
    bool is_honoured = module->identity == AVXPLUS_ON && module->service;
    return is_honoured ? "true" : NULL;
}

/* coll/han makes communicators for itself, and pins them to other components. No reduction of a
 * deterministic communicator reaches them. */
static bool belongs_to_han(ompi_communicator_t *comm)
{
    static atomic_bool han_in_use;
    char value[MPI_MAX_INFO_VAL];
    if (avxplus_find_module(comm, "han")) {
        han_in_use = true;
    }
    if (!han_in_use) {
        return false;
    }
    if (avxplus_info_get(comm->super.s_info, "ompi_comm_coll_han_topo_level", value,
                         sizeof value)) {
        return true;
    }
    bool has_preference =
        avxplus_info_get(comm->super.s_info, "ompi_comm_coll_preference", value, sizeof value);
    return has_preference && strstr(value, ",^han");
}

int avxplus_subscribe_keys(avxplus_module_t *module)
{
    opal_infosubscriber_t *comm = &module->comm->super;
    bool usual = avxplus_is_deterministic_by_default() && !belongs_to_han(module->comm);
    int status = opal_infosubscribe_subscribe(comm, DETERMINISTIC_KEY, usual ? "true" : "false",
                                              determinism_changed);
    if (status != OPAL_SUCCESS || !avxplus_coll_is_on(AVXPLUS_MPIX)) {
        return status;
    }
    return opal_infosubscribe_subscribe(comm, IDENTITY_KEY, "false", identity_changed);
}
