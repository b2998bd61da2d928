/* What Open MPI 5.0 and 6.0 have in common. series_4_1.h says what each name means. */
#ifndef AVXPLUS_SERIES_SINCE_5_H
#define AVXPLUS_SERIES_SINCE_5_H

#define AVXPLUS_HAN_CALLS_THE_TOP 0
#define AVXPLUS_OWN_TAGS_OVERTAKE 0
#define AVXPLUS_SM_MISSES_LATE_RANKS 1
#define AVXPLUS_HOST_REACHES_DEVICES 1
typedef const char *avxplus_info_string_t;

#include "opal/mca/accelerator/accelerator.h"
#pragma weak opal_accelerator

/* An error counts as a device: the CPU must not find out by touching. */
static inline bool avxplus_is_on_device(const void *buffer)
{
    int device;
    uint64_t flags;
    return buffer && opal_accelerator.check_addr(buffer, &device, &flags) != 0;
}

#ifdef AVXPLUS_COLL

#include "mpi.h"
#include "opal/mca/pmix/pmix-internal.h"
#include "opal/util/info.h"
#include "opal/util/proc.h"

extern bool ompi_ftmpi_enabled __attribute__((weak));

static inline bool avxplus_fault_tolerance_is_on(void)
{
    return &ompi_ftmpi_enabled && ompi_ftmpi_enabled;
}

static inline void avxplus_remove_at_job_end(const char *path)
{
    opal_pmix_register_cleanup((char *) path, false, false, false);
}

static inline bool avxplus_info_get(opal_info_t *info, const char *key, char *value, int size)
{
    int found = 0;
    opal_cstring_t *text = NULL;
    if (info) {
        opal_info_get(info, key, &text, &found);
    }
    if (found) {
        snprintf(value, (size_t) size, "%s", text->string);
        OBJ_RELEASE(text);
    }
    return found;
}

#define AVXPLUS_FAILED_REQUEST_TYPE OMPI_REQUEST_COLL

struct ompi_request_t;
extern bool ompi_request_is_failed_fn(struct ompi_request_t *request) __attribute__((weak));
#define avxplus_has_failed(request) \
    (avxplus_fault_tolerance_is_on() && ompi_request_is_failed_fn(request))
enum { AVXPLUS_ERR_PROC_FAILED = MPI_ERR_PROC_FAILED, AVXPLUS_ERR_REVOKED = MPI_ERR_REVOKED };

static inline void avxplus_publish(const char *key, const char *text)
{
    int status;
    OPAL_MODEX_SEND_VALUE(status, PMIX_GLOBAL, key, text, PMIX_STRING);
    (void) status;
}

static inline avxplus_lookup_t avxplus_look_up(opal_process_name_t process, const char *key,
                                               bool fetches, char *text, size_t room)
{
    pmix_proc_t name;
    pmix_info_t option;
    pmix_value_t *found = NULL;
    OPAL_PMIX_CONVERT_NAME(&name, &process);
    PMIX_INFO_LOAD(&option, fetches ? PMIX_GET_REFRESH_CACHE : PMIX_IMMEDIATE, NULL, PMIX_BOOL);
    int status = PMIx_Get(&name, key, &option, 1, &found);
    PMIX_INFO_DESTRUCT(&option);
    if (status != PMIX_SUCCESS || !found) {
        return status == PMIX_ERR_NOT_FOUND ? AVXPLUS_NOT_FOUND : AVXPLUS_UNANSWERED;
    }
    snprintf(text, room, "%s", found->type == PMIX_STRING ? found->data.string : "");
    PMIX_VALUE_RELEASE(found);
    return AVXPLUS_FOUND;
}

static inline char *avxplus_own_locality(void)
{
    return opal_process_info.locality ? strdup(opal_process_info.locality) : NULL;
}

#endif
#endif
