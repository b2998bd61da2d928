#include "forms.h"

#include <stdlib.h>

#include "trial.h"

const char *const form_names[FORM_COUNT] = {"blocking", "nonblocking", "persistent"};

static int complete_one(MPI_Request *request, way_t way)
{
    int done = way == BY_WAIT, error = MPI_SUCCESS;
    while (!done && error == MPI_SUCCESS) {
        error = way == BY_TEST ? MPI_Test(request, &done, MPI_STATUS_IGNORE)
                               : MPI_Request_get_status(*request, &done, MPI_STATUS_IGNORE);
    }
    return error || way == BY_TEST ? error : MPI_Wait(request, MPI_STATUS_IGNORE);
}

/* Sets `done` once no request is active. */
static int complete_some(int count, MPI_Request *requests, way_t way, int *indices, int *done)
{
    int found = 0, flag = 1, error;
    switch (way) {
    case BY_WAITALL:
        *done = 1;
        return MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
    case BY_TESTALL:
        return MPI_Testall(count, requests, done, MPI_STATUSES_IGNORE);
    case BY_WAITANY:
        error = MPI_Waitany(count, requests, &found, MPI_STATUS_IGNORE);
        break;
    case BY_TESTANY:
        error = MPI_Testany(count, requests, &found, &flag, MPI_STATUS_IGNORE);
        break;
    case BY_WAITSOME:
        error = MPI_Waitsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
        break;
    default:
        error = MPI_Testsome(count, requests, &found, indices, MPI_STATUSES_IGNORE);
    }
    *done = flag && found == MPI_UNDEFINED;
    return error;
}

int complete_requests(int count, MPI_Request *requests, way_t way)
{
    int error = MPI_SUCCESS;
    if (way == BY_WAIT || way == BY_TEST || way == BY_GET_STATUS) {
        while (count > 0 && error == MPI_SUCCESS) {
            error = complete_one(&requests[--count], way);
        }
        return error;
    }
    int *indices = checked_realloc(NULL, (size_t) count * sizeof *indices);
    for (int done = 0; !done && error == MPI_SUCCESS;) {
        error = complete_some(count, requests, way, indices, &done);
    }
    free(indices);
    return error;
}
