/* A user's op in every kind and form of call. The argument is as collectives' --fused. */
#include "test/common/watched.h"

#include "test/common/call.h"
#include "ompi/tools/verify/properties.h"
#include "ompi/tools/verify/route.h"
#include "ompi/tools/verify/trial.h"
#include "ompi/tools/verify/values.h"
#include "test/common/segments.h"

enum { ALIGNMENT = 16, GAP = 0xa5 };

/* An element is `words` words, `stride` apart, of which the first is `skip` words in. */
typedef struct {
    int words, stride, skip;
} layout_t;

typedef struct {
    const char *name;
    layout_t even, odd; /* by rank; the type signatures match */
    int counts[4];
} variety_t;

static const variety_t varieties[] = {
    {"predefined", {1, 1, 0}, {1, 1, 0}, {1, 67, 1024, 20001}},
    {"contiguous", {3, 1, 0}, {3, 1, 0}, {1, 341, 342, 7001}},
    {"gapped", {3, 2, 0}, {3, 2, 0}, {1, 67, 7001}},
    {"offset", {2, 1, 3}, {2, 1, 3}, {2, 9001}},
    {"gapped on odd ranks", {3, 1, 0}, {3, 2, 1}, {1, 67, 7001}},
    {"many gaps", {5001, 2, 0}, {5001, 1, 0}, {1, 3}},
    {"large", {5001, 1, 0}, {5001, 1, 0}, {1, 5}},
    {"huge", {8193, 1, 0}, {8193, 1, 0}, {1, 3}},
};

/* The call at hand, for the op's function. */
static layout_t layout;
static call_t call;
static bool commutes, ours;
static segments_t segments;

static size_t extent_in_words(void) { return (size_t) layout.skip + layout.words * layout.stride; }

static uint64_t *word_at(const void *buffer, size_t element, int word)
{
    return (uint64_t *) buffer + element * extent_in_words() + layout.skip + word * layout.stride;
}

/* A word is the map x -> high * x + low. Composing such maps is associative, and no more. */
static uint64_t combine(uint64_t left, uint64_t right)
{
    uint32_t high = (uint32_t) (left >> 32) * (uint32_t) (right >> 32);
    uint32_t low = (uint32_t) (left >> 32) * (uint32_t) right + (uint32_t) left;
    return commutes ? left + right : (uint64_t) high << 32 | low;
}

static bool is_a_peers(const void *address)
{
    for (int i = 0; i < segments.count; i++) {
        if (!segments.each[i].own && (uintptr_t) address >= segments.each[i].start
            && (uintptr_t) address < segments.each[i].end) {
            return true;
        }
    }
    return false;
}

static void apply(void *in, void *inout, int *count, MPI_Datatype *type)
{
    size_t whole = call_share(&call).inputs;
    EXPECT(*type == call.type && !is_a_peers(inout));
    if (ours) {
        EXPECT((size_t) *count == whole);
        EXPECT((uintptr_t) in % ALIGNMENT == 0 && (uintptr_t) inout % ALIGNMENT == 0);
    }
    for (size_t i = 0; i < (size_t) *count; i++) {
        for (int word = 0; word < layout.words; word++) {
            *word_at(inout, i, word) = combine(*word_at(in, i, word), *word_at(inout, i, word));
        }
    }
}

/* Odd ranks build theirs in another way, even where the layout is the same. */
static MPI_Datatype make_type(void)
{
    MPI_Datatype words, placed, type = MPI_UINT64_T;
    MPI_Aint start = layout.skip * (MPI_Aint) sizeof(uint64_t);
    if (extent_in_words() == 1) {
        return type;
    }
    if (rank % 2 == 0 && extent_in_words() == (size_t) layout.words) {
        MPI_Type_contiguous(layout.words, MPI_UINT64_T, &type);
    } else {
        MPI_Type_vector(layout.words, 1, layout.stride, MPI_UINT64_T, &words);
        MPI_Type_create_hindexed_block(1, 1, &start, words, &placed);
        MPI_Type_create_resized(placed, 0, (MPI_Aint) (extent_in_words() * sizeof(uint64_t)),
                                &type);
        MPI_Type_free(&words);
        MPI_Type_free(&placed);
    }
    MPI_Type_commit(&type);
    return type;
}

/* An odd factor loses nothing of the later ranks. */
static uint64_t input_of(int owner, size_t element, int word)
{
    rng_t rng = {(element * 10007 + (size_t) word) * 1009 + (size_t) owner * 31 + call.kind};
    return next_random(&rng) | 1ULL << 32;
}

