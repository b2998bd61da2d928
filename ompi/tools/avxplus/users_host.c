/* Finds the Open MPI that the user's programs get, and runs the tool on its libmpi. Left alone, the
 * tool would load the one that it was linked to, whatever the user has chosen since. */
#include "tool.h"

#include <dlfcn.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "parameter_file.h"

/* Holds "=" and the user's own LD_LIBRARY_PATH, or nothing, while the tool starts again. */
#define SAVED_PATH_VARIABLE "AVXPLUS_SAVED_LIBRARY_PATH"

static text_t mpirun = {AVXPLUS_MPIRUN};
static text_t obstacle;
static bool is_adopted;

const char *users_mpirun(void) { return mpirun.text; }

const char *obstacle_of_users_host(void) { return *obstacle.text ? obstacle.text : NULL; }

bool users_host_is_adopted(void) { return is_adopted; }

/* Empty if the folder has no such program. */
static text_t program_in(const char *folder, size_t length, const char *name)
{
    text_t path;
    snprintf(path.text, sizeof path.text, "%.*s/%s", (int) length, folder, name);
    return length > 0 && access(path.text, X_OK) == 0 ? path : (text_t){""};
}

/* The first mpirun on the PATH. An Open MPI without a launcher counts by its ompi_info. */
static text_t first_on_path(const char *name, const char *other_name)
{
    const char *at = getenv("PATH");
    while (at && *at) {
        size_t length = strcspn(at, ":");
        text_t found = program_in(at, length, name);
        if (!*found.text) {
            found = program_in(at, length, other_name);
        }
        if (*found.text) {
            return found;
        }
        at += length;
        at += strspn(at, ":");
    }
    return (text_t){""};
}

static text_t ompi_info_beside(const char *program)
{
    return program_in(program, (size_t) (strrchr(program, '/') - program), "ompi_info");
}

/* A site's mpirun may be a link, or a script in a folder of its own. */
static text_t ompi_info_of(const char *program)
{
    char target[PATH_MAX];
    text_t found = ompi_info_beside(program);
    if (!*found.text && realpath(program, target)) {
        found = ompi_info_beside(target);
    }
    return *found.text ? found : first_on_path("ompi_info", "ompi_info");
}

/* Runs a command on "$PROGRAM", and gives the first line that holds a word. False if it fails. */
static bool find_line(const char *command, const char *program, const char *word, text_t *found)
{
    text_t line;
    *found = (text_t){""};
    setenv("AVXPLUS_PROGRAM", program, 1);
    FILE *output = popen(command, "r");
    unsetenv("AVXPLUS_PROGRAM");
    while (output && fgets(line.text, sizeof line.text, output)) {
        if (!*found->text && strstr(line.text, word)) {
            *found = bare_text(line.text, strlen(line.text));
        }
    }
    return output && pclose(output) == 0;
}

static bool is_of_another_mpi(const char *launcher)
{
    text_t line;
    if (getenv("OMPI_COMM_WORLD_SIZE")) {
        return false; /* Open MPI's has started this job, under whatever name */
    }
    bool answers =
        find_line("\"$AVXPLUS_PROGRAM\" --version </dev/null 2>&1", launcher, "Open", &line);
    return answers && !strstr(line.text, "Open MPI") && !strstr(line.text, "OpenRTE");
}

/* Empty if ompi_info does not load it. */
static text_t library_of(const char *ompi_info, const char *name)
{
    static const char arrow[] = " => /";
    text_t line;
    find_line("ldd \"$AVXPLUS_PROGRAM\" 2>/dev/null", ompi_info, name, &line);
    const char *start = strstr(line.text, arrow);
    const char *end = strrchr(line.text, '(');
    if (!start || !end || end < start) {
        return (text_t){""};
    }
    start += strlen(arrow) - 1;
    return bare_text(start, (size_t) (end - start));
}

/* Open MPI 6 keeps the body of libmpi in libopen_mpi, and its ompi_info loads only that. */
static text_t libmpi_of(const char *ompi_info)
{
    text_t body = library_of(ompi_info, "libopen_mpi.so");
    return *body.text ? body : library_of(ompi_info, "libmpi.so");
}

static const char *loaded_libmpi(void)
{
    Dl_info found;
    return dladdr(dlsym(RTLD_DEFAULT, "ompi_mpi_abort"), &found) ? found.dli_fname : "";
}

static bool are_one_file(const char *path, const char *other_path)
{
    struct stat one, other;
    return stat(path, &one) == 0 && stat(other_path, &other) == 0 && one.st_dev == other.st_dev
           && one.st_ino == other.st_ino;
}

/* Returns only if that fails. */
static void start_again_on(const char *libmpi, char **argv)
{
    const char *old = getenv("LD_LIBRARY_PATH");
    int length = (int) (strrchr(libmpi, '/') - libmpi);
    char *saved, *path;
    if (asprintf(&saved, "%s%s", old ? "=" : "", old ? old : "") >= 0
        && asprintf(&path, "%.*s%s%s", length, libmpi, old && *old ? ":" : "", old ? old : "") >= 0
        && setenv(SAVED_PATH_VARIABLE, saved, 1) == 0 && setenv("LD_LIBRARY_PATH", path, 1) == 0) {
        execv(own_path(), argv);
    }
}

/* The jobs that the tool starts must get what the user's would. */
static void restore_library_path(const char *saved)
{
    if (*saved) {
        setenv("LD_LIBRARY_PATH", saved + 1, 1);
    } else {
        unsetenv("LD_LIBRARY_PATH");
    }
    unsetenv(SAVED_PATH_VARIABLE);
}

void adopt_users_host(char **argv)
{
    const char *saved = getenv(SAVED_PATH_VARIABLE);
    if (saved) {
        is_adopted = true;
        restore_library_path(saved);
    }
    text_t first = first_on_path("mpirun", "ompi_info");
    if (!*first.text) {
        return;
    }
    if (strcmp(basename(first.text), "mpirun") == 0) {
        mpirun = first;
        if (is_of_another_mpi(first.text)) {
            snprintf(obstacle.text, sizeof obstacle.text,
                     "%.*s, the first mpirun on the PATH, is not Open MPI's", PATH_MAX, first.text);
            return;
        }
    }
    text_t libmpi = libmpi_of(ompi_info_of(first.text).text);
    if (!*libmpi.text || are_one_file(libmpi.text, loaded_libmpi())) {
        return;
    }
    if (!is_adopted && strcmp(basename(libmpi.text), basename(loaded_libmpi())) == 0) {
        start_again_on(libmpi.text, argv);
    }
    snprintf(obstacle.text, sizeof obstacle.text,
             "the Open MPI that comes first on the PATH has %.*s, which this build cannot load",
             PATH_MAX, libmpi.text);
}
