/* Parameters and info keys. */
#include "coll_mpix.h"

#include "ompi/avxplus/host/component.h"
#include "ompi/runtime/mpiruntime.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_mpix_component;

static int priority;

static OBJ_CLASS_INSTANCE(coll_mpix_module_t, mca_coll_base_module_t, NULL, NULL);

/* The host calls back about the key before it lists the module that is being enabled. */
static _Thread_local coll_mpix_module_t *being_enabled;

/* What these return is what MPI_Comm_get_info shows. */
static avxplus_info_string_t identity_changed(opal_infosubscriber_t *comm,
                                              avxplus_info_string_t key,
                                              avxplus_info_string_t value)
{
    coll_mpix_module_t *module =
        being_enabled ? being_enabled : avxplus_module_on((ompi_communicator_t *) comm, "mpix");
    module->identity = avxplus_read_property(value);
    if (module->identity == AVXPLUS_FAILING) {
        avxplus_tell(COLL_MPIX_HELP, "bad value", value);
    }
    return module->identity == AVXPLUS_ON && module->super.service ? "true" : NULL;
}

/* With coll/ordered switched off, 4.1 would echo its key as if it were in force. */
static avxplus_info_string_t deny_deterministic(opal_infosubscriber_t *comm,
                                                avxplus_info_string_t key,
                                                avxplus_info_string_t value)
{
    if (avxplus_read_property(value) != AVXPLUS_OFF) {
        avxplus_tell(COLL_MPIX_HELP, "no ordered");
        ompi_mpi_abort((ompi_communicator_t *) comm, MPI_ERR_OTHER);
    }
    return NULL;
}

static int module_enable(mca_coll_base_module_t *module, ompi_communicator_t *comm)
{
    avxplus_layer_enable((avxplus_layer_t *) module, comm);
    coll_mpix_install((avxplus_layer_t *) module);
    if (!avxplus_find_coll("ordered")) {
        opal_infosubscribe_subscribe(&comm->super, AVXPLUS_DETERMINISTIC_KEY, "false",
                                     deny_deterministic);
    }
    being_enabled = (coll_mpix_module_t *) module;
    int status = opal_infosubscribe_subscribe(&comm->super, "mpix_initialize_to_identity", "false",
                                              identity_changed);
    being_enabled = NULL;
    return status;
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    /* MPI_Reduce_local goes to MPI_COMM_SELF's top layer, and 5.0's coll/cuda does not hand it
     * down. */
    const int *cuda = comm == MPI_COMM_SELF ? avxplus_priority_of("cuda") : NULL;
    *module_priority = cuda && *cuda >= priority ? *cuda + 1 : priority;
    return avxplus_offer(OBJ_NEW(coll_mpix_module_t), module_enable);
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_layer_init(avxplus_enabled && priority >= 0);
}

static int register_parameters(void)
{
    int status = avxplus_component_register();
    if (status == OMPI_SUCCESS) {
        priority = AVXPLUS_MPIX_PRIORITY;
        avxplus_register_int(&mca_coll_mpix_component.collm_version, "priority",
                             "Priority of MPIX_AVG and MPIX_SUM_WIDE", &priority);
    }
    return status;
}

static int close_component(void)
{
    coll_mpix_request_shut_down();
    return avxplus_component_close();
}

mca_coll_base_component_t mca_coll_mpix_component =
    AVXPLUS_COLL_COMPONENT("mpix", register_parameters, init_query, comm_query, close_component);