/* `count` elements of the reduction over the ranks from `from` up to `to`, with GAP between. */
static void fill(void *buffer, size_t bytes, size_t first, size_t count, int from, int to)
{
    memset(buffer, GAP, bytes);
    for (size_t i = 0; i < count; i++) {
        for (int word = 0; word < layout.words; word++) {
            uint64_t value = input_of(from, first + i, word);
            for (int owner = from + 1; owner < to; owner++) {
                value = combine(value, input_of(owner, first + i, word));
            }
            *word_at(buffer, i, word) = value;
        }
    }
}

static void expect_right(bool in_place)
{
    share_t share = call_share(&call);
    size_t extent = extent_in_words() * sizeof(uint64_t), bytes = (share.inputs + 1) * extent;
    char *in = checked_realloc(NULL, bytes), *out = checked_realloc(NULL, bytes),
         *wanted = checked_realloc(NULL, bytes);
    in_place = in_place && (call.kind != REDUCE || rank == call.root);
    call.in = in_place ? MPI_IN_PLACE : in;
    call.out = out;
    /* A persistent request's first run may take another path than the later ones. */
    for (int run = 0; run < (call.form == PERSISTENT ? 2 : 1); run++) {
        fill(in, bytes, 0, share.inputs, rank, rank + 1);
        fill(out, bytes, 0, in_place ? share.inputs : 0, rank, rank + 1);
        uint64_t digest = digest_of(in, bytes);
        EXPECT((run ? MPI_Start(&call.request) : call_begin(&call)) == MPI_SUCCESS);
        EXPECT(MPI_Wait(&call.request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        fill(wanted, bytes, share.first, share.results, 0, share.ranks);
        size_t defined = in_place || call.kind == EXSCAN ? share.results * extent : bytes;
        EXPECT(memcmp(out, wanted, defined) == 0 && digest_of(in, bytes) == digest);
    }
    EXPECT(call_end(&call) == MPI_SUCCESS);
    free(in);
    free(out);
    free(wanted);
}

static void sweep_variety(const variety_t *variety, const route_t *route, follower_t *follower)
{
    static rng_t together = {1};
    layout = rank % 2 ? variety->odd : variety->even;
    call.type = make_type();
    for (int i = 0; i < FUNCTION_COUNT * COUNT_OF(variety->counts); i++) {
        uint64_t draw = next_random(&together);
        call.kind = kind_of(i);
        call.form = form_of(i);
        call.count = variety->counts[i / FUNCTION_COUNT];
        call.root = (int) ((draw >> 8) % (uint64_t) size);
        /* A scatter's vector grows with the job, and so does the work of checking. */
        if (is_scatter(call.kind)) {
            call.count = (call.count + size - 1) / size;
        }
        if (call.count == 0 || (draw >> 32) % (uint64_t) (1 + size / 6)) {
            continue;
        }
        demand_t demand = {.blocking = call.form == BLOCKING,
                           .user_bytes =
                               call_share(&call).inputs * (size_t) layout.words * sizeof(uint64_t),
                           .early_calls = call.form == PERSISTENT && is_one_way(call.kind)};
        ours = route_expected(route, demand) != AVXPLUS_PATH_HOST;
        /* The host's rings overrun their buffers for a type whose data starts past its origin. */
        commutes = (draw >> 1) % 3 == 0 && (ours || !variety->odd.skip);
        describe("%s of %d %s%s, commutes %d", function_name(call.kind, call.form), call.count,
                 variety->name, draw % 2 ? " in place" : "", commutes);
        MPI_Op_create(apply, commutes, &call.op);
        expect_right(draw % 2);
        MPI_Op_free(&call.op);
        sighting_t seen = probe_take(follower);
        const char *wrong_path = route_verify(route, demand, &seen);
        if (wrong_path) {
            puts(wrong_path);
        }
        EXPECT(!wrong_path);
    }
    if (call.type != MPI_UINT64_T) {
        MPI_Type_free(&call.type);
    }
}

static void sweep(void)
{
    follower_t follower;
    route_t route = route_of(MPI_COMM_WORLD, fused_state_named(argument(0)),
                             shows_key(MPI_COMM_WORLD, DETERMINISTIC_KEY));
    EXPECT(sum_once(MPI_COMM_WORLD, ALLREDUCE, 1, 1));
    find_segments(&segments);
    EXPECT(route.fused != FUSED_SERVES || route.node_ranks == 1 || segments.count > 1);
    call.comm = MPI_COMM_WORLD;
    /* coll/han sets itself up with reductions of its own, which must not pass for the sweep's. */
    MPI_Bcast(&(int){0}, 1, MPI_INT, 0, call.comm);
    MPI_Barrier(call.comm);
    probe_follow(&follower, call.comm);
    for (int i = 0; i < COUNT_OF(varieties); i++) {
        sweep_variety(&varieties[i], &route, &follower);
    }
    probe_unfollow(&follower);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {{"sweep", sweep}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
