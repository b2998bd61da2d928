/* What the subcommands of avxplus share. */
#ifndef AVXPLUS_TOOL_H
#define AVXPLUS_TOOL_H

#include "ompi/tools/verify/probe.h"

enum { EXIT_USAGE = 2 };

/* The long spelling of mca_base_component_path. It outranks the short one, which Debian 13's mpirun
 * overwrites, and PMIx does not take it for its own. */
#define PATH_PARAMETER "opal_mca_base_component_path"
/* Setting the path replaces the host's own folders, unless it names them. The host stops reading
 * the path at the first folder that is missing, so one that may vanish must follow the system's. */
#define SYSTEM_FOLDER "SYS_DEFAULT"
#define USER_FOLDER "USER_DEFAULT"

/* Each gets its own name as argv[0]. */
int run_main(int argc, char **argv);
int info_main(int argc, char **argv);
int check_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int tune_main(int argc, char **argv);
int switch_main(int argc, char **argv);

/* An option has either a text or a flag. A table ends with a null name. */
typedef struct {
    const char *name;
    const char **text;
    bool *flag;
} option_t;

/* Exits after --help or a mistake. */
void parse_options(int argc, char **argv, const option_t *options, const char *help);
/* Once MPI runs, all ranks must call it, and one speaks. */
__attribute__((noreturn, format(printf, 2, 3))) void usage_error(const char *subcommand,
                                                                 const char *format, ...);

/* Exits with "WORD is not WHAT" at the first unknown word of a comma-separated list, or NULL. */
void require_known(const char *subcommand, const char *list, bool known(const char *word),
                   const char *what);

/* Makes this process and its children load our components at MPI_Init. */
void load_components(void);
const char *component_folder(void);
const char *own_path(void);

void start_mpi(int thread_level);

/* The coll component that takes MPI_COMM_WORLD's reductions away from us; NULL if none does. */
const char *rival_in_this_job(void);
/* What to do about it. The text lasts until the next call. */
const char *advice_on_rival(const char *rival);

/* Exits with a message if the running Open MPI is not the one that we were built for. */
void require_own_host(void);

#endif
