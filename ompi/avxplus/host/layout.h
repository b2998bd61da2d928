/* Where the data of a type with gaps lies, and how it is packed. The host's datatype engine
 * interprets a type anew for each element, which takes several times as long as following a
 * list. */
#ifndef AVXPLUS_LAYOUT_H
#define AVXPLUS_LAYOUT_H

#include "ompi/avxplus/host/module.h"

/* Blocks of one length, at even distances. */
typedef struct {
    ptrdiff_t offset, stride;
    size_t bytes, blocks;
} avxplus_field_t;

/* A longer list would take more memory than the element. */
enum { AVXPLUS_MOST_FIELDS = 2048 };

/* Room for the two arguments of a user's function comes after the fields. */
typedef struct avxplus_layout {
    char *left, *right;
    size_t field_count;
    avxplus_field_t fields[];
} avxplus_layout_t;

/* Some number above AVXPLUS_MOST_FIELDS, if the type has that many. */
size_t avxplus_count_fields(const opal_datatype_t *type);
void avxplus_list_fields(const opal_datatype_t *type, avxplus_field_t *fields);

void avxplus_pack(const avxplus_layout_t *layout, const opal_datatype_t *type, const char *from,
                  size_t count, char *packed);
void avxplus_unpack(const avxplus_layout_t *layout, const opal_datatype_t *type, const char *packed,
                    size_t count, char *to);

#endif
