/* What the subcommands of avxplus share. */
#ifndef AVXPLUS_TOOL_H
#define AVXPLUS_TOOL_H

#include "ompi/tools/verify/probe.h"

enum { EXIT_USAGE = 2 };

#define OP_COMPONENT_FILE "mca_op_avxplus.so"
#define LOADER_FILE "mca_if_avxplus.so"

/* Each gets its own name as argv[0]. */
int run_main(int argc, char **argv);
int info_main(int argc, char **argv);
int check_main(int argc, char **argv);
int compare_main(int argc, char **argv);
int bench_main(int argc, char **argv);
int tune_main(int argc, char **argv);
int switch_main(int argc, char **argv);

/* An option has either a text or a flag. A table ends with a null name. */
typedef struct {
    const char *name;
    const char **text;
    bool *flag;
} option_t;

/* What messages put before the name of a subcommand. */
extern const char *command_prefix;

/* Exits after --help or a mistake. */
void parse_options(int argc, char **argv, const option_t *options, const char *help);
/* The same, but returns the arguments that follow the options. */
char **parse_options_and_command(int argc, char **argv, const option_t *options, const char *help);
/* Once MPI runs, all ranks must call it, and one speaks. */
__attribute__((noreturn, format(printf, 2, 3))) void usage_error(const char *subcommand,
                                                                 const char *format, ...);

/* Exits with "WORD is not WHAT" at the first unknown word of a comma-separated list, or NULL. */
void require_known(const char *subcommand, const char *list, bool known(const char *word),
                   const char *what);

/* Makes this process and its children load our components at MPI_Init. */
void load_components(void);
/* Lets its children import mpix_reduce. */
void expose_python_module(void);
const char *component_folder(void);
const char *loader_folder(void);
/* True for an Open MPI that was built with avxplus in its source tree. */
bool components_are_in_host(void);
const char *own_path(void);

/* Exits with a message under a launcher that is not this Open MPI's. */
void start_mpi(int thread_level);

/* The coll component that takes MPI_COMM_WORLD's reductions away from us; NULL if none does. */
const char *rival_in_this_job(void);
/* What to do about it. The text lasts until the next call. */
const char *advice_on_rival(const char *rival);

/* For a job in which they do not. */
const char *why_kernels_do_not_serve(void);

/* Collective. AVXPLUS_OURS unless it sees every reduction handed to the host. */
avxplus_reason_t why_the_host_gets_all(MPI_Comm comm);
const char *explained(avxplus_reason_t reason);

/* Goes on with the libmpi of the first mpirun on the PATH, by starting the tool again if need be.
 */
void adopt_users_host(char **argv);
/* Whether that is another libmpi than the tool would load by itself. */
bool users_host_is_adopted(void);
/* Why the tool cannot run on that MPI at all; NULL if it can. */
const char *obstacle_of_users_host(void);
/* The one that configure found, if the PATH has none. */
const char *users_mpirun(void);

/* False, with a message, unless we would serve the Open MPI that the tool speaks of. */
bool accepts_host(void);
/* Exits unless we would. */
void require_own_host(void);

#endif
