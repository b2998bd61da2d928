/* The parameter file of avxplus tune. */
#include "tune.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ompi/avxplus/plugin/host_check.h"
#include "settings.h"

call_name_t call_name(int call)
{
    call_name_t name;
    snprintf(name.text, sizeof name.text, "%s",
             function_name(kind_of_call(call), form_of_call(call)));
    name.text[0] = (char) tolower(name.text[0]);
    return name;
}

#define FIRST_LINE "# Open MPI parameters from \"avxplus tune\", which replaces this whole file."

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
    char line[2 * sizeof FIRST_LINE] = "";
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "r") : NULL;
    bool ours =
        file
        && (status.st_size == 0 || (fgets(line, sizeof line, file) && line_is(line, FIRST_LINE)));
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

/* Even when empty, since it may be added to a file that has an earlier tuning. */
static void print_host_calls(FILE *file, const tuning_t *t)
{
    const char *before = "";
    fputs("coll_fused_host_calls=", file);
    for (int call = 0; call < FUNCTION_COUNT; call++) {
        for (int size = 0; size < t->size_count; size++) {
            if (!goes_to_host(t, call, size)) {
                continue;
            }
            if (size == 0 || !goes_to_host(t, call, size - 1)) {
                fprintf(file, "%s%s:%zu-", before, call_name(call).text,
                        size ? last_bytes_of(t, size - 1) + 1 : 0);
                before = ",";
            }
            if (size + 1 < t->size_count && !goes_to_host(t, call, size + 1)) {
                fprintf(file, "%zu", last_bytes_of(t, size));
            }
        }
    }
    fputc('\n', file);
}

/* Jobs may be reading the file, so it is replaced whole or not at all. It has no blanks around
 * "=", which the --tune of 5.0 refuses, and no empty line, which the host refuses once the file is
 * saved with CRLF. */
bool write_tuning(const tuning_t *t, const char *path)
{
    draft_t draft;
    FILE *file = open_draft(path, draft);
    if (!file) {
        return false;
    }
    fprintf(file, FIRST_LINE "\n# Timed on %d ranks and %d node%s, with Open MPI %s.\n", t->ranks,
            t->nodes, t->nodes > 1 ? "s" : "", AVXPLUS_BUILT_FOR);
    fprintf(file, "# Smaller communicators keep the built-in choices.\ncoll_fused_tuned_ranks=%d\n",
            t->ranks);
    fprintf(file,
            "# The longest vector that is reduced whole; 0 is the built-in threshold.\n"
            "coll_fused_short_bytes=%zu\n",
            t->short_bytes);
    if (t->nodes > 1) {
        fprintf(file,
                "# The network's latency, as the bytes that a port sends in that time.\n"
                "coll_fused_latency=%zu\n",
                t->latency);
    }
    fprintf(file,
            "# Calls and bytes at which avxplus ran at less than %g times the host's speed, in all "
            "%d passes.\n",
            t->least_gain, PASSES);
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

static void print_for_shell(const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    const char *quote = word[strspn(word, plain)] ? "'" : "";
    fputs(quote, stdout);
    for (; *word; word++) {
        printf(*word == '\'' ? "'\\''" : "%c", *word);
    }
    fputs(quote, stdout);
}

/* Each of these ways keeps the site's and the user's other settings. The site's file may lack
 * its last newline. */
void advise_on_tuning(const char *path)
{
    char full[PATH_MAX];
    path = realpath(path, full) ? full : path;
    printf("Wrote %s\n  For one job:     mpirun --tune ", path);
    print_for_shell(path);
    printf(" ...\n  For srun:        export OMPI_MCA_mca_base_envar_file_prefix=");
    print_for_shell(path);
    printf("\n  For every user:  (echo; cat ");
    print_for_shell(path);
    printf(") >>");
    print_for_shell(host_facts()->site_file.text);
    putchar('\n');
}
