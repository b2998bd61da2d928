/* The job that the tool itself runs in: starting it, and why avxplus does not serve it. */
#include "tool.h"

#include <dlfcn.h>

#include "ompi/avxplus/plugin/host_check.h"
#include "ompi/avxplus/plugin/switches.h"
#include "settings.h"

bool accepts_host(void)
{
    const char *obstacle = obstacle_of_users_host();
    if (!obstacle && avxplus_host_matches()) {
        return true;
    }
    avxplus_let_first_rank_speak();
    if (obstacle) {
        fprintf(stderr, "avxplus would not serve your programs: %s.\n", obstacle);
    } else {
        avxplus_explain_mismatch();
    }
    if (obstacle || users_host_is_adopted()) {
        fprintf(stderr, "Your PATH chooses the MPI. This avxplus was built for that of %s.\n",
                AVXPLUS_MPIRUN);
    }
    return false;
}

void require_own_host(void)
{
    if (!accepts_host()) {
        exit(1);
    }
}

/* A launcher that this Open MPI does not understand starts each process as a job of its own. */
static void refuse_foreign_launcher(void)
{
    static const struct {
        const char *size, *rank, *launcher, *advice;
    } signs[] = {
        {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "another Open MPI's mpirun",
         AVXPLUS_MPIRUN},
        {"PMI_SIZE", "PMI_RANK", "a launcher of another MPI", AVXPLUS_MPIRUN " or srun --mpi=pmix"},
        {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "srun", "srun --mpi=pmix"}};
    const __typeof__(*signs) *sign = NULL;
    const char *size = NULL;
    for (int i = 0; !size && i < COUNT_OF(signs); i++) {
        sign = &signs[i];
        size = getenv(sign->size);
    }
    long started = size ? strtol(size, NULL, 10) : 1;
    if (started <= 1) {
        return;
    }
    MPI_Finalize();
    const char *rank = getenv(sign->rank);
    if (rank && strcmp(rank, "0") != 0) {
        sleep(1); /* for the first one to speak */
    } else {
        fprintf(stderr,
                "FAILED: %s started %ld processes, but to this Open MPI each is a job of one rank. "
                "Use %s.\n",
                sign->launcher, started, sign->advice);
    }
    exit(1);
}

void start_mpi(int thread_level)
{
    int ranks;
    /* Without mpirun, 4.1 would start a daemon. */
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    MPI_Init_thread(NULL, NULL, thread_level, &thread_level);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (ranks == 1) {
        refuse_foreign_launcher();
    }
}

const char *rival_in_this_job(void)
{
    const avxplus_service_t *service = probe_service();
    return service && service->engine ? service->engine->rival(MPI_COMM_WORLD) : NULL;
}

const char *advice_on_rival(const char *rival)
{
    static char advice[320];
    snprintf(advice, sizeof advice,
             "set coll_%s_priority below coll_fused_priority, or leave it out with --mca coll ^%s",
             rival, rival);
    return advice;
}

const char *explained(avxplus_reason_t reason)
{
    static char text[256];
    avxplus_explanation_t why = avxplus_explain(reason);
    snprintf(text, sizeof text, "%s%s%s", why.cause, *why.setting ? "; see " : "", why.setting);
    return text;
}

static bool has_served;
static avxplus_reason_t reason_for_host;

static void note_path(const avxplus_event_t *event)
{
    has_served |= event->path == AVXPLUS_PATH_FUSED || event->path == AVXPLUS_PATH_ORDERED;
    reason_for_host = event->path == AVXPLUS_PATH_HOST ? event->reason : reason_for_host;
}

/* Only a call tells whether the ranks agree. These need nothing of ours, so they cannot stop the
 * job. */
avxplus_reason_t why_the_host_gets_all(MPI_Comm comm)
{
    avxplus_service_t *service = probe_service();
    avxplus_observer_fn *observer = service ? service->observer : NULL;
    double term = 1, sum;
    MPI_Request request;
    if (service) {
        service->observer = note_path;
    }
    MPI_Allreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, comm);
    MPI_Reduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, 0, comm);
    MPI_Iallreduce(&term, &sum, 1, MPI_DOUBLE, MPI_SUM, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (service) {
        service->observer = observer;
    }
    return has_served ? AVXPLUS_OURS : reason_for_host;
}

/* The file of an op component that has our name, but not this release's service. */
static const char *other_release(void)
{
    Dl_info found;
    mca_base_component_list_item_t *item;
    /* Where the host has our kernels, the component stays loaded while it is off. */
    if (avxplus_find_op_component(AVXPLUS_SERVICE_TAG)) {
        return NULL;
    }
    OPAL_LIST_FOREACH (item, &ompi_op_base_framework.framework_components,
                       mca_base_component_list_item_t) {
        if (strcmp(item->cli_component->mca_component_name, AVXPLUS_OP_NAME) == 0
            && dladdr(item->cli_component, &found)) {
            return found.dli_fname;
        }
    }
    return NULL;
}

const char *why_kernels_do_not_serve(void)
{
    static settings_t settings;
    static char cause[2 * sizeof(text_t) + 64];
    read_settings(&settings, ENVIRONMENT);
    if (probe_service()) {
        return "another op component outranks ours; see op_avx_priority";
    }
    if (other_release()) {
        snprintf(cause, sizeof cause, "another release is loaded, %s; use its own avxplus command",
                 other_release());
    } else if (settings.on && !settings.hidden) {
        return "its op component is left out; see --mca op";
    } else if (settings.decisive) {
        snprintf(cause, sizeof cause, "%s %s", settings.decisive->place.text,
                 settings.decisive->effect.text);
    } else {
        return "it is not loaded; use \"avxplus run\" or \"avxplus enable\"";
    }
    return cause;
}
