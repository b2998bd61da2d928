/* The host gets the long vectors of users' ops, and sizes its scratch too tightly for some types.
 * Several of its algorithms assume that the data starts at the type's origin, and all that the
 * extent is positive. None leaves room for the last element's padding, which a function writes if
 * it assigns whole structs.
 *
 * So in place of such a type it gets a stand-in with wider bounds, and an op that calls the user's.
 * The messages stay the same, so each rank decides for itself. */
#include "ompi/avxplus/host/stand_in.h"

#include <pthread.h>
#include <sys/param.h>

#include "ompi/attribute/attribute.h"
#include "ompi/avxplus/host/functions.h"

typedef struct {
    /* Not retained: the caller or its request holds both while a call is under way. */
    ompi_datatype_t *type;
    ompi_op_t *op;
    ptrdiff_t depth; /* a vector with a negative extent reaches at most this far below its start */
} original_t;

typedef struct stand_in {
    ompi_datatype_t super;
    original_t original;
    struct stand_in *older; /* for the same type */
} stand_in_t;

static OBJ_CLASS_INSTANCE(stand_in_t, ompi_datatype_t, NULL, NULL);

enum { FIRST_TABLE_SIZE = 16, FIRST_DESCRIPTION_SIZE = 4 };

/* Setting an attribute can call its own destructor. */
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
/* Stand-ins by their original. A type's newest is also there under that type alone. */
static opal_hash_table_t table;
/* Its attribute tells us when the host destroys a type. The table exists while it is valid. */
static int keyval = MPI_KEYVAL_INVALID;

/* From the origin of a user's buffer to the stand-in's. */
static ptrdiff_t shift_of(const original_t *original)
{
    return original->type->super.true_lb - original->depth;
}

static void call_original(void *left, void *right, int *count, ompi_datatype_t **type)
{
    const original_t *original = &((stand_in_t *) *type)->original;
    ptrdiff_t shift = shift_of(original);
    ompi_op_reduce(original->op, (char *) left - shift, (char *) right - shift, *count,
                   original->type);
}

static ompi_op_t ordered_op = AVXPLUS_OP_CALLING(call_original, 0);
static ompi_op_t commuting_op = AVXPLUS_OP_CALLING(call_original, OMPI_OP_FLAGS_COMMUTE);

static stand_in_t *look_up(original_t original)
{
    void *found = NULL;
    opal_hash_table_get_value_ptr(&table, &original, sizeof original, &found);
    return found;
}

static void enter(original_t original, stand_in_t *stand_in)
{
    avxplus_insist(opal_hash_table_set_value_ptr(&table, &original, sizeof original, stand_in));
}

static void erase(original_t original)
{
    opal_hash_table_remove_value_ptr(&table, &original, sizeof original);
}

