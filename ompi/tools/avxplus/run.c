/* avxplus run: sets the component path inside the job, where no launcher can overwrite it. */
#include "tool.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define PATH_VARIABLE "OMPI_MCA_" PATH_PARAMETER

static const char help[] = "Usage: mpirun [OPTION]... avxplus run PROGRAM [ARG]...\n"
                           "Runs an unchanged MPI program with the avxplus components loaded,\n"
                           "and with the Python module mpix_reduce on PYTHONPATH.\n"
                           "It prints nothing of its own, and the exit status is the program's.\n";

const char *own_path(void)
{
    static char path[PATH_MAX];
    return realpath("/proc/self/exe", path) ? path : AVXPLUS_BINDIR "/avxplus";
}

/* An installation that was moved is found from the tool's own place. */
static const char *library_folder(const char *name, const char *configured, char found[PATH_MAX])
{
    char guess[PATH_MAX + 32];
    const char *self = own_path();
    snprintf(guess, sizeof guess, "%.*s/../lib/%s", (int) (strrchr(self, '/') - self), self, name);
    bool moved = strcmp(self, AVXPLUS_BINDIR "/avxplus") != 0;
    return moved && realpath(guess, found) ? found : configured;
}

const char *component_folder(void)
{
    static char folder[PATH_MAX];
    return library_folder("openmpi", AVXPLUS_COMPONENT_DIR, folder);
}

/* The module's folder lies beside the components'. An empty entry in the path would stand for the
 * working folder. */
static void expose_python_module(void)
{
    char configured[PATH_MAX], found[PATH_MAX], *path;
    const char *components = AVXPLUS_COMPONENT_DIR, *last = strrchr(components, '/'),
               *old = getenv("PYTHONPATH");
    snprintf(configured, sizeof configured, "%.*s/python", last ? (int) (last - components) : 0,
             components);
    if (asprintf(&path, "%s%s%s", library_folder("python", configured, found),
                 old && *old ? ":" : "", old ? old : "")
            < 0
        || setenv("PYTHONPATH", path, 1) != 0) {
        perror("avxplus");
        exit(1);
    }
    free(path);
}

/* A path that the user or the site has set, in the environment or in a parameter file. Only the
 * host knows those files, and its functions are looked up by name so that any version will do. */
static char *path_in_force(void)
{
    int (*start)(int *, char ***) = dlsym(RTLD_DEFAULT, "opal_init_util");
    int (*stop)(void) = dlsym(RTLD_DEFAULT, "opal_finalize_util");
    int (*find)(const char *, int *) = dlsym(RTLD_DEFAULT, "mca_base_var_find_by_name");
    int (*get)(int, const void *, mca_base_var_source_t *, const char **) =
        dlsym(RTLD_DEFAULT, "mca_base_var_get_value");
    char *path = getenv(PATH_VARIABLE), **value = NULL;
    path = path ? path : getenv("OMPI_MCA_mca_base_component_path");
    if (path || !start || !stop || !find || !get || start(NULL, NULL) != 0) {
        return path ? strdup(path) : NULL;
    }
    int index;
    mca_base_var_source_t source;
    if (find("mca_base_component_path", &index) == 0 && get(index, &value, &source, NULL) == 0
        && source != MCA_BASE_VAR_SOURCE_DEFAULT && *value) {
        path = strdup(*value);
    }
    stop();
    return path;
}

void load_components(void)
{
    /* There is no folder if the components are part of the host. */
    if (access(component_folder(), R_OK | X_OK) != 0) {
        return;
    }
    char *old = path_in_force(), *path;
    if (asprintf(&path, "%s:%s%s" SYSTEM_FOLDER ":" USER_FOLDER, component_folder(), old ? old : "",
                 old ? ":" : "")
            < 0
        || setenv(PATH_VARIABLE, path, 1) != 0) {
        perror("avxplus");
        exit(1);
    }
    free(path);
    free(old);
}

int run_main(int argc, char **argv)
{
    char **command = argv + 1 + (argc > 1 && strcmp(argv[1], "--") == 0);
    if (argc > 1 && command == argv + 1 && argv[1][0] == '-') {
        parse_options(2, argv, (option_t[]){{0}}, help);
    }
    if (!*command) {
        usage_error("run", "no program given");
    }
    load_components();
    expose_python_module();
    execvp(*command, command);
    if (errno == ENOENT && !strchr(*command, '/')) {
        execv(*command, command); /* mpirun looks in the working folder too */
    }
    int error = errno;
    fprintf(stderr, "avxplus run: cannot run %s: %s\n", *command, strerror(error));
    return error == ENOENT ? 127 : 126;
}
