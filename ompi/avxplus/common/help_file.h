/* Renders a topic of one of our help files. The host's own reader does not look where a plug-in
 * keeps them, and has nothing to say when the process is out of file descriptors. */
#ifndef AVXPLUS_HELP_FILE_H
#define AVXPLUS_HELP_FILE_H

#include "ompi/avxplus/plugin/host.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef AVXPLUS_HELP_DIR
#include "opal/mca/installdirs/installdirs.h"
#define AVXPLUS_HELP_DIR opal_install_dirs.opaldatadir
#endif

#define AVXPLUS_RULE "--------------------------------------------------------------------------\n"

typedef struct {
    char path[OPAL_PATH_MAX];
    char text[32 << 10];
    _Alignas(16) char stack[64 << 10];
} avxplus_help_t;

/* Looks from this library's own place first, which survives a moved installation. The engine is one
 * folder above the components. */
static inline void avxplus_find_help(const char *file, char path[OPAL_PATH_MAX])
{
    static const char *const ways[] = {"../../share/avxplus", "../share/avxplus"};
    Dl_info self;
    char *folder = dladdr(ways, &self) ? realpath(self.dli_fname, NULL) : NULL;
    bool found = false;
    if (folder) {
        *strrchr(folder, '/') = '\0';
    }
    for (size_t i = 0; folder && !found && i < sizeof ways / sizeof *ways; i++) {
        snprintf(path, OPAL_PATH_MAX, "%s/%s/%s", folder, ways[i], file);
        found = access(path, R_OK) == 0;
    }
    free(folder);
    if (!found) {
        snprintf(path, OPAL_PATH_MAX, "%s/%s", AVXPLUS_HELP_DIR, file);
    }
}

/* Returns 0, or why it could not. */
static inline int avxplus_read_help(avxplus_help_t *help)
{
    int file = open(help->path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        return errno;
    }
    int error = read(file, help->text, sizeof help->text - 1) < 0 ? errno : 0;
    close(file);
    return error;
}

static inline int avxplus_read_help_as_child(void *help)
{
    close(STDIN_FILENO);
    return avxplus_read_help(help);
}

/* A child that shares our memory has its own table of descriptors, in which it can free one. */
static inline void avxplus_read_help_without_descriptors(avxplus_help_t *help)
{
    pid_t child = clone(avxplus_read_help_as_child, help->stack + sizeof help->stack,
                        CLONE_VM | CLONE_VFORK, help);
    if (child > 0) {
        waitpid(child, NULL, __WCLONE);
    }
}

/* Writes the topic's lines, without comments. False if it has none. */
static inline bool avxplus_copy_topic(const char *text, const char *topic, FILE *to)
{
    bool inside = false, found = false;
    for (const char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (*line == '[') {
            inside = (size_t) (end - line) == strlen(topic) + 2
                     && strncmp(line + 1, topic, strlen(topic)) == 0;
        } else if (inside && *line != '#') {
            found = fwrite(line, 1, (size_t) (end - line) + 1, to) > 0;
        }
    }
    return found;
}

/* The caller frees the text. NULL if out of memory. */
static inline char *avxplus_render_help(const char *file, const char *topic, va_list arguments)
{
    char *format = NULL, *text = NULL;
    size_t length;
    avxplus_help_t *help = calloc(1, sizeof *help);
    FILE *page = help ? open_memstream(&format, &length) : NULL;
    if (page) {
        avxplus_find_help(file, help->path);
        bool lacks_descriptors = avxplus_read_help(help) == EMFILE;
        if (lacks_descriptors) {
            avxplus_read_help_without_descriptors(help);
        }
        fputs(AVXPLUS_RULE, page);
        bool found = avxplus_copy_topic(help->text, topic, page);
        if (lacks_descriptors) {
            fputs("\nThis process has no file descriptors left; see \"ulimit -n\".\n", page);
        }
        fputs(AVXPLUS_RULE, page);
        int status = fclose(page) == 0 && found
                         ? vasprintf(&text, format, arguments)
                         : asprintf(&text, "avxplus: %s (the full text is missing from %s)\n",
                                    topic, help->path);
        text = status < 0 ? NULL : text;
    }
    free(format);
    free(help);
    return text;
}

#endif
