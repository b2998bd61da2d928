/* The settings that switch avxplus on or off, and which of them wins. */
#ifndef AVXPLUS_SETTINGS_H
#define AVXPLUS_SETTINGS_H

#include "parameter_file.h"

/* Setting the path replaces the host's own folders, unless it names them. The host stops reading
 * the path at the first folder that is missing, so one that may vanish must follow the system's. */
#define SYSTEM_FOLDER "SYS_DEFAULT"
#define USER_FOLDER "USER_DEFAULT"

/* What only the running Open MPI knows, whichever version it is. A text may be empty. */
typedef struct {
    text_t prefix, site_file;
    text_t component_path; /* if the user or the site has set one */
} host_facts_t;

const host_facts_t *host_facts(void);

/* Empty without a HOME. */
text_t user_file(void);

/* PMIx's parameter file, if that sets a component path, as Debian 13's does; otherwise empty. Since
 * 5.0, mpirun puts that path into the ranks' environment, where it hides the site's. */
text_t launcher_file(void);

/* The first folder of a component path that loads avxplus; empty if there is none. For the loader's
 * folder it gives that of the loader's components. */
text_t avxplus_in_path(const char *path);

/* From the strongest to the weakest. */
typedef enum { ENVIRONMENT, USER, SITE, SOURCE_COUNT } source_t;

typedef struct {
    source_t source;
    text_t place;  /* a file, or "the environment" */
    text_t effect; /* such as "loads /opt/lib/openmpi" */
} setting_t;

typedef struct {
    setting_t list[2 * SOURCE_COUNT + 1];
    int count;
    bool on;
    bool hidden;               /* on for the site, but not under mpirun; see launcher_file */
    const setting_t *decisive; /* NULL if no setting decides */
} settings_t;

/* Weighs the sources from `strongest` on. */
void read_settings(settings_t *settings, source_t strongest);

#endif
