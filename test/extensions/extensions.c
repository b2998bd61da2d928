/* What the sweep cannot show about the extensions: refusals, limits, keys and order. */
#include "test/common/watched.h"

#include "test/common/call.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"
#include "ompi/tools/verify/properties.h"
#include "ompi/tools/verify/reference.h"
#include "ompi/tools/verify/trial.h"

static void return_errors(void)
{
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static void expect_refused(MPI_Datatype type, MPI_Op op)
{
    char in[16 * MAX_ELEMENT_BYTES] = {1}, out[sizeof in] = {2}, before[sizeof in] = {2};
    MPI_Request request;
    EXPECT(MPI_Allreduce(in, out, 1, type, op, MPI_COMM_WORLD) == MPI_ERR_OP);
    EXPECT(MPI_Reduce_scatter_block(in, out, 1, type, op, MPI_COMM_WORLD) == MPI_ERR_OP);
    EXPECT(MPI_Iscan(in, out, 1, type, op, MPI_COMM_WORLD, &request) == MPI_ERR_OP);
    EXPECT(MPI_Reduce_local(in, out, 1, type, op) == MPI_ERR_OP);
    EXPECT(memcmp(out, before, sizeof out) == 0);
}

static void refusals(void)
{
    int count;
    const mpi_type_t *types = mpi_types(&count);
    return_errors();
    for (int i = 0; i < (OP_COUNT - OP_AVG) * count; i++) {
        if (!is_standard_pair(OP_AVG + i / count, &types[i % count])) {
            expect_refused(types[i % count].handle, mpi_op(OP_AVG + i / count));
        }
    }
    MPI_Datatype derived;
    MPI_Type_contiguous(2, MPI_UINT8_T, &derived);
    MPI_Type_commit(&derived);
    expect_refused(derived, MPIX_AVG);
    expect_refused(MPI_PACKED, MPIX_AVG);
    expect_refused(MPIX_FLOAT16, MPI_SUM);
    MPI_Type_free(&derived);
}

static void fatal_refusal(void)
{
    MPI_Allreduce(MPI_IN_PLACE, &(bool){true}, 1, MPI_C_BOOL, MPIX_AVG, MPI_COMM_WORLD);
}

static void identities(void)
{
    int count;
    const mpi_type_t *types = mpi_types(&count);
    return_errors();
    for (int i = 0; i < OP_COUNT * count; i++) {
        int op = i / count;
        const mpi_type_t *type = &types[i % count];
        char filled[4 * MAX_ELEMENT_BYTES], wanted[sizeof filled];
        memset(filled, 0x5a, sizeof filled);
        memset(wanted, 0x5a, sizeof wanted);
        bool has_one = op > OP_AVG ? is_standard_pair(op, type) : probe_host_accepts(op, type);
        for (size_t k = 0; has_one && k < 3; k++) {
            reference_identity(op, type->format, wanted + k * type->format->extent);
        }
        EXPECT(MPIX_Op_identity(filled, 3, type->handle, mpi_op(op))
               == (has_one ? MPI_SUCCESS : MPI_ERR_OP));
        EXPECT(first_difference(type->format, filled, wanted, 4) < 0);
    }
    EXPECT(MPIX_Op_identity(NULL, 1, MPI_INT, MPI_SUM) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Op_identity(&count, -1, MPI_INT, MPI_SUM) == MPI_ERR_COUNT);
    EXPECT(MPIX_Op_identity(&count, 1, MPI_INT, MPI_OP_NULL) == MPI_ERR_OP);
}

static void keys(void)
{
    float in = 1, out = 7;
    return_errors();
    MPI_Comm comm = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "false");
    EXPECT(!shows_key(comm, DETERMINISTIC_KEY));
    static const char *const values[] = {"true", "false", "true", "ture", "true"};
    for (int i = 0; i < COUNT_OF(values); i++) {
        bool on = strcmp(values[i], "true") == 0, misspelt = !on && strcmp(values[i], "false") != 0;
        set_key(comm, DETERMINISTIC_KEY, values[i]);
        EXPECT(shows_key(comm, DETERMINISTIC_KEY) == on);
        EXPECT(MPI_Scan(&in, &out, 1, MPI_FLOAT, MPI_SUM, comm)
               == (misspelt ? MPI_ERR_INFO_VALUE : MPI_SUCCESS));
        EXPECT(TOOK(ORDERED) == on);
    }
    set_key(comm, IDENTITY_KEY, "true");
    EXPECT(MPI_Exscan(&in, &out, 1, MPI_FLOAT, MPIX_AVG, comm) == MPI_ERR_OP);
    MPI_Comm_free(&comm);
}

