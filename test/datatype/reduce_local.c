/* Under mpirun: sweeps every op and type through MPI_Reduce_local and the host's 3-buffer table. */
#include "ompi/tools/verify/probe.h"

#include <stdio.h>

#include "ompi/mca/op/base/functions.h"
#include "ompi/mca/op/avx/op_avx_types.h"
#include "sweep.h"

static void run_through_host(const subject_t *subject, bool two_buffers, const void *a,
                             const void *b, void *out, int count)
{
    const mpi_type_t *type = subject->context;
    if (two_buffers) {
        MPI_Reduce_local(a, out, count, type->handle, mpi_op(subject->op));
    } else {
        const ompi_op_base_op_3buff_fns_t *table = &mpi_op(subject->op)->o_3buff_intrinsic;
        MPI_Datatype handle = type->handle;
        int slot = op_avx_slot_of(handle);
        table->fns[slot](a, b, out, &count, &handle, table->modules[slot]);
    }
}

static bool stock_accepts(int op, const mpi_type_t *type)
{
    int slot = op_avx_slot_of(type->handle);
    return slot >= 0 && ompi_op_base_functions[mpi_op(op)->o_f_to_c_index][slot];
}

static bool check_pair(int op, const mpi_type_t *type, sweep_options_t *options)
{
    if (!stock_accepts(op, type)) {
        char in[MAX_ELEMENT_BYTES] = {0}, inout[MAX_ELEMENT_BYTES] = {0};
        bool refused = MPI_Reduce_local(in, inout, 1, type->handle, mpi_op(op)) == MPI_ERR_OP;
        if (!refused) {
            printf("FAILED: %s on %s is no longer refused\n", op_names[op], type->name);
        }
        return refused;
    }
    const char *flavor = probe_flavor(op, type);
    if (!flavor || strcmp(flavor, options->flavor) != 0) {
        printf("FAILED: %s on %s is served by %s\n", op_names[op], type->name,
               flavor ? flavor : "the host");
        return false;
    }
    subject_t subject = {op, type->format, 0, run_through_host, type, ""};
    snprintf(subject.selector, sizeof subject.selector, "--flavor %s --op %s --type %s", flavor,
             op_names[op], type->name);
    return sweep(&subject, options);
}

int main(int argc, char **argv)
{
    sweep_options_t options = sweep_parse_options(argc, argv);
    char command[512];
    options.flavor = options.flavor ? options.flavor : "unnamed";
    snprintf(command, sizeof command, "mpirun -n 1 --mca op_avx_flavor %s avxplus run %s",
             options.flavor, argv[0]);
    options.command = command;
    MPI_Init(&argc, &argv);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);

    int type_count, failures = 0;
    const mpi_type_t *types = mpi_types(&type_count);
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        for (int i = 0; i < type_count; i++) {
            if (filter_accepts(options.op, op_names[op])
                && filter_accepts(options.type, types[i].name)) {
                failures += !check_pair(op, &types[i], &options);
            }
        }
    }
    printf("MPI_Reduce_local, %s: %d types, %ld cases, %d failures\n", options.flavor, type_count,
           options.cases_run, failures);
    MPI_Finalize();
    return failures || !options.cases_run;
}
