/* coll/mpix: the MPIX ops, and the identity for rank 0 of an Exscan. */
#include "ompi/avxplus/host/engine.h"

#include "ompi/avxplus/common/component.h"

OMPI_DECLSPEC extern mca_coll_base_component_t mca_coll_mpix_component;

static int priority;

static int register_parameters(void)
{
    const mca_coll_base_component_t *self = &mca_coll_mpix_component;
    int status = avxplus_component_register();
    if (status != OMPI_SUCCESS) {
        return status;
    }
    priority = AVXPLUS_MPIX_PRIORITY;
    avxplus_register(self, "priority", "Priority of the MPIX ops", MCA_BASE_VAR_TYPE_INT,
                     &priority);
    return OMPI_SUCCESS;
}

static int init_query(bool progress_threads, bool mpi_threads)
{
    return avxplus_open_part(AVXPLUS_MPIX, avxplus_enabled && priority >= 0);
}

static mca_coll_base_module_t *comm_query(ompi_communicator_t *comm, int *module_priority)
{
    /* MPI_Reduce_local goes to the top layer of MPI_COMM_SELF, and coll/cuda does not hand it down.
     */
    const int *cuda = NULL;
    int index = comm == MPI_COMM_SELF ? mca_base_var_find("ompi", "coll", "cuda", "priority") : -1;
    if (index >= 0) {
        mca_base_var_get_value(index, &cuda, NULL, NULL);
    }
    *module_priority = cuda && *cuda >= priority ? *cuda + 1 : priority;
    return avxplus_offer_part(AVXPLUS_MPIX, *module_priority, comm);
}

static int close_component(void)
{
    avxplus_close_part(AVXPLUS_MPIX);
    return avxplus_component_close();
}

mca_coll_base_component_t mca_coll_mpix_component =
    AVXPLUS_COLL_COMPONENT("mpix", register_parameters, init_query, comm_query, close_component);
AVXPLUS_OFFER_STATIC(coll, mpix)