/* Widened whole, these 32 MiB would take 256. Shared memory that is touched counts here too. */
static void bounded_scratch(void)
{
    enum { BYTES = 32 << 20, ALLOWED_KIB = 8 << 10 };
    const struct {
        MPI_Datatype type;
        int bytes;
    } types[] = {{MPI_INT8_T, 1}, {MPIX_BFLOAT16, 2}, {MPI_FLOAT, 4}};
    int8_t *data = memset(checked_realloc(NULL, BYTES), 100, BYTES);
    long before = peak_kib();
    for (int function = 0; function < FUNCTION_COUNT; function++) {
        int which = (function + function / KIND_COUNT) % COUNT_OF(types);
        call_t call = {.kind = kind_of(function),
                       .form = form_of(function),
                       .comm = MPI_COMM_WORLD,
                       .count = BYTES / types[which].bytes,
                       .type = types[which].type,
                       .op = MPIX_AVG,
                       .in = kind_of(function) == REDUCE && rank ? (void *) data : MPI_IN_PLACE,
                       .out = kind_of(function) == REDUCE && rank ? NULL : data};
        call.count /= is_scatter(call.kind) ? size : 1;
        EXPECT(call_run(&call) == MPI_SUCCESS);
        describe("%s took %ld KiB", function_name(call.kind, call.form), peak_kib() - before);
        EXPECT(data[0] == 100 && data[BYTES / size - 1] == 100);
        EXPECT(peak_kib() - before < ALLOWED_KIB);
    }
    EXPECT(TOOK(MPIX));
    free(data);
}

/* Several requests at once, finished in reverse, on a communicator that is already freed. */
static void overlapping_requests(void)
{
    enum { REQUESTS = 20 };
    MPI_Comm comm = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "true");
    MPI_Request requests[REQUESTS];
    double values[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        values[i] = i + rank;
        MPI_Iallreduce(MPI_IN_PLACE, &values[i], 1, MPI_DOUBLE, MPIX_AVG, comm, &requests[i]);
    }
    MPI_Comm_free(&comm);
    for (int i = REQUESTS - 1; i >= 0; i--) {
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
        EXPECT(values[i] == i + (size - 1) / 2.0);
    }
}

enum { TEXT_BYTES = 64 };

static void bracket(void *in, void *inout, int *count, MPI_Datatype *type)
{
    for (size_t at = 0; at < (size_t) *count * TEXT_BYTES; at += TEXT_BYTES) {
        char joined[3 * TEXT_BYTES] = "";
        snprintf(joined, sizeof joined, "(%.63s %.63s)", (char *) in + at, (char *) inout + at);
        memcpy((char *) inout + at, joined, TEXT_BYTES);
    }
}

/* A user's op on a derived type spells the tree out. For six ranks. */
static void spelt_order(void)
{
    static const char *const prefixes[] = {
        "0", "(0 1)", "((0 1) 2)", "((0 1) (2 3))", "(((0 1) (2 3)) 4)", "(((0 1) (2 3)) (4 5))"};
    MPI_Comm comm = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "true");
    MPI_Datatype text;
    MPI_Op op;
    MPI_Request request;
    char in[6][TEXT_BYTES] = {""}, out[TEXT_BYTES];
    EXPECT(size == 6);
    MPI_Type_contiguous(TEXT_BYTES, MPI_CHAR, &text);
    MPI_Type_commit(&text);
    MPI_Op_create(bracket, 1, &op);
    for (int i = 0; i < size; i++) {
        in[i][0] = (char) ('0' + rank);
    }
#define EXPECT_TEXT(call, wanted) \
    EXPECT(memset(out, 0, sizeof out) && (call) == MPI_SUCCESS && strcmp(out, wanted) == 0)
    EXPECT_TEXT(MPI_Allreduce(in, out, 1, text, op, comm), prefixes[5]);
    EXPECT_TEXT(MPI_Reduce(in, out, 1, text, op, 2, comm), rank == 2 ? prefixes[5] : "");
    EXPECT_TEXT(MPI_Reduce_scatter_block(in, out, 1, text, op, comm), prefixes[5]);
    EXPECT_TEXT(MPI_Reduce_scatter(in, out, (int[]){1, 1, 1, 1, 1, 1}, text, op, comm),
                prefixes[5]);
    EXPECT_TEXT(MPI_Scan(in, out, 1, text, op, comm), prefixes[rank]);
    MPI_Iallreduce(in, out, 1, text, op, comm, &request);
    MPI_Op_free(&op);
    MPI_Type_free(&text);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(strcmp(out, prefixes[5]) == 0);
    MPI_Comm_free(&comm);
}

/* Stock gives 0 from Allreduce and 2 from Reduce. For four ranks. */
static void one_answer(void)
{
    double in = (double[]){1e16, 1, -1e16, 1}[rank % 4], everywhere = -1, at_root = -1;
    MPI_Comm comm = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "true");
    MPI_Allreduce(&in, &everywhere, 1, MPI_DOUBLE, MPI_SUM, comm);
    for (int root = 0; root < size; root++) {
        MPI_Reduce(&in, &at_root, 1, MPI_DOUBLE, MPI_SUM, root, comm);
    }
    EXPECT(everywhere == 0 && at_root == 0);
    MPI_Comm_free(&comm);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"refusals", refusals},
                                           {"fatal-refusal", fatal_refusal},
                                           {"identities", identities},
                                           {"keys", keys},
                                           {"bounded-scratch", bounded_scratch},
                                           {"overlapping-requests", overlapping_requests},
                                           {"spelt-order", spelt_order},
                                           {"one-answer", one_answer}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
