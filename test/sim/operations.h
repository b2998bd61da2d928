/* The ops that the ranks reduce with, and what each must give. */
#ifndef SIM_OPERATIONS_H
#define SIM_OPERATIONS_H

#include "world.h"

typedef struct {
    const char *name;
    size_t extent; /* of an element in a user's buffer */
    avxplus_reducer_t (*reducer)(int values);
    /* The reference. Values are the low bytes of a word. */
    uint64_t (*input)(uint64_t random);
    uint64_t (*widen)(uint64_t value);
    uint64_t (*join)(uint64_t left, uint64_t right);
    uint64_t (*finish)(uint64_t total, int values);
    uint64_t in_any_order; /* the bits of a result that do not depend on the order */
} operation_t;

extern const operation_t operations[];
extern const int operation_count;

/* Turns each rank's value into its result in a Scan, by the order in docs/deterministic.md. */
void scan_in_order(const operation_t *operation, uint64_t *values, int ranks);

#endif
