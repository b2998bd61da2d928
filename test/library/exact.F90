! The exact sums and shared buffers from Fortran; with -DF08, through mpi_f08.
#define EXPECT(condition) if (.not. (condition)) call fail(__LINE__)
program exact
#ifdef F08
  use mpi_f08
  use mpix_reduce_f08
#else
  use mpi
  use mpix_reduce
#endif
  use, intrinsic :: iso_c_binding, only: c_f_pointer, c_ptr
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_quiet_nan, ieee_value
  implicit none
  integer :: ranks, rank, ierror, i
  ! Small whole numbers, so that Fortran's own SUM is exact.
  real(8) :: cube(300, 5, 4), weights(300, 5), s, sums(8)
  logical :: wet(300, 5, 4)

  call MPI_Init(ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  cube = reshape([(mod(i * 37, 101) - 40, i = 1, size(cube))], shape(cube))
  weights = cube(:, :, 3) + 1
  wet = cube > 0
  call check_shapes()
  call check_fields()
  call check_kinds()
  call check_accumulator()
  call check_shared()
  call check_refusals()
  if (rank == 0) print '(a)', 'all is right'
  call MPI_Finalize(ierror)

contains

  subroutine fail(line)
    integer, intent(in) :: line
    print '(a, i0)', 'FAILED on line ', line
    error stop 1
  end subroutine

  subroutine check_shapes()
    type :: particle
      real(8) :: mass, charge
    end type
    type(particle), target :: particles(2)
    real(8), pointer :: charges(:)
    real(8), allocatable :: filled(:, :, :), nothing(:)
    call MPIX_Sum_exact([1d60, 1d0, -1d60], s, MPI_COMM_WORLD, ierror)
    EXPECT(s == ranks .and. ierror == MPI_SUCCESS)
    call MPIX_Sum_exact(2d0, s, MPI_COMM_WORLD)
    EXPECT(s == 2 * ranks)
    call MPIX_Sum_exact(cube, s, MPI_COMM_WORLD)
    EXPECT(s == ranks * sum(cube))
    call MPIX_Sum_exact(cube(2:299, 2:4, :), s, MPI_COMM_WORLD)
    EXPECT(s == ranks * sum(cube(2:299, 2:4, :)))
    call MPIX_Sum_exact(cube(290:1:-3, 2, ::2), s, MPI_COMM_WORLD, mask=wet(:97, 1, 3:))
    EXPECT(s == ranks * sum(cube(290:1:-3, 2, ::2), mask=wet(:97, 1, 3:)))
    call MPIX_Sum_exact(cube(:, 4:1, :), s, MPI_COMM_WORLD)
    EXPECT(s == 0)
    allocate (nothing(0:-1))
    call MPIX_Sum_exact(nothing, s, MPI_COMM_WORLD)
    EXPECT(s == 0)
    call MPIX_Sum_exact(cube, s, MPI_COMM_WORLD, mask=rank == 0)
    EXPECT(s == sum(cube))
    particles = [particle(1, 20), particle(300, 4000)]
    charges => particles%charge
    call MPIX_Sum_exact(particles%charge, s, MPI_COMM_WORLD)
    EXPECT(s == ranks * 4020)
    call MPIX_Dot_exact(charges, particles%mass, s, MPI_COMM_WORLD)
    EXPECT(s == ranks * 1200020)
    filled = merge(cube, ieee_value(s, ieee_quiet_nan), wet)
    call MPIX_Sum_exact(filled, s, MPI_COMM_WORLD, mask=wet)
    EXPECT(s == ranks * sum(cube, mask=wet))
    call MPIX_Dot_exact(filled, cube, s, MPI_COMM_WORLD, mask=wet)
    EXPECT(s == ranks * sum(cube**2, mask=wet))
    call MPIX_Sum_exact(filled, s, MPI_COMM_WORLD)
    EXPECT(ieee_is_nan(s))
  end subroutine

  subroutine check_fields()
    sums = -1
    call MPIX_Sum_exact(cube, sums(::2), MPI_COMM_WORLD, mask=wet)
    EXPECT(all(sums(::2) == ranks * sum(sum(cube, 1, wet), 1)) .and. all(sums(2::2) == -1))
    call MPIX_Dot_exact(cube, weights, sums(:4), MPI_COMM_WORLD, mask=wet(:, :, 1))
    EXPECT(all(sums(:4) == [(ranks * sum(cube(:, :, i) * weights, wet(:, :, 1)), i = 1, 4)]))
    call MPIX_Sum_exact(cube(:8, 1, 1), sums, MPI_COMM_WORLD)
    EXPECT(all(sums == ranks * cube(:8, 1, 1)))
  end subroutine

  subroutine check_kinds()
    real :: single
    complex :: small
    complex(8) :: large(2)
    call MPIX_Dot_exact([1e30, 3.0, 1e30], [1e30, 2.0, -1e30], single, MPI_COMM_WORLD)
    EXPECT(single == 6 * ranks)
    call MPIX_Sum_exact([(1e30, 2.0), (1.0, 1e30), (-1e30, -1e30)], small, MPI_COMM_WORLD)
    EXPECT(small == ranks * (1.0, 2.0))
    call MPIX_Sum_exact(cmplx(cube(:, 1:2, 1), cube(:, 1:2, 2), 8), large, MPI_COMM_WORLD)
    EXPECT(all(large == ranks * sum(cmplx(cube(:, 1:2, 1), cube(:, 1:2, 2), 8), 1)))
  end subroutine

  subroutine check_accumulator()
    type(MPIX_Exact) :: acc
    real :: single
    call MPIX_Exact_add(acc, 1d200)
    call MPIX_Exact_add(acc, real(cube(::2, :, :)), mask=wet(::2, :, :))
    call MPIX_Exact_add_dot(acc, [1d200, 2d0], [-1d0, 4d0], ierror)
    call MPI_Allreduce(MPI_IN_PLACE, acc, 1, MPIX_EXACT_TYPE, MPIX_SUM_EXACT_OP, MPI_COMM_WORLD, ierror)
    call MPIX_Exact_round(acc, s)
    call MPIX_Exact_round(acc, single)
    EXPECT(s == ranks * (8 + sum(cube(::2, :, :), wet(::2, :, :))) .and. single == s)
    acc = MPIX_Exact()
    call MPIX_Exact_round(acc, s)
    EXPECT(s == 0)
  end subroutine

  subroutine check_shared()
    type(c_ptr) :: base
    real(8), pointer :: values(:, :)
    call MPIX_Alloc_shared(8_MPI_ADDRESS_KIND * 30000, MPI_COMM_WORLD, base, ierror)
    call c_f_pointer(base, values, [300, 100])
    values = rank
    call MPI_Allreduce(MPI_IN_PLACE, values, 30000, MPI_REAL8, MPI_MAX, MPI_COMM_WORLD, ierror)
    EXPECT(all(values == ranks - 1))
    call MPIX_Free_shared(values, ierror)
    EXPECT(ierror == MPI_SUCCESS)
#ifndef ALONE
    call MPIX_Op_identity(sums, 1, MPI_REAL8, MPIX_MAX)
    call MPIX_Op_identity(sums(2:), 1, MPI_REAL8, MPIX_MIN)
    EXPECT(sums(1) < -huge(s) .and. sums(2) > huge(s))
#endif
  end subroutine

  subroutine sum_assumed_size(x)
    real(8), intent(in) :: x(*)
    call MPIX_Sum_exact(x, s, MPI_COMM_WORLD, ierror)
  end subroutine

  subroutine check_refusals()
    type(MPIX_Exact) :: acc
    call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN, ierror)
    s = -1
    sums = -1
    call MPIX_Sum_exact([1, 2], i, MPI_COMM_WORLD, ierror)
    EXPECT(ierror == MPI_ERR_TYPE)
    call MPIX_Sum_exact([(1.0, 2.0)], s, MPI_COMM_WORLD, ierror)
    EXPECT(ierror == MPI_ERR_TYPE)
    call MPIX_Sum_exact(cube, sums, MPI_COMM_WORLD, ierror)
    EXPECT(ierror == MPI_ERR_DIMS)
    call MPIX_Dot_exact(cube, weights(:, 2:), s, MPI_COMM_WORLD, ierror)
    EXPECT(ierror == MPI_ERR_DIMS)
    call MPIX_Sum_exact(cube, s, MPI_COMM_WORLD, ierror, mask=wet(1 + rank:, :, :))
    EXPECT(ierror == merge(MPI_ERR_ARG, MPI_ERR_DIMS, rank == 0))
    call MPIX_Sum_exact(cube, weights, MPI_COMM_WORLD, ierror, dim=3 + rank)
    EXPECT(ierror == merge(MPI_ERR_ARG, MPI_ERR_DIMS, rank == 0))
    call MPIX_Sum_exact(cube, weights, MPI_COMM_WORLD, ierror, dim=2)
    EXPECT(ierror == MPI_ERR_DIMS)
    call MPIX_Dot_exact(cube, sums, weights, MPI_COMM_WORLD, ierror, dim=3)
    EXPECT(ierror == MPI_ERR_DIMS .and. all(weights == cube(:, :, 3) + 1))
    call sum_assumed_size(cube)
    EXPECT(ierror == MPI_ERR_COUNT)
    call MPIX_Exact_round(acc, sums, ierror)
    EXPECT(ierror == MPI_ERR_DIMS .and. s == -1 .and. all(sums == -1))
  end subroutine
end program
