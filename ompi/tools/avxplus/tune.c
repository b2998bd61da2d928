/* avxplus tune: times us against the host's collectives on this allocation. */
#include "tune.h"

#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "opal/mca/base/mca_base_var.h"
#include "settings.h"

static const char help[] =
    "Usage: mpirun [OPTION]... avxplus tune [OPTION]...\n"
    "Times every reduction against the host's collectives, on ranks placed as in your jobs.\n"
    "Prints the gains, and writes an MCA parameter file that sets the threshold for short\n"
    "vectors and the network's latency, and hands to the host what it does clearly faster,\n"
    "in each of three passes.\n\n"
    "  --output FILE       the default is avxplus-tuned.conf\n"
    "  --call LIST         such as allreduce,ireduce,scan_init; the default is all\n"
    "  --size LIST         ascending bytes; the default is 8,64,512,4K,32K,256K,2M,16M\n"
    "  --least-gain RATIO  what gains less goes to the host; the default is 0.9\n"
    "  --seconds NUMBER    what does not fit in this time is left out; the default is 90\n";

enum {
    MOST_SHORT_BYTES = 256 << 10,
    LEAST_SHORT_BYTES = 64,
    SHORT_SIZES = 13, /* each power of two between those */
    MOST_ROUNDS = 9,
    LEAST_ROUNDS = 3,
    CALLS_TO_TIME = 8 /* of one that is too long for more */
};
static const double batch_seconds = 1e-3, clear_gain = 1.1, longest_pause = 8;

typedef struct {
    tuning_t found;
    const char *calls;
    int rank, steps_done, steps;
    double deadline;
    size_t *short_bytes, *latency; /* the engine reads them whenever a communicator is made */
    char *in, *out;
} tuner_t;

/* By name, because the tool links only to libmpi. */
static void *storage_of(const char *parameter)
{
    int (*find)(const char *, const char *, const char *, const char *) =
        dlsym(RTLD_DEFAULT, "mca_base_var_find");
    int (*get)(int, const void *, mca_base_var_source_t *, const char **) =
        dlsym(RTLD_DEFAULT, "mca_base_var_get_value");
    void *storage = NULL;
    int index = find && get ? find("ompi", "coll", "fused", parameter) : -1;
    return index >= 0 && get(index, &storage, NULL, NULL) == 0 ? storage : NULL;
}

/* An earlier tuning may be loaded. Returns false if coll/fused is not running. */
static bool reset_parameters(tuner_t *t)
{
    char **host_calls = storage_of("host_calls");
    int *tuned_ranks = storage_of("tuned_ranks");
    t->short_bytes = storage_of("short_bytes");
    t->latency = storage_of("latency");
    if (!probe_has_coll("fused") || !host_calls || !tuned_ranks || !t->short_bytes || !t->latency) {
        return false;
    }
    if (*host_calls) {
        **host_calls = '\0';
    }
    *tuned_ranks = 0;
    *t->short_bytes = 0;
    return true;
}

static MPI_Comm comm_with_threshold(const tuner_t *t, size_t short_bytes)
{
    MPI_Comm comm;
    *t->short_bytes = short_bytes;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    return comm;
}

