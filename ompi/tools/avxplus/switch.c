/* avxplus enable and disable: marked lines in Open MPI's parameter file. Unlike a link, they are
 * harmless once avxplus is uninstalled. */
#include "tool.h"

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings.h"

#define ON_MARKER "# The next line is from \"avxplus enable\"; \"avxplus disable\" removes both."
#define OFF_MARKER "# The next line is from \"avxplus disable\"; \"avxplus enable\" removes both."

static const char help[] =
    "Usage: avxplus enable [--site]\n"
    "       avxplus disable [--site]\n"
    "Makes your jobs on this Open MPI load avxplus, or stop loading it, by lines in\n"
    "~/.openmpi/mca-params.conf. Where the site has it on, disable opts you out. With --site it "
    "is\n"
    "for all users, in Open MPI's own openmpi-mca-params.conf. Other lines stay as they are.\n";

typedef struct {
    bool enable, site;
    bool for_launcher; /* the file is PMIx's, whose own component path stays */
    bool opt_out;      /* something beneath this file has avxplus on */
    text_t dropped;    /* the components that a line of ours loaded */
    bool other_path;   /* a line that is not ours sets the component path */
} change_t;

static int fail(const char *action, const char *path)
{
    fprintf(stderr, "avxplus: cannot %s %s: %s\n", action, path, strerror(errno));
    return 1;
}

static bool sets_component_path(const char *line)
{
    return line_sets(line, PATH_PARAMETER) || line_sets(line, SHORT_PATH_PARAMETER);
}

/* Of a line of ours. If that installation is gone, the folder in the line stands for it. */
static text_t folder_of(const char *line)
{
    static const char before[] = SYSTEM_FOLDER ":";
    text_t path = value_of_line(line), found = avxplus_in_path(path.text);
    const char *start = path.text + (strstr(path.text, before) == path.text ? strlen(before) : 0);
    return *found.text ? found : bare_text(start, strcspn(start, ":"));
}

static void copy_other_lines(FILE *from, FILE *to, change_t *change)
{
    char *line = NULL;
    size_t room = 0;
    bool marked = false;
    for (ssize_t length; from && (length = getline(&line, &room, from)) > 0;) {
        bool marker = line_is(line, ON_MARKER) || line_is(line, OFF_MARKER);
        bool ours =
            marked && (line_sets(line, HOST_PARAMETER) || line_sets(line, SWITCH_PARAMETER));
        if (marked && sets_component_path(line)) {
            change->dropped = folder_of(line);
        } else if (!marker && !ours) {
            change->other_path = change->other_path || sets_component_path(line);
            fwrite(line, 1, (size_t) length, to);
            fputs(line[length - 1] == '\n' ? "" : "\n", to);
        }
        marked = marker || (marked && line_is(line, ""));
    }
    free(line);
}

/* Only its own Open MPI reads a site's file, so that can name the components directly. The loader
 * in the launcher's file only lets each site's path through. */
static void write_own_lines(FILE *file, const change_t *change)
{
    if (change->enable) {
        fprintf(file, ON_MARKER "\n" PATH_PARAMETER " = " SYSTEM_FOLDER ":%s:" USER_FOLDER "\n",
                change->site && !change->for_launcher ? component_folder() : loader_folder());
    }
    if (change->enable && !change->site) {
        fprintf(file, ON_MARKER "\n" HOST_PARAMETER " = %s\n", host_facts()->prefix.text);
    }
    if (change->opt_out) {
        fputs(OFF_MARKER "\n" SWITCH_PARAMETER " = 0\n", file);
    }
}

