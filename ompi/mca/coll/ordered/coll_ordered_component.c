/* Parameters, and which communicators are deterministic. */
#include "coll_ordered.h"

#include "ompi/avxplus/host/component.h"
#include "ompi/runtime/mpiruntime.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_ordered_component;

static int priority;
static bool everywhere;

static OBJ_CLASS_INSTANCE(coll_ordered_module_t, mca_coll_base_module_t, NULL, NULL);

/* The host calls back about the key before it lists the module that is being enabled. */
static _Thread_local coll_ordered_module_t *being_enabled;

/* These hand reductions down, or keep the order themselves. */
static bool is_harmless(const char *component, ompi_communicator_t *comm)
{
    static const char *const names[] = {"ordered", "fused",      "mpix", "cuda",
                                        "sync",    "monitoring", "self", "ftagree"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        if (strcmp(component, names[i]) == 0) {
            return true;
        }
    }
    return strcmp(component, "han") == 0 && !ompi_group_have_remote_peers(comm->c_local_group);
}

/* A component that ranks above us would take the calls without our ever seeing them. */
static const char *find_rival(ompi_communicator_t *comm)
{
    mca_base_component_list_item_t *item;
    OPAL_LIST_FOREACH (item, &ompi_coll_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        const char *name = item->cli_component->mca_component_name;
        const int *theirs = avxplus_priority_of(name);
        if (theirs && *theirs >= priority && !is_harmless(name, comm)) {
            return name;
        }
    }
    return NULL;
}

/* This key of the host's lifts the components that it names above all others. coll/han sets it on
 * its private communicators, and names itself there. */
static bool has_preference(ompi_communicator_t *comm, char *preference, int size)
{
    return avxplus_info_get(comm->super.s_info, "ompi_comm_coll_preference", preference, size)
           && *preference != '^' && !strstr(preference, "han");
}

static void stop_if_overruled(ompi_communicator_t *comm)
{
    char preference[MPI_MAX_INFO_VAL];
    const char *rival =
        has_preference(comm, preference, sizeof preference) ? preference : find_rival(comm);
    if (rival && ompi_comm_size(comm) + ompi_comm_remote_size(comm) > 1) {
        avxplus_tell(COLL_ORDERED_HELP, "overruled", rival, priority);
        ompi_mpi_abort(comm, MPI_ERR_OTHER);
    }
}

/* What this returns is what MPI_Comm_get_info shows. */
static avxplus_info_string_t key_changed(opal_infosubscriber_t *object, avxplus_info_string_t key,
                                         avxplus_info_string_t value)
{
    ompi_communicator_t *comm = (ompi_communicator_t *) object;
    coll_ordered_module_t *module =
        being_enabled ? being_enabled : avxplus_module_on(comm, "ordered");
    module->deterministic = avxplus_read_property(value);
    if (module->deterministic == AVXPLUS_FAILING) {
        avxplus_tell(COLL_ORDERED_HELP, "bad value", value);
    }
    if (module->deterministic != AVXPLUS_ON) {
        return NULL;
    }
    stop_if_overruled(comm);
    avxplus_service_t *service = module->super.service;
    return service && service->installed(MPI_SUM, MPI_DOUBLE) ? "true" : NULL;
}

static int module_enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    avxplus_layer_enable((avxplus_layer_t *) module, comm);
    coll_ordered_install((avxplus_layer_t *) module);
    being_enabled = (coll_ordered_module_t *) module;
    int status = opal_infosubscribe_subscribe(&comm->super, AVXPLUS_DETERMINISTIC_KEY,
                                              everywhere ? "true" : "false", key_changed);
    being_enabled = NULL;
    return status;
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    *module_priority = priority;
    return avxplus_offer(OBJ_NEW(coll_ordered_module_t), module_enable);
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_layer_init(avxplus_enabled && priority >= 0);
}

static int register_parameters(void)
{
    const mca_base_component_t *self = &mca_coll_ordered_component.collm_version;
    int status = avxplus_component_register();
    if (status == OMPI_SUCCESS) {
        priority = AVXPLUS_ORDERED_PRIORITY;
        avxplus_register_int(self, "priority", "Priority of the deterministic reductions",
                             &priority);
        everywhere = false;
        mca_base_component_var_register(self, "enable", "Make every communicator deterministic",
                                        MCA_BASE_VAR_TYPE_BOOL, NULL, 0, 0, OPAL_INFO_LVL_1,
                                        MCA_BASE_VAR_SCOPE_READONLY, &everywhere);
    }
    return status;
}

static int close_component(void)
{
    coll_ordered_run_shut_down();
    return avxplus_component_close();
}

mca_coll_base_component_t mca_coll_ordered_component =
    AVXPLUS_COLL_COMPONENT("ordered", register_parameters, init_query, comm_query, close_component);