/* By rank 0's clock, so that all ranks decide alike. */
static double seconds_left(const tuner_t *t)
{
    double left = t->deadline - timing_now();
    MPI_Bcast(&left, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return left;
}

static contender_t enter(const tuner_t *t, const timed_call_t *timed, size_t bytes, MPI_Comm comm)
{
    const mpi_type_t *type = mpi_type_named("MPI_DOUBLE");
    contender_t c = {.workload = {.op = OP_AVX_SUM,
                                  .type = type,
                                  .op_handle = MPI_SUM,
                                  .count = count_for((size_spec_t){bytes, false}, type->format),
                                  .comm = comm,
                                  .in = t->in,
                                  .out = t->out}};
    begin_timed_call(timed, &c.workload);
    timing_fill(&c.workload);
    return c;
}

/* As many rounds as an even share of the time that is left allows. */
static void race_in_share(const tuner_t *t, contender_t *c, int count)
{
    double share = seconds_left(t) / (t->steps - t->steps_done + 1), round = 0;
    race(c, count, batch_seconds, LEAST_ROUNDS);
    for (int i = 0; i < count; i++) {
        round += c[i].seconds * (double) c[i].calls;
    }
    race(c, count, batch_seconds,
         (int) fmax(0, fmin(MOST_ROUNDS, share / round / 2) - LEAST_ROUNDS));
}

/* mpirun stands between a rank and the user's terminal, so this is a line of dots on any output. */
static void advance(tuner_t *t)
{
    enum { DOTS = 50 };
    int before = DOTS * t->steps_done++ / t->steps;
    for (int dot = before; t->rank == 0 && dot < DOTS * t->steps_done / t->steps; dot++) {
        if ((dot + 1) % (DOTS / 5)) {
            fputc('.', stderr);
        } else {
            fprintf(stderr, "%d%%%s", 100 * (dot + 1) / DOTS, dot + 1 == DOTS ? "\n" : "");
        }
    }
}

/* Of the second contender over the first, batch against neighbouring batch. */
static double gain_quantile(const contender_t *first, const contender_t *second, double fraction)
{
    double gains[MOST_BATCHES];
    for (int i = 0; i < first->batch_count; i++) {
        gains[i] = first->batches[i] / second->batches[i];
    }
    return timing_quantile(gains, first->batch_count, fraction);
}

/* 1 if three batches in four gain clearly, -1 if they lose clearly, and otherwise 0. */
static int clear_outcome(const contender_t *first, const contender_t *second)
{
    return (gain_quantile(first, second, 0.25) > clear_gain)
           - (gain_quantile(first, second, 0.75) < 1 / clear_gain);
}

/* Counts, for each threshold, the sizes at which it clearly beats the built-in one, less those at
 * which it clearly loses. False if the time ran out. */
static bool score_thresholds(tuner_t *t, int scores[SHORT_SIZES])
{
    enum { BUILT_IN, WHOLE, SLICED, WAYS };
    const timed_call_t *timed = &timed_allreduce;
    MPI_Comm comms[WAYS];
    comms[BUILT_IN] = comm_with_threshold(t, 0);
    comms[WHOLE] = comm_with_threshold(t, MOST_SHORT_BYTES);
    comms[SLICED] = comm_with_threshold(t, 1);
    int size = 0;
    for (; size < SHORT_SIZES && seconds_left(t) > 0; size++) {
        contender_t c[WAYS];
        for (int way = 0; way < WAYS; way++) {
            c[way] = enter(t, timed, (size_t) LEAST_SHORT_BYTES << size, comms[way]);
        }
        race_in_share(t, c, WAYS);
        for (int threshold = 0; threshold < SHORT_SIZES; threshold++) {
            scores[threshold] +=
                clear_outcome(&c[BUILT_IN], &c[size <= threshold ? WHOLE : SLICED]);
        }
        for (int way = 0; way < WAYS; way++) {
            end_timed_call(timed, &c[way].workload);
        }
    }
    for (int way = 0; way < WAYS; way++) {
        MPI_Comm_free(&comms[way]);
    }
    return size == SHORT_SIZES;
}

/* Takes the threshold whose worst pass is best, if that is a net gain at two sizes or more. */
static void tune_threshold(tuner_t *t)
{
    int worst[SHORT_SIZES] = {0}, best = 0;
    bool gains = true;
    for (int pass = 0; pass < PASSES; pass++, advance(t)) {
        int scores[SHORT_SIZES] = {0};
        gains = gains && score_thresholds(t, scores);
        for (int i = 0; gains && i < SHORT_SIZES; i++) {
            worst[i] = pass == 0 || scores[i] < worst[i] ? scores[i] : worst[i];
            best = i == 0 || worst[i] > worst[best] ? i : best;
        }
        gains = gains && worst[best] >= 2;
    }
    t->found.short_bytes = gains ? (size_t) LEAST_SHORT_BYTES << best : 0;
}

/* The host's side keeps our kernels, as a call that is handed over does. A loss is clear if three
 * batches in four show it. Returns the seconds that one call takes on both sides together. */
static double time_call(tuner_t *t, int call, int size, MPI_Comm host, MPI_Comm ours)
{
    const timed_call_t *timed = TIMED_REDUCTION(kind_of_call(call), form_of_call(call));
    size_t bytes = t->found.sizes[size].number;
    contender_t c[2];
    c[0] = enter(t, timed, bytes, host);
    c[0].host_alone = true;
    c[1] = enter(t, timed, bytes, ours);
    race_in_share(t, c, 2);
    t->found.gains[call][size] = gain_quantile(&c[0], &c[1], 0.5);
    t->found.losses[call][size] += gain_quantile(&c[0], &c[1], 0.75) < t->found.least_gain;
    end_timed_call(timed, &c[0].workload);
    end_timed_call(timed, &c[1].workload);
    return c[0].seconds + c[1].seconds;
}

/* Short sizes come first, and foretell whether a longer one fits in the time that is left. A later
 * pass has new communicators, and times only what has lost in every pass so far. */
static void time_calls_by_size(tuner_t *t, int pass)
{
    MPI_Comm host = comm_of_host(), ours = comm_with_threshold(t, t->found.short_bytes);
    double seconds_per_byte[FUNCTION_COUNT] = {0};
    for (int size = 0; size < t->found.size_count; size++) {
        double bytes = (double) t->found.sizes[size].number;
        for (int call = 0; call < FUNCTION_COUNT; call++) {
            if (!filter_accepts(t->calls, call_name(call).text)) {
                continue;
            }
            if (t->found.losses[call][size] == pass
                && (PASSES - pass) * CALLS_TO_TIME * seconds_per_byte[call] * bytes
                       < seconds_left(t)) {
                seconds_per_byte[call] =
                    time_call(t, call, size, host, ours) / fmax(bytes, 1 << 16);
            }
            if (pass == 0) {
                advance(t);
            }
        }
    }
    MPI_Comm_free(&host);
    MPI_Comm_free(&ours);
}

static void print_gains(const tuner_t *t)
{
    const tuning_t *found = &t->found;
    printf("Gain over the host's collectives for a double SUM, on %d ranks and %d node%s\n%-26s",
           found->ranks, found->nodes, found->nodes > 1 ? "s" : "", "bytes");
    for (int size = 0; size < found->size_count; size++) {
        printf(" %7s ", size_name(found->sizes[size]).text);
    }
    for (int call = 0; call < FUNCTION_COUNT; call++) {
        if (!filter_accepts(t->calls, call_name(call).text)) {
            continue;
        }
        printf("\n%-26s", call_name(call).text);
        for (int size = 0; size < found->size_count; size++) {
            if (found->gains[call][size] > 0) {
                printf(" %6.2fx%c", found->gains[call][size],
                       goes_to_host(found, call, size) ? '*' : ' ');
            } else {
                printf(" %7s ", "-");
            }
        }
    }
    puts("\n* lost clearly in every pass, and goes to the host; - did not fit in the time\n");
    if (found->latency) {
        printf("A message between two nodes takes as long as %zu bytes do to pass.\n\n",
               found->latency);
    }
}

static int count_nodes(void)
{
    MPI_Comm node;
    int rank, leaders;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &rank);
    MPI_Comm_free(&node);
    MPI_Allreduce(&(int){rank == 0}, &leaders, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return leaders;
}

static bool is_call(const char *word)
{
    bool found = false;
    for (int call = 0; call < FUNCTION_COUNT; call++) {
        found = found || filter_accepts(word, call_name(call).text);
    }
    return found;
}

static double positive_number(const char *option, const char *text)
{
    char *end;
    double number = strtod(text, &end);
    if (*end || !(number > 0) || !isfinite(number)) {
        usage_error("tune", "%s needs a positive number, not \"%s\"", option, text);
    }
    return number;
}

static void read_sizes(tuning_t *tuning, const char *text)
{
    tuning->size_count = parse_sizes(text, tuning->sizes);
    bool valid = tuning->size_count > 0;
    for (int i = 0; i < tuning->size_count; i++) {
        valid = valid && !tuning->sizes[i].in_elements
                && (i == 0 || tuning->sizes[i].number > tuning->sizes[i - 1].number);
    }
    if (!valid) {
        usage_error("tune",
                    "--size needs ascending bytes such as 8,4K,2M, each under 2G, not \"%s\"",
                    text);
    }
}

/* Says what stands in the way, before any time is spent. */
static bool can_start(tuner_t *t, const char *path)
{
    const char *rival = rival_in_this_job();
    int ready = reset_parameters(t) && !rival;
    MPI_Comm untuned;
    MPI_Comm_dup(MPI_COMM_WORLD, &untuned);
    avxplus_reason_t reason = why_the_host_gets_all(untuned);
    MPI_Comm_free(&untuned);
    ready = ready && reason == AVXPLUS_OURS;
    MPI_Allreduce(MPI_IN_PLACE, &ready, 1, MPI_INT, MPI_LAND, MPI_COMM_WORLD);
    if (t->rank == 0 && rival) {
        fprintf(stderr, "avxplus tune: coll/%s outranks avxplus: %s\n", rival,
                advice_on_rival(rival));
    } else if (t->rank == 0 && reason != AVXPLUS_OURS) {
        fprintf(stderr, "avxplus tune: the host gets every call: %s\n", explained(reason));
    } else if (t->rank == 0 && !ready) {
        fputs("avxplus tune: coll/fused does not serve every rank; see \"avxplus check\"\n",
              stderr);
    }
    ready = ready && (t->rank != 0 || can_write_tuning(path));
    MPI_Bcast(&ready, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return ready;
}

static bool has_losses(const tuning_t *found, int passes)
{
    bool any = false;
    for (int call = 0; call < FUNCTION_COUNT; call++) {
        for (int size = 0; size < found->size_count; size++) {
            any = any || found->losses[call][size] == passes;
        }
    }
    return any;
}

/* A later pass is short, and what disturbs a machine can last for seconds. So it starts only after
 * as long as the first took. */
static void time_passes(tuner_t *t)
{
    double first = timing_now();
    time_calls_by_size(t, 0);
    first = timing_now() - first;
    advance(t);
    for (int pass = 1; pass < PASSES; pass++, advance(t)) {
        if (has_losses(&t->found, pass)) {
            double pause = fmin(fmin(first, longest_pause), seconds_left(t) / (2 * PASSES));
            usleep((useconds_t) (1e6 * fmax(0, pause)));
            time_calls_by_size(t, pass);
        }
    }
}

static void measure(tuner_t *t)
{
    const size_spec_t longest[] = {t->found.sizes[t->found.size_count - 1],
                                   {MOST_SHORT_BYTES, false}};
    t->in = buffer_for_sizes(longest, COUNT_OF(longest));
    t->out = buffer_for_sizes(longest, COUNT_OF(longest));
    t->found.nodes = count_nodes();
    if (t->found.nodes > 1) {
        t->found.latency = measure_latency();
        *t->latency = t->found.latency;
    }
    t->steps = 2 * PASSES;
    for (int call = 0; call < FUNCTION_COUNT; call++) {
        t->steps += filter_accepts(t->calls, call_name(call).text) ? t->found.size_count : 0;
    }
    tune_threshold(t);
    time_passes(t);
    free(t->in);
    free(t->out);
}

int tune_main(int argc, char **argv)
{
    static tuner_t t;
    const char *path = "avxplus-tuned.conf", *sizes = "8,64,512,4K,32K,256K,2M,16M",
               *least_gain = "0.9", *seconds = "90";
    parse_options(argc, argv,
                  (option_t[]){{"output", &path, NULL},
                               {"call", &t.calls, NULL},
                               {"size", &sizes, NULL},
                               {"least-gain", &least_gain, NULL},
                               {"seconds", &seconds, NULL},
                               {0}},
                  help);
    if (!*path || strchr(path, ',')) {
        usage_error("tune", "--output needs the name of a file, without the comma at which Open "
                            "MPI would split it");
    }
    require_known("tune", t.calls, is_call, "a reduction such as allreduce, ireduce or scan_init");
    read_sizes(&t.found, sizes);
    t.found.least_gain = positive_number("--least-gain", least_gain);
    t.deadline = timing_now() + positive_number("--seconds", seconds);
    require_own_host();
    load_components();
    host_facts();

    start_mpi(MPI_THREAD_SINGLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &t.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &t.found.ranks);
    if (t.found.ranks == 1) {
        usage_error("tune", "run it under mpirun, on 2 ranks or more");
    }
    bool done = can_start(&t, path);
    if (done) {
        measure(&t);
    }
    if (done && t.rank == 0) {
        print_gains(&t);
        done = write_tuning(&t.found, path);
        if (done) {
            advise_on_tuning(path);
        }
    }
    fflush(stdout);
    MPI_Finalize();
    return !done;
}