static int drop_stand_ins(ompi_datatype_t *type, int key, void *value, void *state)
{
    pthread_mutex_lock(&lock);
    stand_in_t *next = look_up((original_t){.type = type});
    erase((original_t){.type = type});
    while (next) {
        stand_in_t *stand_in = next;
        next = stand_in->older;
        erase(stand_in->original);
        OBJ_RELEASE(stand_in);
    }
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

static int copy_nothing(ompi_datatype_t *type, int key, void *state, void *in, void *out,
                        int *copies)
{
    *copies = false;
    return MPI_SUCCESS;
}

static void open_table(void)
{
    /* Open MPI 4.1 declares one more parameter. */
    ompi_attribute_fn_ptr_union_t copy = {.attr_datatype_copy_fn = (void *) copy_nothing};
    ompi_attribute_fn_ptr_union_t drop = {.attr_datatype_delete_fn = drop_stand_ins};
    OBJ_CONSTRUCT(&table, opal_hash_table_t);
    avxplus_insist(opal_hash_table_init(&table, FIRST_TABLE_SIZE));
    avxplus_insist(ompi_attr_create_keyval(TYPE_ATTR, copy, drop, &keyval, NULL, 0, NULL));
}

static ptrdiff_t padding_of(const opal_datatype_t *type)
{
    return MAX(0, MIN(type->ub - type->true_ub, AVXPLUS_WIDEST_MARGIN));
}

static void describe(ompi_datatype_t *stand_in, const original_t *original)
{
    const ompi_datatype_t *type = original->type;
    ptrdiff_t shift = shift_of(original);
    ptrdiff_t extent = avxplus_offset_of(type, 1);
    avxplus_insist(opal_datatype_create_desc(&stand_in->super, FIRST_DESCRIPTION_SIZE));
    avxplus_insist(ompi_datatype_add(stand_in, type, 1, -shift, extent));
    avxplus_insist(opal_datatype_resize(&stand_in->super, type->super.lb - shift, extent));
    avxplus_insist(ompi_datatype_commit(&stand_in));
    /* The host sizes scratch by these bounds, less the extents if those are negative. */
    stand_in->super.true_lb = 0;
    stand_in->super.true_ub += padding_of(&type->super) + original->depth;
    /* With these flags the host would look for the data at the lower bound. */
    if (original->depth) {
        stand_in->super.flags &= ~(OPAL_DATATYPE_FLAG_CONTIGUOUS | OPAL_DATATYPE_FLAG_NO_GAPS);
    }
}

static stand_in_t *make_stand_in(original_t original)
{
    ompi_datatype_t *type = original.type;
    stand_in_t *older = look_up((original_t){.type = type});
    stand_in_t *stand_in = OBJ_NEW(stand_in_t);
    if (!stand_in) {
        avxplus_ports.stop_for_memory();
        abort();
    }
    describe(&stand_in->super, &original);
    stand_in->original = original;
    stand_in->older = older;
    if (!older) {
        avxplus_insist(ompi_attr_set_c(TYPE_ATTR, type, &type->d_keyhash, keyval, NULL, false));
    }
    enter(original, stand_in);
    enter((original_t){.type = type}, stand_in);
    return stand_in;
}

static ompi_datatype_t *stand_in_for(original_t original)
{
    pthread_mutex_lock(&lock);
    if (keyval == MPI_KEYVAL_INVALID) {
        open_table();
    }
    stand_in_t *stand_in = look_up(original);
    if (!stand_in) {
        stand_in = make_stand_in(original);
    }
    pthread_mutex_unlock(&lock);
    return &stand_in->super;
}

/* Rounded up, so that calls of many lengths share a stand-in. */
static ptrdiff_t depth_of(const avxplus_call_t *call)
{
    if (avxplus_offset_of(call->type, 1) >= 0) {
        return 0;
    }
    size_t count = avxplus_total_count(call);
    size_t rounded = 1;
    while (rounded < count) {
        rounded *= 2;
    }
    return -avxplus_offset_of(call->type, rounded);
}

static bool needs_stand_in(const original_t *original)
{
    const opal_datatype_t *type = &original->type->super;
    /* A predefined type outlives this library, and so must not get our attribute. */
    if (ompi_datatype_is_predefined(original->type)) {
        return false;
    }
    return type->true_lb || original->depth || padding_of(type);
}

int avxplus_call_with_stand_in(const mca_coll_base_comm_coll_t *below, const avxplus_call_t *call)
{
    original_t original = {call->type, call->op, depth_of(call)};
    if (!needs_stand_in(&original)) {
        return avxplus_make_call(below, call);
    }
    ptrdiff_t shift = shift_of(&original);
    avxplus_call_t shifted = *call;
    shifted.type = stand_in_for(original);
    if (ompi_op_is_commute(call->op)) {
        shifted.op = &commuting_op;
    } else {
        shifted.op = &ordered_op;
    }
    if (call->sbuf != MPI_IN_PLACE) {
        shifted.sbuf = (const char *) call->sbuf + shift;
    }
    /* The host would take an unused buffer that equals the input for a call in place. */
    if (call->kind == AVXPLUS_REDUCE && !avxplus_has_output(call)) {
        shifted.rbuf = NULL;
    } else {
        shifted.rbuf = (char *) call->rbuf + shift;
    }
    return avxplus_make_call(below, &shifted);
}

/* The host has ended its attributes by now. Types that the program never freed keep their
 * stand-ins. */
void avxplus_close_stand_ins(void)
{
    if (keyval != MPI_KEYVAL_INVALID) {
        OBJ_DESTRUCT(&table);
        keyval = MPI_KEYVAL_INVALID;
    }
}
