/* Renders a topic of one of our help files, for a host that cannot. */
#ifndef AVXPLUS_HELP_FILE_H
#define AVXPLUS_HELP_FILE_H

#include "ompi/avxplus/common/host.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define AVXPLUS_RULE "--------------------------------------------------------------------------\n"

/* Looks from this library's own place first, which survives a moved installation. The engine is one
 * folder above the components. */
static inline FILE *avxplus_open_help(const char *file)
{
    static const char *const ways[] = {"../../share/avxplus", "../share/avxplus"};
    char path[OPAL_PATH_MAX];
    Dl_info self;
    char *folder = dladdr(ways, &self) ? realpath(self.dli_fname, NULL) : NULL;
    FILE *help = NULL;
    if (folder) {
        *strrchr(folder, '/') = '\0';
    }
    for (size_t i = 0; folder && !help && i < sizeof ways / sizeof *ways; i++) {
        snprintf(path, sizeof path, "%s/%s/%s", folder, ways[i], file);
        help = fopen(path, "re");
    }
    free(folder);
    snprintf(path, sizeof path, "%s/%s", AVXPLUS_HELP_DIR, file);
    return help ? help : fopen(path, "re");
}

/* The caller frees the text. NULL if out of memory. */
static inline char *avxplus_render_help(const char *file, const char *topic, va_list arguments)
{
    char format[4096] = AVXPLUS_RULE, line[256], heading[128], *text;
    size_t length = strlen(format);
    bool inside = false;
    snprintf(heading, sizeof heading, "[%s]\n", topic);
    FILE *help = avxplus_open_help(file);
    while (help && fgets(line, sizeof line, help)) {
        if (*line == '[') {
            inside = strcmp(line, heading) == 0;
        } else if (inside && *line != '#'
                   && length + strlen(line) + sizeof AVXPLUS_RULE <= sizeof format) {
            length += (size_t) snprintf(format + length, sizeof format - length, "%s", line);
        }
    }
    if (help) {
        fclose(help);
    }
    memcpy(format + length, AVXPLUS_RULE, sizeof AVXPLUS_RULE);
    int status = length > strlen(AVXPLUS_RULE)
                     ? vasprintf(&text, format, arguments)
                     : asprintf(&text, "avxplus: %s (the full text is missing from %s/%s)\n", topic,
                                AVXPLUS_HELP_DIR, file);
    return status < 0 ? NULL : text;
}

#endif
