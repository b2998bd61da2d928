! mpifort average_f08.f90 $(pkg-config --cflags --libs mpix_reduce) -o average
! mpirun -n 4 avxplus run ./average
program average_ranks
  use mpi_f08
  use mpix_reduce_f08
  implicit none
  integer :: rank
  real(8) :: average

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  average = rank
  call MPI_Allreduce(MPI_IN_PLACE, average, 1, MPI_REAL8, MPIX_AVG, MPI_COMM_WORLD)
  if (rank == 0) print '(a, f0.2, a)', 'average ', average, ' in place'
  call MPI_Finalize()
end program
