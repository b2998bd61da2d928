/* What every avxplus component does when the host loads it. Include it in one file of each. */
#ifndef AVXPLUS_COMPONENT_H
#define AVXPLUS_COMPONENT_H

#include "ompi/avxplus/common/host_check.h"

#include <dlfcn.h>
#include <errno.h>
#include <unistd.h>

#include "ompi/avxplus/common/service.h"
#include "ompi/avxplus/common/switches.h"
#include "ompi/constants.h"
#include "ompi/mca/hook/base/base.h"
#include "opal/mca/base/mca_base_var.h"
#include "opal/util/show_help.h"

static bool avxplus_enabled = true;

/* The host looks for help texts in its own folder only. Ours are found beside this library, which
 * survives a moved installation, or else where they were installed. */
static inline void avxplus_add_help_folders(void)
{
#ifdef AVXPLUS_PLUGIN
    Dl_info self;
    char *path = dladdr(&avxplus_enabled, &self) ? realpath(self.dli_fname, NULL) : NULL;
    if (path) {
        char folder[OPAL_PATH_MAX];
        *strrchr(path, '/') = '\0';
        snprintf(folder, sizeof folder, "%s/../../share/avxplus", path);
        opal_show_help_add_dir(folder);
        free(path);
    }
    opal_show_help_add_dir(AVXPLUS_HELP_DIR);
#endif
}

static inline bool avxplus_determinism_is_at_stake(void)
{
    return avxplus_determinism_is_asked()
           && strcmp(program_invocation_short_name, "ompi_info") != 0;
}

static inline bool avxplus_is_first_rank(void)
{
    const char *rank = getenv("PMIX_RANK");
    return !rank || strcmp(rank, "0") == 0;
}

/* The other ranks give the first one time to speak, and to end the job. */
static inline void avxplus_stop_undetermined(const char *cause)
{
    if (!avxplus_is_first_rank()) {
        sleep(10);
    }
    fprintf(stderr, "avxplus cannot honour coll_ordered_enable, because %s. The job stops.\n",
            cause);
    _exit(1);
}

/* For when no component of ours is to run. They share no code, so the environment remembers that
 * one of them has spoken. */
static inline void avxplus_deny_determinism(void)
{
    if (!avxplus_determinism_is_at_stake() || getenv("AVXPLUS_DETERMINISM_DENIED")) {
        return;
    }
    if (avxplus_read_switch("mpi", "avxplus", true)) {
        avxplus_stop_undetermined("it was built for another Open MPI");
    }
    if (avxplus_is_first_rank()) {
        fputs("avxplus is switched off, so coll_ordered_enable has no effect. Reductions are not "
              "deterministic.\n",
              stderr);
    }
    setenv("AVXPLUS_DETERMINISM_DENIED", "1", 1);
}

#ifndef AVXPLUS_COLL
static void avxplus_require_engine(int argc, char **argv, int requested, int *provided)
{
    const avxplus_service_t *service = avxplus_find_service();
    if (service && !service->engine) {
        avxplus_stop_undetermined("its coll/ordered component is switched off");
    }
}

/* With all three coll components off, only the op component is there to notice. */
static ompi_hook_base_component_t avxplus_engine_hook;
#endif

/* The first thing that a component's register function calls. */
static inline int avxplus_component_register(void)
{
    if (!avxplus_accept_host()) {
        avxplus_deny_determinism();
        return OMPI_ERR_NOT_AVAILABLE;
    }
    avxplus_add_help_folders();
    /* 5.0's mpirun drops a parameter whose prefix it does not know, hence "mpi". */
    avxplus_enabled = true;
    mca_base_var_register("ompi", "mpi", "avxplus", "enable",
                          "Set to 0 to turn off every avxplus component", MCA_BASE_VAR_TYPE_BOOL,
                          NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY,
                          &avxplus_enabled);
    if (!avxplus_enabled) {
        avxplus_deny_determinism();
    }
#ifndef AVXPLUS_COLL
    if (avxplus_enabled && avxplus_determinism_is_at_stake()) {
        avxplus_engine_hook.hookm_mpi_init_bottom = avxplus_require_engine;
        ompi_hook_base_register_callbacks(&avxplus_engine_hook);
    }
#endif
    return OMPI_SUCCESS;
}

/* The host must forget the shared switch before it unloads the library that stores it. */
static inline int avxplus_component_close(void)
{
#ifndef AVXPLUS_COLL
    if (avxplus_engine_hook.hookm_mpi_init_bottom) {
        ompi_hook_base_deregister_callbacks(&avxplus_engine_hook);
    }
#endif
    int index = mca_base_var_find("ompi", "mpi", "avxplus", "enable");
    if (index >= 0) {
        mca_base_var_deregister(index);
    }
    return OMPI_SUCCESS;
}

#endif
