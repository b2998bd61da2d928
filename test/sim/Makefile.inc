# The engine's core without MPI.
TESTS += sim/sim.test
check_PROGRAMS += bin/sim bin/sim_bounds bin/sim_count bin/sim_crowds bin/sim_network

include $(top_srcdir)/ompi/avxplus/core/sources.am

sim_world = sim/world.h sim/plan_check.c sim/ports.c sim/requests.c sim/scheduler.c $(avxplus_core_sources)

check_LTLIBRARIES += libsim.la
libsim_la_SOURCES = $(sim_world)
libsim_la_CPPFLAGS = $(AM_CPPFLAGS) -DAVXPLUS_SIM

bin_sim_SOURCES = sim/operations.c sim/operations.h sim/prove.c sim/script.c sim/script.h
bin_sim_LDADD = libsim.la $(op_avx)/libop_avx_kernels.la -lpthread
bin_sim_count_SOURCES = sim/caches.c sim/caches.h sim/count.c
bin_sim_count_LDADD = libsim.la -lpthread -lm
bin_sim_bounds_SOURCES = sim/bounds.c
bin_sim_bounds_LDADD = $(bin_sim_count_LDADD)
bin_sim_crowds_SOURCES = sim/crowds.c
bin_sim_crowds_LDADD = $(bin_sim_count_LDADD)
bin_sim_network_SOURCES = sim/network.c
bin_sim_network_LDADD = $(bin_sim_count_LDADD)

# Its script builds this, if the compiler has ThreadSanitizer.
EXTRA_PROGRAMS += bin/sim_threads
bin_sim_threads_SOURCES = $(bin_sim_SOURCES) $(sim_world)
bin_sim_threads_CPPFLAGS = $(libsim_la_CPPFLAGS)
bin_sim_threads_CFLAGS = $(AM_CFLAGS) -fsanitize=thread
bin_sim_threads_LDADD = $(op_avx)/libop_avx_kernels.la -lpthread
