#include "constructors.h"

#include "ompi/tools/verify/values.h"

/* The ranks before `split` face the rest. */
static MPI_Comm make_intercommunicator(int rank, int split)
{
    MPI_Comm group, inter;
    MPI_Comm_split(MPI_COMM_WORLD, rank >= split, rank, &group);
    MPI_Intercomm_create(group, 0, MPI_COMM_WORLD, rank >= split ? 0 : split, 0, &inter);
    MPI_Comm_free(&group);
    return inter;
}

MPI_Comm construct(constructor_t constructor, uint64_t seed)
{
    MPI_Comm world = MPI_COMM_WORLD, comm, inter;
    MPI_Request request;
    MPI_Group group;
    int rank, size;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    MPI_Comm_group(world, &group);
    uint64_t own = next_random(&(rng_t){seed + (uint64_t) rank});
    int split = 1 + (int) (seed % (uint64_t) (size - 1)), key = (int) (own >> 40);

    switch (constructor) {
    case BY_IDUP:
        MPI_Comm_idup(world, &comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case BY_CREATE:
        MPI_Comm_create(world, group, &comm);
        break;
    case BY_CREATE_GROUP:
        MPI_Comm_create_group(world, group, 0, &comm);
        break;
    case BY_CART:
        MPI_Cart_create(world, 1, &size, &(int){1}, 0, &comm);
        break;
    case BY_DIST_GRAPH:
        MPI_Dist_graph_create(world, 1, &rank, &(int){1}, &(int){(rank + 1) % size}, &(int){1},
                              MPI_INFO_NULL, 0, &comm);
        break;
    case BY_MERGE:
        inter = make_intercommunicator(rank, split);
        MPI_Intercomm_merge(inter, rank >= split, &comm);
        MPI_Comm_free(&inter);
        break;
    case BY_SPLIT:
        MPI_Comm_split(world, own % 3 == 0, key, &comm);
        break;
    case BY_SPLIT_TYPE:
        MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, key, MPI_INFO_NULL, &comm);
        break;
    case BY_INTERCOMM:
        comm = make_intercommunicator(rank, split);
        break;
    default:
        MPI_Comm_dup(constructor == BY_DUP ? world : MPI_COMM_SELF, &comm);
    }
    MPI_Group_free(&group);
    return comm;
}
