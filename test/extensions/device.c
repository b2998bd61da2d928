/* A make-believe GPU, whose memory the CPU cannot touch: inaccessible pages, with their contents
 * kept elsewhere. */
#include "test/common/watched.h"

#include <dlfcn.h>
#include <sys/mman.h>

#include "test/common/call.h"
#include "ompi/mpiext/reduce/mpix_reduce.h"
#include "ompi/tools/verify/properties.h"

enum { COUNT = 1 << 17 };

static float *device, contents[COUNT];

static bool is_device(const void *address)
{
    return device && (uintptr_t) address - (uintptr_t) device < sizeof contents;
}

#if OMPI_MAJOR_VERSION == 4

/* What a CUDA-aware 4.1 exports. This host's datatype engine knows no devices, so it cannot stage.
 */
enum { HOST_CAN_STAGE = false };
__attribute__((visibility("default"))) bool opal_cuda_check_bufs(char *dest, char *src)
{
    return is_device(dest) || is_device(src);
}
static void plug_into_host(void) {}

#else

enum { HOST_CAN_STAGE = true };

static int check_address(const void *address, int *id, uint64_t *flags)
{
    *id = 0;
    *flags = 0;
    return is_device(address);
}

static void *reachable(const void *address)
{
    return is_device(address) ? (char *) contents + ((const char *) address - (char *) device)
                              : (void *) address;
}

static int copy(int to_id, int from_id, void *to, const void *from, size_t bytes,
                opal_accelerator_transfer_type_t kind)
{
    memmove(reachable(to), reachable(from), bytes);
    return 0;
}

static void plug_into_host(void)
{
    opal_accelerator_base_module_t *accelerator = dlsym(RTLD_DEFAULT, "opal_accelerator");
    accelerator->check_addr = check_address;
    accelerator->mem_copy = copy;
    accelerator->mem_move = copy;
}

#endif

static void set_up(void)
{
    device = mmap(NULL, sizeof contents, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    plug_into_host();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
}

static void refused(void)
{
    MPI_Request request;
    set_up();
    MPI_Comm ordered = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "true");
    EXPECT(MPI_Allreduce(device, contents, COUNT, MPI_FLOAT, MPIX_AVG, MPI_COMM_WORLD)
           == MPI_ERR_BUFFER);
    EXPECT(MPI_Iallreduce(contents, device, COUNT, MPIX_FLOAT16, MPIX_SUM_WIDE, MPI_COMM_WORLD,
                          &request)
           == MPI_ERR_BUFFER);
    EXPECT(MPI_Reduce_local(contents, device, COUNT, MPI_FLOAT, MPIX_AVG) == MPI_ERR_BUFFER);
    EXPECT(MPI_Scan(MPI_IN_PLACE, device, COUNT, MPI_FLOAT, MPI_SUM, ordered) == MPI_ERR_BUFFER);
    EXPECT(MPIX_Op_identity(device, COUNT, MPI_FLOAT, MPI_SUM) == MPI_ERR_BUFFER);
    MPI_Comm_free(&ordered);
}

/* Only rank 0's buffer is on the device. */
static void staged(void)
{
    set_up();
    EXPECT(HOST_CAN_STAGE);
    for (int i = 0; i < COUNT; i++) {
        contents[i] = (float) i;
    }
    EXPECT(MPI_Reduce_scatter_block(MPI_IN_PLACE, rank ? contents : device, COUNT / size, MPI_FLOAT,
                                    MPI_SUM, MPI_COMM_WORLD)
           == MPI_SUCCESS);
    EXPECT(TOOK(FUSED));
    for (int i = 0, first = rank * (COUNT / size); i < COUNT / size; i++) {
        EXPECT(contents[i] == (float) (size * (first + i)));
    }
}

static void expect_none_stranded(call_t *call, int owner)
{
    static float in[COUNT], out[COUNT];
    share_t share = call_share(call);
    for (size_t i = 0; i < share.inputs; i++) {
        in[i] = contents[i] = 3;
    }
    call->in = rank == owner ? device : in;
    call->out = out;
    describe("%s of %d, on rank %d's device", function_name(call->kind, call->form), call->count,
             owner);
    int error = call_run(call);
    MPI_Barrier(MPI_COMM_WORLD);
    bool depends = rank == owner || (share.results > 0 && owner < share.ranks);
    bool may_stage = HOST_CAN_STAGE && call->op == MPI_SUM;
    EXPECT(error == MPI_ERR_BUFFER || (error == MPI_SUCCESS && (may_stage || !depends)));
    EXPECT(error || !share.results
           || out[share.results - 1] == (float) (call->op == MPI_SUM ? 3 * share.ranks : 3));
    EXPECT(sum_once(call->comm, ALLREDUCE, 5, owner));
}

/* Only that rank can see that its input is on the device. */
static void one_rank(void)
{
    set_up();
    MPI_Comm ordered = dup_with(MPI_COMM_WORLD, DETERMINISTIC_KEY, "true");
    for (int i = 0; i < 4 * FUNCTION_COUNT * size; i++) {
        int variant = i / FUNCTION_COUNT % 4;
        call_t call = {.kind = kind_of(i),
                       .form = form_of(i),
                       .comm = variant % 2 ? MPI_COMM_WORLD : ordered,
                       .count = variant / 2 ? COUNT / size : 5,
                       .root = 1,
                       .type = MPI_FLOAT,
                       .op = variant % 2 ? MPIX_AVG : MPI_SUM};
        expect_none_stranded(&call, i / FUNCTION_COUNT / 4);
    }
    MPI_Comm_free(&ordered);
}

int main(int argc, char **argv)
{
    static const scenario_t scenarios[] = {
        {"refused", refused}, {"staged", staged}, {"one-rank", one_rank}};
    return run_watched_scenario(argc, argv, scenarios, COUNT_OF(scenarios));
}
