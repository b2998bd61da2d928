! Solves a Poisson problem, and prints the same residuals on any number of ranks.
! With the argument "plain" it uses ordinary sums, and does not.
!
! mpifort conjugate_gradient.f90 $(pkg-config --cflags --libs mpix_reduce) -o conjugate_gradient
! mpirun -n 4 avxplus run ./conjugate_gradient
program conjugate_gradient
  use mpi_f08
  use mpix_reduce_f08
  implicit none
  integer, parameter :: side = 48
  integer :: rank, ranks, first, last, i, j, step
  real(8), allocatable :: x(:, :), r(:, :), q(:, :)
  real(8), allocatable :: p(:, :) ! with a halo
  real(8) :: alpha, rr, previous_rr, first_rr
  character(8) :: mode

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call get_command_argument(1, mode)
  if (ranks > side) error stop 'there are more ranks than columns'
  first = rank * side / ranks + 1
  last = (rank + 1) * side / ranks
  allocate (x(side, first:last), r(side, first:last), q(side, first:last), source=0d0)
  allocate (p(0:side + 1, first - 1:last + 1), source=0d0)

  do concurrent (i = 1:side, j = first:last)
    r(i, j) = 1d0 / (i + 3 * j)
  end do
  p(1:side, first:last) = r
  rr = dot(r, r)
  first_rr = rr
  do step = 1, 1000
    call apply_laplacian()
    alpha = rr / dot(p(1:side, first:last), q)
    x = x + alpha * p(1:side, first:last)
    r = r - alpha * q
    previous_rr = rr
    rr = dot(r, r)
    if (rank == 0) print '(a, i4, a, es24.16e3)', 'step', step, ' residual', sqrt(rr)
    if (rr < 1d-20 * first_rr) exit
    p(1:side, first:last) = r + rr / previous_rr * p(1:side, first:last)
  end do
  if (rank == 0 .and. step <= 1000) print '(a)', 'converged'
  call MPI_Finalize()

contains

  real(8) function dot(a, b)
    real(8), intent(in) :: a(:, :), b(:, :)
    if (mode == 'plain') then
      call MPI_Allreduce(sum(a * b), dot, 1, MPI_REAL8, MPI_SUM, MPI_COMM_WORLD)
    else
      call MPIX_Dot_exact(a, b, dot, MPI_COMM_WORLD)
    end if
  end function

  ! q = A p
  subroutine apply_laplacian()
    integer :: left, right
    left = merge(rank - 1, MPI_PROC_NULL, rank > 0)
    right = merge(rank + 1, MPI_PROC_NULL, rank < ranks - 1)
    call MPI_Sendrecv(p(:, last), side + 2, MPI_REAL8, right, 0, p(:, first - 1), side + 2, MPI_REAL8, &
                      left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    call MPI_Sendrecv(p(:, first), side + 2, MPI_REAL8, left, 0, p(:, last + 1), side + 2, MPI_REAL8, &
                      right, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    q = 4 * p(1:side, first:last) - (p(0:side - 1, first:last) + p(2:side + 1, first:last)) &
        - (p(1:side, first - 1:last - 1) + p(1:side, first + 1:last + 1))
  end subroutine
end program
