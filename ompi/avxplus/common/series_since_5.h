/* What Open MPI 5.0 and 6.0 have in common. series_4_1.h says what each name means. */
#ifndef AVXPLUS_SERIES_SINCE_5_H
#define AVXPLUS_SERIES_SINCE_5_H

#define AVXPLUS_HOST_HAS_SHORT_FLOAT 1
#define AVXPLUS_HAN_CALLS_THE_TOP 0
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

static inline char *avxplus_node_name(opal_process_name_t process)
{
    int status;
    char *name = NULL;
    OPAL_MODEX_RECV_VALUE_OPTIONAL(status, PMIX_HOSTNAME, &process, &name, PMIX_STRING);
    return status == PMIX_SUCCESS ? name : NULL;
}

static inline void avxplus_publish(const char *key)
{
    int status;
    bool yes = true;
    OPAL_MODEX_SEND_VALUE(status, PMIX_GLOBAL, key, &yes, PMIX_BOOL);
    (void) status;
}

static inline bool avxplus_has_published(opal_process_name_t process, const char *key)
{
    int status;
    bool yes, *value = &yes;
    OPAL_MODEX_RECV_VALUE(status, key, &process, &value, PMIX_BOOL);
    return status == PMIX_SUCCESS;
}

static inline char *avxplus_own_locality(void)
{
    return opal_process_info.locality ? strdup(opal_process_info.locality) : NULL;
}

#endif
#endif
