/* Open MPI 4.1. Include host.h, not this. */
#ifndef AVXPLUS_SERIES_4_1_H
#define AVXPLUS_SERIES_4_1_H

#include "ompi/avxplus/common/series_before_6.h"

#define AVXPLUS_HOST_HAS_SHORT_FLOAT 0
#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
/* When coll/han gives up on a communicator, it calls the top layer again. */
#define AVXPLUS_HAN_CALLS_THE_TOP 1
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

/* This and avxplus_own_locality ask the launcher's local records, and do not communicate. They
 * give NULL or a string to free. The launcher has ids for nodes too, but not always for others. */
static inline char *avxplus_node_name(opal_process_name_t process)
{
    int status;
    char *name = NULL;
    OPAL_MODEX_RECV_VALUE_OPTIONAL(status, OPAL_PMIX_HOSTNAME, &process, &name, OPAL_STRING)
    return status == OPAL_SUCCESS ? name : NULL;
}

static inline void avxplus_publish(const char *key)
{
    int status;
    uint32_t yes = 1; /* a process without a launcher cannot store a bool */
    OPAL_MODEX_SEND_VALUE(status, OPAL_PMIX_GLOBAL, (char *) key, &yes, OPAL_UINT32)
}

static inline bool avxplus_has_published(opal_process_name_t process, const char *key)
{
    int status;
    uint32_t yes, *value = &yes;
    OPAL_MODEX_RECV_VALUE(status, key, &process, &value, OPAL_UINT32)
    return status == OPAL_SUCCESS;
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
