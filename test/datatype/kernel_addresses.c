/* Tells where the code is with which one of the host's op components serves each pair, for
 * model_neon.py. A line has the op, the lane kind, the file, and the address within it. */
#include <dlfcn.h>
#include <stdio.h>

#include "ompi/avxplus/plugin/host.h"

#include "ompi/mca/op/base/functions.h"
#include "ompi/op/op.h"
#include "ompi/tools/verify/catalog.h"

static void print_address(int op, const mpi_type_t *type)
{
    const ompi_op_t *handle = mpi_op(op);
    int slot = ompi_op_ddt_map[type->handle->id];
    void *code = (void *) handle->o_func.intrinsic.fns[slot];
    Dl_info place;
    if (code != (void *) ompi_op_base_functions[handle->o_f_to_c_index][slot]
        && dladdr(code, &place)) {
        printf("%s %s %s %#tx\n", op_names[op], type->format->name, place.dli_fname,
               (char *) code - (char *) place.dli_fbase);
    }
}

int main(int argc, char **argv)
{
    int count;
    MPI_Init(&argc, &argv);
    const mpi_type_t *types = mpi_types(&count);
    for (int op = 0; op < OP_AVX_OP_COUNT; op++) {
        for (int i = 0; i < count; i++) {
            if (types[i].group != EXTENSION && is_standard_pair(op, &types[i])) {
                print_address(op, &types[i]);
            }
        }
    }
    MPI_Finalize();
    return 0;
}
