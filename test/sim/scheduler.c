/* Runs the ranks: as coroutines in a seeded order, or as threads. */
#include "world.h"

#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    STACK_BYTES = 128 << 10,
    /* A rank that has looked so often while nothing changed will never get further alone. */
    VAIN_LOOKS = 3,
    SECONDS_FOR_A_WORLD = 240
};

typedef struct {
    ucontext_t context;
    unsigned long changes; /* as it last saw them */
    int vain_looks;
} coroutine_t;

world_t world;
static _Thread_local rank_t *current;
static void (*rank_program)(rank_t *);
static ucontext_t scheduler;
static coroutine_t *coroutines;
static unsigned long changes;

void fail(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    printf("FAILED on rank %d of %d: ", current ? current->number : -1, world.size);
    vprintf(format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    va_end(arguments);
    printf("\n");
    fflush(stdout);
    _exit(1);
}

static void *map(size_t bytes, int sharing)
{
    void *memory = mmap(NULL, bytes + 1, PROT_READ | PROT_WRITE,
                        sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        fail("no room for %zu bytes", bytes);
    }
    return memory;
}

void *zeroed(size_t bytes) { return map(bytes, MAP_PRIVATE); }
void *shared_with_child(size_t bytes) { return map(bytes, MAP_SHARED); }

bool in_child(void (*body)(void *), void *argument)
{
    int status = 1;
    fflush(stdout);
    pid_t child = fork();
    if (child == 0) {
        /* CPU time, since a busy machine may leave a world of low priority waiting for minutes. */
        setrlimit(RLIMIT_CPU, &(struct rlimit){SECONDS_FOR_A_WORLD, SECONDS_FOR_A_WORLD + 1});
        body(argument);
        exit(0);
    }
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status)) {
        printf("FAILED: %s\n", strsignal(WTERMSIG(status)));
    }
    return status == 0;
}

rank_t *current_rank(void) { return current; }

bool by_chance(unsigned one_in) { return !world.threaded && one_in && !draw(&world.seed, one_in); }

void note_change(void)
{
    if (!world.threaded) {
        changes++;
    }
}

static bool can_advance(int rank)
{
    const coroutine_t *coroutine = &coroutines[rank];
    return !world.ranks[rank].ended
           && (world.timed || coroutine->changes != changes || coroutine->vain_looks < VAIN_LOOKS);
}

/* -1 if no rank can advance. */
static int next_to_run(void)
{
    int start = (int) draw(&world.seed, (size_t) world.size), next = -1;
    for (int i = 0; i < world.size && (next < 0 || world.timed); i++) {
        int rank = start + i < world.size ? start + i : start + i - world.size;
        if (can_advance(rank) && (next < 0 || world.ranks[rank].now < world.ranks[next].now)) {
            next = rank;
        }
    }
    return next;
}

/* The scheduler's own if no rank can advance. */
static ucontext_t *next_context(void)
{
    for (int rank; (rank = next_to_run()) >= 0;) {
        current = &world.ranks[rank];
        if (by_chance(current->sluggishness + 1)) {
            return &coroutines[rank].context;
        }
    }
    return &scheduler;
}

/* Straight to the next rank, since each switch costs a system call. */
void let_others_run(void)
{
    ucontext_t *own = &coroutines[current->number].context, *next = next_context();
    if (next != own) {
        swapcontext(own, next);
    }
}

void maybe_preempt(void)
{
    if (by_chance(world.preemption)) {
        let_others_run();
    }
}

void pause_rank(void)
{
    if (world.threaded) {
        sched_yield();
        return;
    }
    coroutine_t *own = &coroutines[current->number];
    own->vain_looks = own->changes == changes ? own->vain_looks + 1 : 0;
    own->changes = changes;
    if (world.pauser) {
        world.pauser();
    }
    let_others_run();
}

static void run_current(void)
{
    rank_program(current);
    current->ended = true;
    note_change();
}

static void make_coroutine(ucontext_t *context)
{
    getcontext(context);
    context->uc_stack = (stack_t){.ss_sp = zeroed(STACK_BYTES), .ss_size = STACK_BYTES};
    context->uc_link = &scheduler;
    makecontext(context, run_current, 0);
}

static void run_coroutines(void)
{
    coroutines = zeroed((size_t) world.size * sizeof *coroutines);
    for (int rank = 0; rank < world.size; rank++) {
        make_coroutine(&coroutines[rank].context);
    }
    for (ucontext_t *next; (next = next_context()) != &scheduler;) {
        swapcontext(&scheduler, next);
    }
    for (current = world.ranks; current < world.ranks + world.size; current++) {
        if (!current->ended) {
            fail("deadlock: no rank can advance");
        }
    }
}

static void *program_thread(void *rank)
{
    current = rank;
    run_current();
    return NULL;
}

static void *progress_thread(void *rank)
{
    for (current = rank; !current->ended; sched_yield()) {
        make_progress(current);
    }
    return NULL;
}

static void run_threads(void)
{
    pthread_t *threads = zeroed(2 * (size_t) world.size * sizeof *threads);
    /* Threads that hang on a lock take no CPU time. */
    alarm(SECONDS_FOR_A_WORLD);
    for (int i = 0; i < 2 * world.size; i++) {
        if (pthread_create(&threads[i], NULL, i % 2 ? progress_thread : program_thread,
                           &world.ranks[i / 2])) {
            fail("no thread");
        }
    }
    for (int i = 0; i < 2 * world.size; i++) {
        pthread_join(threads[i], NULL);
    }
}

void run_world(void (*program)(rank_t *))
{
    rank_program = program;
    (world.threaded ? run_threads : run_coroutines)();
    current = NULL;
}
