! mpifort average.f90 $(pkg-config --cflags --libs mpix_reduce) -o average
! mpirun -n 4 avxplus run ./average
program average_ranks
  use mpi
  use mpix_reduce
  implicit none
  integer :: rank, ierror
  real :: average, lowest(1)

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Allreduce(real(rank), average, 1, MPI_REAL, MPIX_AVG, MPI_COMM_WORLD, ierror)
  call MPIX_Op_identity(lowest, 1, MPI_REAL, MPI_MAX, ierror)
  if (rank == 0) print '(a, f0.2, a, g0)', 'average ', average, ' and the identity of MAX is ', lowest
  call MPI_Finalize(ierror)
end program
