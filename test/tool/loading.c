/* Loads the components in unusual ways, then sums. Prints the sums, and who served them. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

#include "ompi/tools/verify/probe.h"

#include "ompi/mca/op/base/functions.h"
#include "ompi/tools/verify/properties.h"

/* Makes this Open MPI one whose Fortran was compiled with -fdefault-integer-8. */
static void widen_integers(void)
{
    MPI_INTEGER->super = MPI_INT64_T->super;
    for (int op = 0; op < OMPI_OP_BASE_FORTRAN_OP_MAX; op++) {
        ompi_op_base_functions[op][OMPI_OP_BASE_TYPE_INTEGER] =
            ompi_op_base_functions[op][OMPI_OP_BASE_TYPE_INT64_T];
        ompi_op_base_3buff_functions[op][OMPI_OP_BASE_TYPE_INTEGER] =
            ompi_op_base_3buff_functions[op][OMPI_OP_BASE_TYPE_INT64_T];
    }
}

static void use_up_descriptors(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, 256});
    while (open("/dev/null", O_RDONLY) >= 0) {
    }
}

static void print_sums(MPI_Datatype type)
{
    int rank;
    int64_t terms[4], sums[4] = {-1, -1, -1, -1};
    follower_t follower;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 4; i++) {
        terms[i] = (i + 1) * (rank + 1);
    }
    probe_watch();
    probe_follow(&follower, MPI_COMM_WORLD);
    MPI_Allreduce(terms, sums, 4, type, MPI_SUM, MPI_COMM_WORLD);
    sighting_t seen = probe_take(&follower);
    probe_unfollow(&follower);
    if (rank == 0) {
        printf("%ld %ld %ld %ld, %s, %s\n", sums[0], sums[1], sums[2], sums[3],
               seen.calls[AVXPLUS_PATH_FUSED]     ? "fused"
               : seen.calls[AVXPLUS_PATH_ORDERED] ? "ordered"
                                                  : "host",
               shows_key(MPI_COMM_WORLD, DETERMINISTIC_KEY) ? "deterministic" : "ordinary");
        fflush(stdout);
    }
}

/* The arguments are the steps, in their order. */
int main(int argc, char **argv)
{
    int level;
    MPI_Datatype type = MPI_INT64_T;
    for (char **step = argv + 1; *step; step++) {
        if (strcmp(*step, "widen") == 0) {
            widen_integers();
            type = MPI_INTEGER;
        } else if (strcmp(*step, "t_init") == 0) {
            MPI_T_init_thread(MPI_THREAD_SINGLE, &level);
        } else if (strcmp(*step, "t_finalize") == 0) {
            MPI_T_finalize();
        } else if (strcmp(*step, "init") == 0) {
            MPI_Init(NULL, NULL);
        } else if (strcmp(*step, "use_up_descriptors") == 0) {
            use_up_descriptors();
        } else if (strcmp(*step, "sum") == 0) {
            print_sums(type);
        } else if (strcmp(*step, "finalize") == 0) {
            MPI_Finalize();
        } else {
            return 2;
        }
    }
    return 0;
}
