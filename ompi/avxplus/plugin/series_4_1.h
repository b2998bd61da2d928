/* Open MPI 4.1. Include host.h, not this. */
#ifndef AVXPLUS_SERIES_4_1_H
#define AVXPLUS_SERIES_4_1_H

#include "ompi/avxplus/plugin/series_before_6.h"

#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
/* When coll/han gives up on a communicator, it calls the top layer again. */
#define AVXPLUS_HAN_CALLS_THE_TOP 1
/* Whether mpi_assert_allow_overtaking also frees the order of the host's own tags. */
#define AVXPLUS_OWN_TAGS_OVERTAKE 1
/* Whether, under an asynchronous modex, ob1 loses touch with a late rank of its own node. */
#define AVXPLUS_SM_MISSES_LATE_RANKS 0
/* Whether the datatype engine can copy to and from a GPU. */
#define AVXPLUS_HOST_REACHES_DEVICES OPAL_CUDA_SUPPORT
typedef char *avxplus_info_string_t;

/* Only a CUDA-aware host has this. */
extern bool opal_cuda_check_bufs(char *dest, char *src) __attribute__((weak));

static inline bool avxplus_is_on_device(const void *buffer)
{
    return opal_cuda_check_bufs && opal_cuda_check_bufs((char *) buffer, NULL);
}

#ifdef AVXPLUS_COLL

#include "opal/mca/pmix/pmix.h"
#include "opal/util/info.h"
#include "opal/util/proc.h"

#pragma weak opal_pmix
#pragma weak opal_value_t_class

static inline bool avxplus_fault_tolerance_is_on(void) { return OPAL_ENABLE_FT; }

static inline void avxplus_remove_at_job_end(const char *path)
{
    if (opal_pmix.register_cleanup) {
        opal_pmix.register_cleanup((char *) path, false, false, false);
    }
}

/* Copies at most size - 1 characters; false if the key is absent. */
static inline bool avxplus_info_get(opal_info_t *info, const char *key, char *value, int size)
{
    int found = 0;
    if (info) {
        opal_info_get(info, key, size - 1, value, &found);
    }
    return found;
}

/* The host raises only a point-to-point request's error on that request's communicator. */
#define AVXPLUS_FAILED_REQUEST_TYPE OMPI_REQUEST_PML

/* Fault tolerance's verdict on a request that has not completed, and the errors that it gives. */
#define avxplus_has_failed(request) false
enum { AVXPLUS_ERR_PROC_FAILED = -1, AVXPLUS_ERR_REVOKED = -2 };

/* Before the ranks swap their addresses. */
static inline void avxplus_publish(const char *key, const char *text)
{
    int status;
    OPAL_MODEX_SEND_VALUE(status, OPAL_PMIX_GLOBAL, (char *) key, (char *) text, OPAL_STRING)
}

/* Copies a process's text, as far as there is room. Unless it fetches, it sees only what has
 * reached this node. Fetching waits for the process's data, but not for that key. */
static inline avxplus_lookup_t avxplus_look_up(opal_process_name_t process, const char *key,
                                               bool fetches, char *text, size_t room)
{
    opal_list_t options;
    opal_value_t option, *found = NULL;
    OBJ_CONSTRUCT(&options, opal_list_t);
    OBJ_CONSTRUCT(&option, opal_value_t);
    /* The host has no name for PMIX_GET_REFRESH_CACHE, but passes it on. */
    option.key = fetches ? "pmix.get.refresh" : OPAL_PMIX_IMMEDIATE;
    option.type = OPAL_BOOL;
    option.data.flag = true;
    opal_list_append(&options, &option.super);
    int status = opal_pmix.get(&process, key, &options, &found);
    opal_list_remove_first(&options);
    OBJ_DESTRUCT(&options);
    if (status != OPAL_SUCCESS || !found) {
        /* PMIx 4.0 answers PMIX_ERR_PROC_ENTRY_NOT_FOUND, which the host passes on as it is. */
        enum { NO_ENTRY = -17 };
        bool is_missing = status == OPAL_ERR_NOT_FOUND || status == NO_ENTRY;
        return is_missing ? AVXPLUS_NOT_FOUND : AVXPLUS_UNANSWERED;
    }
    snprintf(text, room, "%s", found->type == OPAL_STRING ? found->data.string : "");
    OBJ_RELEASE(found);
    return AVXPLUS_FOUND;
}

/* NULL for an unbound process. */
static inline char *avxplus_own_locality(void)
{
    int status;
    char *locality = NULL;
    OPAL_MODEX_RECV_VALUE_OPTIONAL(status, OPAL_PMIX_LOCALITY_STRING, &OPAL_PROC_MY_NAME, &locality,
                                   OPAL_STRING)
    return status == OPAL_SUCCESS ? locality : NULL;
}

#endif
#endif
