/* What other processes have published through the launcher. */
#ifndef AVXPLUS_RECORDS_H
#define AVXPLUS_RECORDS_H

#include "ompi/avxplus/host/module.h"

typedef struct {
    char text[256];
} avxplus_record_t;

/* False only on proof: this process has the other's data, and the key is missing from it. Until it
 * has, it waits, as the host would for an address. */
bool avxplus_read_record(opal_process_name_t process, const char *key, avxplus_record_t *record);

#endif