/* Jobs may be reading the file, so it is replaced whole or not at all. */
static int rewrite(const char *path, FILE *old, change_t *change)
{
    char draft[PATH_MAX + 16];
    struct stat before = {.st_mode = 0644, .st_uid = (uid_t) -1, .st_gid = (gid_t) -1};
    snprintf(draft, sizeof draft, "%.*s.XXXXXX", PATH_MAX, path);
    int file = mkstemp(draft);
    FILE *new = file < 0 ? NULL : fdopen(file, "w");
    if (!new) {
        return fail("write", path);
    }
    copy_other_lines(old, new, change);
    write_own_lines(new, change);
    bool conflict = change->other_path && change->enable && !change->for_launcher;
    bool copied = (!old || (!ferror(old) && fstat(fileno(old), &before) == 0))
                  && fchmod(file, before.st_mode & 0777) == 0
                  && (fchown(file, before.st_uid, before.st_gid) == 0 || errno == EPERM)
                  && !ferror(new);
    if (fclose(new) == 0 && copied && !conflict && rename(draft, path) == 0) {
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

static int change_file(const char *name, change_t *change)
{
    char target[PATH_MAX];
    const char *path = realpath(name, target) ? target : name;
    FILE *old = fopen(path, "r");
    if (!old && errno != ENOENT) {
        return fail("read", path);
    }
    int status = old || change->enable || change->opt_out ? rewrite(path, old, change) : 0;
    if (old) {
        fclose(old);
    }
    return status;
}

static int change_launcher_file(bool enable)
{
    static change_t change;
    text_t file = launcher_file();
    change = (change_t){.enable = enable, .site = true, .for_launcher = true};
    int status = *file.text ? change_file(file.text, &change) : 0;
    if (*file.text && enable && status == 0) {
        printf("Added a line to %s, which would hide the site's path under mpirun.\nRun this again "
               "after an upgrade of PMIx.\n",
               file.text);
    }
    return status;
}

/* Fails if another setting undoes the change. */
static int tell_outcome(const char *file, const change_t *change)
{
    static settings_t now;
    read_settings(&now, change->site ? SITE : ENVIRONMENT);
    printf("avxplus is %s in %s\n",
           change->enable    ? "enabled"
           : change->opt_out ? "switched off"
                             : "not enabled",
           file);
    if (*change->dropped.text && strcmp(change->dropped.text, component_folder()) != 0) {
        printf("This %s the line of another installation, which loaded %s\n",
               change->enable ? "replaces" : "removes", change->dropped.text);
    }
    if (now.on != change->enable && now.decisive) {
        fflush(stdout);
        fprintf(stderr, "avxplus: it stays %s, because %s %s\n", now.on ? "on" : "off",
                now.decisive->place.text, now.decisive->effect.text);
        return 1;
    }
    if (change->enable && !change->site && now.decisive && now.decisive->source != USER) {
        printf("But %s comes first, and %s\n\"avxplus run\" always loads this build.\n",
               now.decisive->place.text, now.decisive->effect.text);
    }
    return 0;
}

int switch_main(int argc, char **argv)
{
    static change_t change;
    static settings_t beneath;
    change.enable = strcmp(argv[0], "enable") == 0;
    parse_options(argc, argv, (option_t[]){{"site", NULL, &change.site}, {0}}, help);
    if (change.enable) {
        require_own_host();
    }
    if (change.enable && strchr(component_folder(), ':')) {
        fprintf(stderr, "avxplus: a component path cannot hold %s, which has a colon\n",
                component_folder());
        return 1;
    }
    text_t file = change.site ? host_facts()->site_file : user_file();
    if (!*file.text) {
        usage_error(argv[0], change.site ? "this Open MPI names no site file" : "HOME is not set");
    }
    read_settings(&beneath, change.site ? SOURCE_COUNT : SITE);
    change.opt_out = !change.enable && (change.site ? components_are_in_host() : beneath.on);

    text_t folder = bare_text(file.text, (size_t) (strrchr(file.text, '/') - file.text));
    if ((change.enable || change.opt_out) && mkdir(folder.text, 0755) != 0 && errno != EEXIST) {
        return fail("create", folder.text);
    }
    if (change_file(file.text, &change) != 0
        || (change.site && change_launcher_file(change.enable) != 0)) {
        return 1;
    }
    return tell_outcome(file.text, &change);
}
