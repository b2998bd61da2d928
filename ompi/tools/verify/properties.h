/* Info keys on communicators, for the tests in this folder. */
#ifndef COLL_PROPERTIES_H
#define COLL_PROPERTIES_H

#include <mpi.h>
#include <stdbool.h>

#define DETERMINISTIC_KEY "mpix_deterministic"
#define IDENTITY_KEY "mpix_initialize_to_identity"

static inline MPI_Info info_with(const char *key, const char *value)
{
    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, key, value);
    return info;
}

static inline MPI_Comm dup_with(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info info = info_with(key, value);
    MPI_Comm_dup_with_info(comm, info, &comm);
    MPI_Info_free(&info);
    return comm;
}

static inline void set_key(MPI_Comm comm, const char *key, const char *value)
{
    MPI_Info info = info_with(key, value);
    MPI_Comm_set_info(comm, info);
    MPI_Info_free(&info);
}

static inline bool shows_key(MPI_Comm comm, const char *key)
{
    MPI_Info info;
    int length = 0, found;
    MPI_Comm_get_info(comm, &info);
#ifdef MPI_SESSION_NULL /* MPI 4, which deprecates the other call */
    MPI_Info_get_string(info, key, &length, (char[1]){0}, &found);
#else
    MPI_Info_get_valuelen(info, key, &length, &found);
#endif
    MPI_Info_free(&info);
    return found;
}

#endif
