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

typedef struct {
    char *name;
    opal_key_interest_callback_t *changed;
    /* The host's list of this key's subscribers, which is only us, from the first communicator. */
    _Atomic(opal_list_t *) subscribers;
} info_key_t;

static info_key_t determinism_key = {DETERMINISTIC_KEY, determinism_changed, NULL};
static info_key_t identity_key = {IDENTITY_KEY, identity_changed, NULL};

static void keep_subscribers(opal_infosubscriber_t *comm, info_key_t *key)
{
    opal_list_t *list = NULL, *none = NULL;
    opal_hash_table_get_value_ptr(&comm->s_subscriber_table, key->name, strlen(key->name),
                                  (void **) &list);
    if (list && atomic_compare_exchange_strong(&key->subscribers, &none, list)) {
        OBJ_RETAIN(list);
    }
}

/* A subscription takes a tenth of the time of MPI_Comm_dup. Where the key is absent and off there
 * is nothing to tell us yet, so communicators share one list, which the host counts references to.
 */
static int subscribe(opal_infosubscriber_t *comm, info_key_t *key, bool is_usually_on)
{
    char value[2];
    opal_list_t *shared = key->subscribers;
    if (shared && !is_usually_on
        && !avxplus_info_get(comm->s_info, key->name, value, sizeof value)) {
        int status = opal_hash_table_set_value_ptr(&comm->s_subscriber_table, key->name,
                                                   strlen(key->name), shared);
        if (status == OPAL_SUCCESS) {
            OBJ_RETAIN(shared);
        }
        return status;
    }
    int status = opal_infosubscribe_subscribe(comm, key->name, is_usually_on ? "true" : "false",
                                              key->changed);
    if (status == OPAL_SUCCESS && !shared) {
        keep_subscribers(comm, key);
    }
    return status;
}

int avxplus_subscribe_keys(avxplus_module_t *module)
{
    opal_infosubscriber_t *comm = &module->comm->super;
    bool usual = avxplus_is_deterministic_by_default() && !belongs_to_han(module->comm);
    int status = subscribe(comm, &determinism_key, usual);
    if (status != OPAL_SUCCESS || !avxplus_coll_is_on(AVXPLUS_MPIX)) {
        return status;
    }
    return subscribe(comm, &identity_key, false);
}

static void drop_subscribers(info_key_t *key)
{
    opal_list_t *list = atomic_exchange(&key->subscribers, NULL);
    if (list) {
        OPAL_LIST_RELEASE(list);
    }
}

void avxplus_close_keys(void)
{
    drop_subscribers(&determinism_key);
    drop_subscribers(&identity_key);
}
