/* Messages to the user, from the help files. */
#ifndef AVXPLUS_MESSAGE_H
#define AVXPLUS_MESSAGE_H

#include "ompi/avxplus/plugin/host.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "opal/util/proc.h"

/* Marks of a text are folders in the job's own, which the launcher removes. They take no file
 * descriptor. NULL if there is no place for one. */
static inline char *avxplus_path_of_mark(const char *text, const char *state)
{
    unsigned long hash = 0;
    for (; *text; text++) {
        hash = hash * 131 + (unsigned char) *text;
    }
    const char *folder = opal_process_info.job_session_dir;
    char *path;
    if (!folder || asprintf(&path, "%s/avxplus-%s-%lx", folder, state, hash) < 0) {
        return NULL;
    }
    return path;
}

/* False if another rank has set it. */
static inline bool avxplus_set_mark(const char *text, const char *state)
{
    char *path = avxplus_path_of_mark(text, state);
    bool is_first = !path || mkdir(path, 0700) == 0 || errno != EEXIST;
    free(path);
    return is_first;
}

static inline void avxplus_await_mark(const char *text, const char *state)
{
    enum { PATIENCE_MILLISECONDS = 2000 };
    char *path = avxplus_path_of_mark(text, state);
    for (int i = 0; path && i < PATIENCE_MILLISECONDS && access(path, F_OK) != 0; i++) {
        usleep(1000);
    }
    free(path);
}

/* A table is made of help files by help.am. */
static inline const char *avxplus_find_topic(const char *const *table, const char *topic)
{
    while (table[0] && strcmp(table[0], topic) != 0) {
        table += 2;
    }
    return table[0] ? table[1] : topic;
}

/* That is often the real cause of what went wrong. */
static inline const char *avxplus_note_on_descriptors(void)
{
    int spare = dup(STDERR_FILENO);
    if (spare >= 0) {
        close(spare);
        return "";
    }
    return errno == EMFILE ? "\nThis process has no file descriptors left; see \"ulimit -n\".\n"
                           : "";
}

/* Prints a topic once on this node. The host does not deliver it: Debian 12's mpirun
 * loses most of what opal_show_help sends, and any host may lose it when the job stops. */
static inline void avxplus_tell(const char *const *table, const char *topic, ...)
{
    static const char rule[] =
        "--------------------------------------------------------------------------\n";
    char *text;
    va_list arguments;
    va_start(arguments, topic);
    int length = vasprintf(&text, avxplus_find_topic(table, topic), arguments);
    va_end(arguments);
    if (length < 0) {
        return;
    }
    if (avxplus_set_mark(text, "claimed")) {
        /* fprintf writes to stderr in pieces, and two ranks' pieces would mix. */
        dprintf(STDERR_FILENO, "%s%s%s%s", rule, text, avxplus_note_on_descriptors(), rule);
        avxplus_set_mark(text, "said");
    } else {
        /* This rank may go on to stop the job, which would kill the speaker unheard. */
        avxplus_await_mark(text, "said");
    }
    free(text);
}

/* True on the node of rank 0, or at least for that rank. A mistake in the job's settings needs
 * saying only there. */
static inline bool avxplus_speaks_for_job(void)
{
    const char *rank = getenv("PMIX_RANK"), *local_rank = getenv("OMPI_COMM_WORLD_LOCAL_RANK");
    return !rank || strcmp(rank, local_rank ? local_rank : "0") == 0;
}

#endif
