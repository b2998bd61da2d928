# The engine's core without MPI.
TESTS += sim/sim.test
check_PROGRAMS += bin/sim bin/sim_count bin/sim_network

sim_world = sim/world.h sim/ports.c sim/requests.c sim/scheduler.c \
    ../ompi/avxplus/core/choose.c \
    ../ompi/avxplus/core/comm.c \
    ../ompi/avxplus/core/memory.c \
    ../ompi/avxplus/core/plans/across.c \
    ../ompi/avxplus/core/plans/builder.c \
    ../ompi/avxplus/core/plans/cache.c \
    ../ompi/avxplus/core/plans/direct.c \
    ../ompi/avxplus/core/plans/doubling.c \
    ../ompi/avxplus/core/plans/grid.c \
    ../ompi/avxplus/core/plans/groups.c \
    ../ompi/avxplus/core/plans/hypercube.c \
    ../ompi/avxplus/core/plans/stack.c \
    ../ompi/avxplus/core/plans/team.c \
    ../ompi/avxplus/core/plans/transpose.c \
    ../ompi/avxplus/core/plans/tree.c \
    ../ompi/avxplus/core/reducer.c \
    ../ompi/avxplus/core/run/pieces.c \
    ../ompi/avxplus/core/run/sliced.c \
    ../ompi/avxplus/core/run/task.c \
    ../ompi/avxplus/core/run/uncut.c \
    ../ompi/avxplus/core/run/whole.c \
    ../ompi/avxplus/core/shm/channel.c \
    ../ompi/avxplus/core/shm/heap.c \
    ../ompi/avxplus/core/shm/link.c \
    ../ompi/avxplus/core/topology.c

check_LTLIBRARIES += libsim.la
libsim_la_SOURCES = $(sim_world)
libsim_la_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_SIM

bin_sim_SOURCES = sim/operations.c sim/operations.h sim/prove.c sim/script.c sim/script.h
bin_sim_LDADD = libsim.la $(op_avx)/libop_avx_kernels.la -lpthread
bin_sim_count_SOURCES = sim/caches.c sim/caches.h sim/count.c
bin_sim_count_LDADD = libsim.la -lpthread -lm
bin_sim_network_SOURCES = sim/network.c
bin_sim_network_LDADD = $(bin_sim_count_LDADD)

# Its script builds this, if the compiler has ThreadSanitizer.
EXTRA_PROGRAMS += bin/sim_threads
bin_sim_threads_SOURCES = $(bin_sim_SOURCES) $(sim_world)
bin_sim_threads_CPPFLAGS = $(libsim_la_CPPFLAGS)
bin_sim_threads_CFLAGS = $(AM_CFLAGS) -fsanitize=thread
bin_sim_threads_LDADD = $(op_avx)/libop_avx_kernels.la -lpthread
