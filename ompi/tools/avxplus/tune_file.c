/* The parameter file of avxplus tune. */
#include "tune.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ompi/avxplus/common/host_check.h"

#define FIRST_LINE "# Open MPI parameters from \"avxplus tune\", which replaces this whole file.\n"

typedef char draft_t[PATH_MAX + 8];

static bool refuse(const char *path, const char *reason)
{
    fprintf(stderr, "avxplus tune: cannot write %s: %s\n", path, reason);
    return false;
}

static bool is_replaceable(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0) {
        return errno == ENOENT || refuse(path, strerror(errno));
    }
    char line[sizeof FIRST_LINE] = "";
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    bool ours = file
                && (status.st_size == 0
                    || (fgets(line, sizeof line, file) && strcmp(line, FIRST_LINE) == 0));
    if (file) {
        fclose(file);
    }
    return ours
           || refuse(path, "it exists, and is not a file that tune wrote; choose another --output");
}

static FILE *open_draft(const char *path, draft_t draft)
{
    if (!is_replaceable(path)) {
        return NULL;
    }
    snprintf(draft, sizeof(draft_t), "%s.XXXXXX", path);
    int descriptor = mkstemp(draft);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, "w");
    if (!file) {
        refuse(path, strerror(errno));
    }
    return file;
}

bool can_write_tuning(const char *path)
{
    draft_t draft;
    FILE *file = open_draft(path, draft);
    if (file) {
        fclose(file);
        unlink(draft);
    }
    return file != NULL;
}

/* A timed size speaks for the lengths that are nearer to it, by ratio, than to the next. */
static size_t last_bytes_of(const tuning_t *t, int size)
{
    return (size_t) sqrt((double) t->sizes[size].number * (double) t->sizes[size + 1].number);
}

static void print_host_calls(FILE *file, const tuning_t *t)
{
    const char *before = "coll_fused_host_calls = ";
    for (int call = 0; call < CALL_COUNT; call++) {
        for (int size = 0; size < t->size_count; size++) {
            if (!goes_to_host(t, call, size)) {
                continue;
            }
            if (size == 0 || !goes_to_host(t, call, size - 1)) {
                fprintf(file, "%s%s:%zu-", before, form_of_call(call)->name,
                        size ? last_bytes_of(t, size - 1) + 1 : 0);
                before = ",";
            }
            if (size + 1 < t->size_count && !goes_to_host(t, call, size + 1)) {
                fprintf(file, "%zu", last_bytes_of(t, size));
            }
        }
    }
    fputs(*before == ',' ? "\n" : "# No call was handed to the host.\n", file);
}

/* Jobs may be reading the file, so it is replaced whole or not at all. */
bool write_tuning(const tuning_t *t, const char *path)
{
    draft_t draft;
    FILE *file = open_draft(path, draft);
    if (!file) {
        return false;
    }
    fprintf(file, FIRST_LINE "# Timed on %d ranks and %d node%s, with Open MPI %s.\n\n", t->ranks,
            t->nodes, t->nodes > 1 ? "s" : "", AVXPLUS_BUILT_FOR);
    fprintf(file,
            "# Smaller communicators keep the built-in choices.\ncoll_fused_tuned_ranks = %d\n\n",
            t->ranks);
    fprintf(file,
            "# The longest vector that is reduced whole; 0 is the built-in "
            "threshold.\ncoll_fused_short_bytes = %zu\n\n",
            t->short_bytes);
    fprintf(file,
            "# Calls and bytes at which avxplus ran at less than %g times the host's speed.\n",
            t->least_gain);
    print_host_calls(file, t);

    mode_t mask = umask(0);
    umask(mask);
    bool written = fchmod(fileno(file), 0666 & ~mask) == 0 && !ferror(file);
    if (fclose(file) == 0 && written && rename(draft, path) == 0) {
        return true;
    }
    refuse(path, strerror(errno));
    unlink(draft);
    return false;
}
