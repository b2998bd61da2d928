/* avxplus enable and disable: one line in Open MPI's parameter file. Unlike a link, it is harmless
 * once avxplus is uninstalled. */
#include "tool.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARKER "# The next line is from \"avxplus enable\"; \"avxplus disable\" removes both.\n"

static const char help[] =
    "Usage: avxplus enable [--site]\n"
    "       avxplus disable [--site]\n"
    "Makes every job of yours load avxplus, or stop loading it, by a line in\n"
    "~/.openmpi/mca-params.conf. With --site it is for all users, in Open MPI's own\n"
    "openmpi-mca-params.conf. Other lines stay as they are.\n";

static int fail(const char *action, const char *path)
{
    fprintf(stderr, "avxplus: cannot %s %s: %s\n", action, path, strerror(errno));
    return 1;
}

static bool sets_component_path(const char *line)
{
    const char *name = strstr(line, "component_path");
    return name && strcspn(line, "#=") > (size_t) (name - line);
}

/* The folder in a line of ours, or the whole value if someone has edited it. */
static void read_folder(const char *line, char folder[PATH_MAX])
{
    static const char before[] = SYSTEM_FOLDER ":";
    const char *start = strstr(line, before), *value = line + strcspn(line, "=");
    start = start ? start + strlen(before) : value + strspn(value, "= ");
    const char *end = strstr(start, ":" USER_FOLDER);
    snprintf(folder, PATH_MAX, "%.*s", (int) (end ? (size_t) (end - start) : strcspn(start, "\n")),
             start);
}

/* Copies every line but ours, whose folder it notes. Returns whether another line sets the
 * component path. */
static bool copy_other_lines(FILE *from, FILE *to, char dropped[PATH_MAX])
{
    char *line = NULL;
    size_t room = 0;
    bool conflict = false, after_marker = false;
    for (ssize_t length; from && (length = getline(&line, &room, from)) > 0;) {
        bool marker = strcmp(line, MARKER) == 0;
        if (after_marker && sets_component_path(line)) {
            read_folder(line, dropped);
        } else if (!marker) {
            conflict = conflict || sets_component_path(line);
            fwrite(line, 1, (size_t) length, to);
            fputs(line[length - 1] == '\n' ? "" : "\n", to);
        }
        after_marker = marker;
    }
    free(line);
    return conflict;
}

/* Jobs may be reading the file, so it is replaced whole or not at all. */
static int rewrite(const char *path, FILE *old, bool enable)
{
    char draft[PATH_MAX + 16], dropped[PATH_MAX] = "";
    struct stat before = {.st_mode = 0644, .st_uid = (uid_t) -1, .st_gid = (gid_t) -1};
    snprintf(draft, sizeof draft, "%s.XXXXXX", path);
    int file = mkstemp(draft);
    FILE *new = file < 0 ? NULL : fdopen(file, "w");
    if (!new) {
        return fail("write", path);
    }
    bool conflict = copy_other_lines(old, new, dropped) && enable;
    if (enable) {
        fprintf(new, MARKER PATH_PARAMETER " = " SYSTEM_FOLDER ":%s:" USER_FOLDER "\n",
                component_folder());
    }
    bool copied = (!old || (!ferror(old) && fstat(fileno(old), &before) == 0))
                  && fchmod(file, before.st_mode & 0777) == 0
                  && (fchown(file, before.st_uid, before.st_gid) == 0 || errno == EPERM)
                  && !ferror(new);
    if (fclose(new) == 0 && copied && !conflict && rename(draft, path) == 0) {
        printf("avxplus is %s in %s\n", enable ? "enabled" : "not enabled", path);
        if (*dropped && strcmp(dropped, component_folder()) != 0) {
            printf("This %s the line of another installation, which loaded %s\n",
                   enable ? "replaces" : "removes", dropped);
        }
        return 0;
    }
    if (conflict) {
        fprintf(stderr, "avxplus: %s already sets the component path. Add %s to it.\n", path,
                component_folder());
    } else {
        fail("write", path);
    }
    unlink(draft);
    return 1;
}

int switch_main(int argc, char **argv)
{
    bool site = false, enable = strcmp(argv[0], "enable") == 0;
    parse_options(argc, argv, (option_t[]){{"site", NULL, &site}, {0}}, help);
    if (enable) {
        require_own_host();
    }
    char name[PATH_MAX] = AVXPLUS_HOST_SYSCONFDIR "/openmpi-mca-params.conf", target[PATH_MAX];
    const char *home = getenv("HOME");
    if (!site && !home) {
        usage_error(argv[0], "HOME is not set");
    }
    if (!site) {
        snprintf(name, sizeof name, "%s/.openmpi", home);
        if (enable && mkdir(name, 0755) != 0 && errno != EEXIST) {
            return fail("create", name);
        }
        snprintf(name, sizeof name, "%s/.openmpi/mca-params.conf", home);
    }
    const char *path = realpath(name, target) ? target : name;
    FILE *old = fopen(path, "r");
    if (!old && errno != ENOENT) {
        return fail("read", path);
    }
    if (!old && !enable) {
        printf("avxplus is not enabled in %s\n", path);
        return 0;
    }
    int status = rewrite(path, old, enable);
    if (old) {
        fclose(old);
    }
    return status;
}
