/* What every avxplus component does when the host loads it. Include it in one file of each. */
#ifndef AVXPLUS_COMPONENT_H
#define AVXPLUS_COMPONENT_H

#include "ompi/avxplus/host/host_check.h"

#include <dlfcn.h>

#include "ompi/constants.h"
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

/* The first thing that a component's register function calls. */
static inline int avxplus_component_register(void)
{
    if (!avxplus_accept_host()) {
        return OMPI_ERR_NOT_AVAILABLE;
    }
    avxplus_add_help_folders();
    /* 5.0's mpirun drops a parameter whose prefix it does not know, hence "mpi". */
    avxplus_enabled = true;
    mca_base_var_register("ompi", "mpi", "avxplus", "enable",
                          "Set to 0 to turn off every avxplus component", MCA_BASE_VAR_TYPE_BOOL,
                          NULL, 0, 0, OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY,
                          &avxplus_enabled);
    return OMPI_SUCCESS;
}

/* The host must forget the shared switch before it unloads the library that stores it. */
static inline int avxplus_component_close(void)
{
    int index = mca_base_var_find("ompi", "mpi", "avxplus", "enable");
    if (index >= 0) {
        mca_base_var_deregister(index);
    }
    return OMPI_SUCCESS;
}

#endif
