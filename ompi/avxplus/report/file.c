/* Writes the report's file, without ever replacing another job's. */
#include "report.h"

#include <fcntl.h>
#include <sys/file.h>

report_format_fn *report_format_for(const char *name)
{
    const char *ending = strrchr(name, '.');
    if (ending && strcasecmp(ending, ".csv") == 0) {
        return report_print_csv;
    }
    if (ending && strcasecmp(ending, ".json") == 0) {
        return report_print_json;
    }
    if (avxplus_speaks_for_job()) {
        avxplus_tell(avxplus_op_help, "report not written", name,
                     "its name must end in .csv or .json");
    }
    return NULL;
}

/* A new file, or an empty one such as mktemp makes. Fails with EEXIST if the name is taken. */
static int claim(const char *path)
{
    struct stat status;
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (file < 0) {
        errno = errno == EACCES && access(path, F_OK) == 0 ? EEXIST : errno;
        return -1;
    }
    bool in_use = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (in_use || (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0)) {
        close(file);
        errno = EEXIST;
        return -1;
    }
    return file;
}

/* A spawned job leaves the plain name to its parent, which usually ends later. */
bool report_write(const char *name, bool spawned, report_format_fn *format,
                  const report_tally_t *job)
{
    char path[OPAL_PATH_MAX + 16];
    const char *ending = strrchr(name, '.');
    int descriptor, number = spawned;
    do {
        snprintf(path, sizeof path, "%.*s%s%.0d%s", (int) (ending - name), name, number ? "." : "",
                 number, ending);
        descriptor = claim(path);
    } while (descriptor < 0 && errno == EEXIST && ++number);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (file) {
        format(file, job);
    }
    if (!file || ferror(file) | fclose(file)) {
        avxplus_tell(avxplus_op_help, "report not written", path, strerror(errno));
        return false;
    }
    if (number) {
        fprintf(stderr, "avxplus: this job's report is in %s, since %s is another job's.\n", path,
                name);
    }
    return true;
}
