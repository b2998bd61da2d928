/* The component that a user's "avxplus enable" puts on the component path.
 *
 * Every Open MPI of that user reads the line, and it replaces each site's own. So this puts the
 * site's path back, and adds our components behind it in the one Open MPI that was meant. The
 * others get guard.c where it has work. It belongs to the "if" framework because the host opens
 * that first, and it always declines to run.
 *
 * It may be loaded by any version, and by a launcher. So it links to nothing of the host's, and
 * looks up the few functions that it needs in the library that calls it. */
#include "ompi/avxplus/plugin/host.h"

#include <dlfcn.h>
#include <sys/stat.h>

#include "opal/constants.h"
#include "opal/mca/base/mca_base_component_repository.h"
#include "opal/mca/if/if.h"
#include "opal/mca/installdirs/installdirs.h"
#include "parameter_file.h"

typedef struct {
    __typeof__(mca_base_component_repository_add) *add_folders;
    __typeof__(opal_install_dirs_expand) *expand;
    __typeof__(mca_base_var_register) *register_variable;
    __typeof__(mca_base_var_deregister) *deregister_variable;
} host_t;

static void restore_site_path(const host_t *host)
{
    char *file = host->expand(SITE_FILE);
    text_t path = file ? component_path_in_file(file) : (text_t){""};
    if (*path.text) {
        host->add_folders(path.text);
    }
    free(file);
}

/* Empty if it is not set. A component's variable must go when the component does, and the flags of
 * its first registration stay. */
static text_t parameter(const host_t *host, const char *framework, const char *component,
                        const char *name)
{
    char *value = NULL;
    int index = host->register_variable("ompi", framework, component, name, NULL,
                                        MCA_BASE_VAR_TYPE_STRING, NULL, 0, MCA_BASE_VAR_FLAG_DWG,
                                        OPAL_INFO_LVL_1, MCA_BASE_VAR_SCOPE_READONLY, &value);
    text_t text = value ? bare_text(value, strlen(value)) : (text_t){""};
    if (index >= 0) {
        host->deregister_variable(index);
    }
    return text;
}

/* By its place, not its version: after an upgrade the components must load, to say so. */
static bool is_enabled_host(const host_t *host)
{
    char *prefix = host->expand("${prefix}");
    struct stat meant, running;
    bool same = prefix && stat(parameter(host, "mpi", "avxplus", "host").text, &meant) == 0
                && stat(prefix, &running) == 0 && meant.st_dev == running.st_dev
                && meant.st_ino == running.st_ino;
    free(prefix);
    return same;
}

/* The name is relative to the loader's own folder. */
static void add_our_folder(const host_t *host, const char *name)
{
    static const char anchor;
    Dl_info self;
    text_t folder;
    if (dladdr(&anchor, &self) && strrchr(self.dli_fname, '/')) {
        snprintf(folder.text, sizeof folder.text, "%.*s/%s",
                 (int) (strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, name);
        host->add_folders(folder.text);
    }
}

static int extend_path(void)
{
    Dl_info caller;
    void *library = dladdr(__builtin_return_address(0), &caller)
                        ? dlopen(caller.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                        : NULL;
    void *scope = library ? library : RTLD_DEFAULT;
    host_t host = {dlsym(scope, "mca_base_component_repository_add"),
                   dlsym(scope, "opal_install_dirs_expand"), dlsym(scope, "mca_base_var_register"),
                   dlsym(scope, "mca_base_var_deregister")};
    if (host.add_folders && host.expand && host.register_variable && host.deregister_variable) {
        restore_site_path(&host);
        if (is_enabled_host(&host)) {
            add_our_folder(&host, "../openmpi");
        } else if (*parameter(&host, "coll", "ordered", "enable").text) {
            add_our_folder(&host, "guard");
        }
    }
    if (library) {
        dlclose(library);
    }
    return OPAL_ERR_NOT_AVAILABLE;
}

__attribute__((visibility("default"))) opal_if_base_component_t mca_if_avxplus_component = {
    .component = {OPAL_IF_BASE_VERSION_2_0_0, .mca_component_name = "avxplus",
                  .mca_register_component_params = extend_path}};
