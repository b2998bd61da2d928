/* Everything that differs between Open MPI 4.1 and 5.0, or between a plug-in and a build inside
 * Open MPI's source tree.
 *
 * A build for one version must load into the other far enough to step aside. So a host variable
 * that only one of them has is declared weak. */
#ifndef AVXPLUS_HOST_H
#define AVXPLUS_HOST_H

#ifdef AVXPLUS_PLUGIN
#include "avxplus_config.h"
/* 5.0 links its own "avx" into libmpi, and ignores a plug-in of that name. */
#define AVXPLUS_OP_NAME "avxplus"
#define AVXPLUS_OP_SYMBOL mca_op_avxplus_component
#else
#define AVXPLUS_OP_NAME "avx"
#define AVXPLUS_OP_SYMBOL mca_op_avx_component
#endif

#include "ompi_config.h"

#include <stdbool.h>

#if OMPI_MAJOR_VERSION == 4 && OMPI_MINOR_VERSION == 1

#define AVXPLUS_HOST_HAS_SHORT_FLOAT 0
#define AVXPLUS_HAN_NEEDS_THE_TOP 1
#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_2_0_0
typedef char *avxplus_info_string_t;

/* Only a CUDA-aware host has this. */
extern bool opal_cuda_check_bufs(char *dest, char *src) __attribute__((weak));

static inline bool avxplus_is_on_device(const void *buffer)
{
    return opal_cuda_check_bufs && opal_cuda_check_bufs((char *) buffer, NULL);
}

#elif OMPI_MAJOR_VERSION == 5 && OMPI_MINOR_VERSION == 0

#define AVXPLUS_HOST_HAS_SHORT_FLOAT 1
#define AVXPLUS_HAN_NEEDS_THE_TOP 0
#define AVXPLUS_COLL_VERSION MCA_COLL_BASE_VERSION_2_4_0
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

#else
#error "avxplus supports Open MPI 4.1 and 5.0"
#endif

/* The rest needs headers that an op component can do without. */
#ifdef AVXPLUS_COLL

#include "opal/util/info.h"

#if OMPI_MAJOR_VERSION == 4

#include "opal/mca/pmix/pmix.h"

#pragma weak opal_pmix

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

#else

#include "opal/mca/pmix/pmix-internal.h"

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

#endif
#endif

#endif
