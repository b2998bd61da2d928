/* avxplus run: sets the component path inside the job, where no launcher can overwrite it. */
#include "tool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "settings.h"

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

/* One of the folders that lie beside each other in the library folder. An installation that was
 * moved is found from the tool's own place. */
static const char *library_folder(const char *name, char found[PATH_MAX])
{
    char guess[PATH_MAX + 32];
    const char *self = own_path(), *configured = AVXPLUS_COMPONENT_DIR,
               *last = strrchr(configured, '/');
    snprintf(guess, sizeof guess, "%.*s/../lib/%s", (int) (strrchr(self, '/') - self), self, name);
    if (strcmp(self, AVXPLUS_BINDIR "/avxplus") == 0 || !realpath(guess, found)) {
        snprintf(found, PATH_MAX, "%.*s/%s", last ? (int) (last - configured) : 0, configured,
                 name);
    }
    return found;
}

const char *component_folder(void)
{
    static char folder[PATH_MAX];
    return library_folder("openmpi", folder);
}

const char *loader_folder(void)
{
    static char folder[PATH_MAX];
    return library_folder("avxplus", folder);
}

bool components_are_in_host(void)
{
    char file[PATH_MAX + sizeof OP_COMPONENT_FILE];
    snprintf(file, sizeof file, "%s/" OP_COMPONENT_FILE, component_folder());
    return access(file, F_OK) != 0;
}

/* An empty entry in the path would stand for the working folder. */
void expose_python_module(void)
{
    char folder[PATH_MAX], *path;
    const char *old = getenv("PYTHONPATH");
    if (asprintf(&path, "%s%s%s", library_folder("python", folder), old && *old ? ":" : "",
                 old ? old : "")
            < 0
        || setenv("PYTHONPATH", path, 1) != 0) {
        perror("avxplus");
        exit(1);
    }
    free(path);
}

/* A path that the user or the site has set, in the environment or in a parameter file. */
static const char *path_in_force(void)
{
    const char *path = getenv(PATH_VARIABLE);
    path = path ? path : getenv("OMPI_MCA_" SHORT_PATH_PARAMETER);
    return path ? path : host_facts()->component_path.text;
}

void load_components(void)
{
    if (components_are_in_host()) {
        return;
    }
    const char *old = path_in_force();
    char *path;
    if (asprintf(&path, "%s:%s%s" SYSTEM_FOLDER ":" USER_FOLDER, component_folder(), old,
                 *old ? ":" : "")
            < 0
        || setenv(PATH_VARIABLE, path, 1) != 0) {
        perror("avxplus");
        exit(1);
    }
    free(path);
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
