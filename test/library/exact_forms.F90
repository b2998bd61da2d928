! dim=, mixed kinds, complex dot products and OpenMP from Fortran, against MPFR, on any MPI; with
! -DF08, through mpi_f08. Every rank draws all the data, and owns a slab along the summed dimension.
program exact_forms
#ifdef F08
  use mpi_f08
  use mpix_reduce_f08
#else
  use mpi
  use mpix_reduce
#endif
  use, intrinsic :: iso_c_binding, only: c_bool, c_double, c_int
  use, intrinsic :: ieee_arithmetic, only: ieee_positive_inf, ieee_quiet_nan, ieee_value
  implicit none
  interface
    subroutine oracle_sums(fields, terms, x, y, keep, single, sums) bind(C)
      import
      integer(c_int), value :: fields, terms, single
      real(c_double), intent(in) :: x(*), y(*)
      logical(c_bool), intent(in) :: keep(*)
      real(c_double), intent(out) :: sums(*)
    end subroutine
  end interface
  integer, parameter :: n(3) = [70, 5, 6]
  real(8), dimension(n(1), n(2), n(3)) :: t, w, ones = 1
  real(4) :: s(n(1), n(2), n(3))
  logical, dimension(n(1), n(2), n(3)) :: wet, all_kept = .true.
  integer :: ranks, rank, ierror, provided, dim, lo(3), hi(3)
  integer(8) :: state = 1, digest = 0

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call draw_all()
  do dim = 1, 3
    ! With more than one rank, the first has nothing.
    lo = 1
    hi = n
    if (ranks > 1) then
      lo(dim) = max(rank - 1, 0) * n(dim) / (ranks - 1) + 1
      hi(dim) = rank * n(dim) / (ranks - 1)
    end if
    call check_along_dim(pack(n, [1, 2, 3] /= dim))
  end do
  call check_openmp()
  print '(a, z16.16)', 'digest ', digest
  call MPI_Finalize(ierror)

#define MINE(a) a(lo(1):hi(1), lo(2):hi(2), lo(3):hi(3))
contains

  real(8) function uniform()
    state = mod(state * 48271, 2147483647_8)
    uniform = state / 2147483647d0
  end function

  subroutine draw(a)
    real(8), intent(out) :: a(product(n))
    integer :: i
    do i = 1, size(a)
      a(i) = uniform() - 0.4d0
      a(i) = scale(a(i), int(20 * uniform()))
    end do
  end subroutine

  subroutine draw_all()
    call draw(w)
    wet = w > 0
    call draw(t)
    call draw(w)
    s = real(t)
    t(1:2, 1:2, 1:2) = reshape([1d300, 1d-300, -1d300, 3d0, -1d300, 1d-290, 1d300, 1d-310], [2, 2, 2])
    t(9, 3, 3) = ieee_value(1d0, ieee_quiet_nan)
    t(11, 4, 2) = ieee_value(1d0, ieee_positive_inf)
    t(20, :, :) = -0d0
    s(3:4, 2, 5) = [1e38, 1e-44]
    s(30, 1, 1) = ieee_value(1.0, ieee_quiet_nan)
    wet(30, 1, 1) = .false.
    wet(40, :, :) = .false.
  end subroutine

  ! The elements, with those along dim adjacent.
  function by_field(a) result(flat)
    real(8), intent(in) :: a(:, :, :)
    real(8) :: flat(size(a))
    integer, parameter :: orders(3, 3) = reshape([1, 2, 3, 2, 1, 3, 2, 3, 1], [3, 3])
    integer :: extents(3)
    extents = [n(dim), pack(n, [1, 2, 3] /= dim)]
    flat = pack(reshape(a, extents, order=orders(:, dim)), .true.)
  end function

  subroutine expect(what, got, x, y, keep, single)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:, :), x(:), y(:)
    logical, intent(in) :: keep(:), single
    real(8) :: truth(size(got))
    integer :: i
    call oracle_sums(size(got), size(x) / size(got), x, y, logical(keep, c_bool), merge(1, 0, single), truth)
    if (any(transfer(got, [0_8]) /= transfer(truth, [0_8]))) then
      print '(3a, i0)', 'FAILED: ', what, ' along dim ', dim
      error stop 1
    end if
    do i = 1, size(truth)
      digest = ieor(ishftc(digest, 7), transfer(truth(i), 0_8))
    end do
  end subroutine

  subroutine expect_real(what, got, x, y, keep, single)
    character(*), intent(in) :: what
    real(8), intent(in) :: got(:, :), x(:, :, :), y(:, :, :)
    logical, intent(in) :: keep(:, :, :), single
    call expect(what, got, by_field(x), by_field(y), by_field(merge(1d0, 0d0, keep)) > 0, single)
  end subroutine

  function in_turn(a, b) result(flat)
    real(8), intent(in) :: a(:, :, :), b(:, :, :)
    real(8) :: flat(2 * size(a))
    flat(1::2) = by_field(a)
    flat(2::2) = by_field(b)
  end function

  ! (a + bi)(c + di)
  subroutine expect_complex(what, got, a, b, c, d)
    character(*), intent(in) :: what
    complex(8), intent(in) :: got(:, :)
    real(8), dimension(:, :, :), intent(in) :: a, b, c, d
    call expect(what, real(got), in_turn(a, -b), in_turn(c, d), in_turn(ones, ones) > 0, .false.)
    call expect(what, aimag(got), in_turn(a, b), in_turn(d, c), in_turn(ones, ones) > 0, .false.)
  end subroutine

  subroutine check_along_dim(m)
    integer, intent(in) :: m(2)
    real(8) :: wide(m(1), m(2)), spaced(2 * m(1), m(2) + 1), along(n(dim)), spread_along(n(1), n(2), n(3))
    real(4) :: narrow(m(1), m(2))
    complex(8) :: z(n(1), n(2), n(3)), dots(m(1), m(2))
    complex(4) :: u(n(1), n(2), n(3))
    integer :: i, j, k, at(3)

    call MPIX_Sum_exact(MINE(t), wide, MPI_COMM_WORLD, dim=dim)
    call expect_real('a sum', wide, t, ones, all_kept, .false.)
    call MPIX_Sum_exact(MINE(t), spaced(::2, 2:), MPI_COMM_WORLD, dim=dim, mask=MINE(wet))
    call expect_real('a masked sum into a section', spaced(::2, 2:), t, ones, wet, .false.)
    call MPIX_Sum_exact(MINE(s), wide, MPI_COMM_WORLD, dim=dim)
    call expect_real('floats into doubles', wide, dble(s), ones, all_kept, .false.)
    call MPIX_Dot_exact(MINE(s), MINE(t), narrow, MPI_COMM_WORLD, dim=dim)
    call expect_real('double weights into floats', dble(narrow), dble(s), t, all_kept, .true.)
    call MPIX_Dot_exact(MINE(s), w(lo(1):hi(1), lo(2):hi(2), 1), wide, MPI_COMM_WORLD, dim=dim, &
                        mask=MINE(wet))
    call expect_real('weights of one level', wide, dble(s), spread(w(:, :, 1), 3, n(3)), wet, .false.)

    along = w(:n(dim), 2, 2)
    do concurrent(i=1:n(1), j=1:n(2), k=1:n(3))
      at = [i, j, k]
      spread_along(i, j, k) = along(at(dim))
    end do
    call MPIX_Dot_exact(MINE(t), along(lo(dim):hi(dim)), wide, MPI_COMM_WORLD, dim=dim)
    call expect_real('weights along dim', wide, t, spread_along, all_kept, .false.)

    z = cmplx(w, t, 8)
    u = cmplx(s, w, 4)
    call MPIX_Dot_exact(MINE(z), MINE(u), dots, MPI_COMM_WORLD, dim=dim)
    call expect_complex('a complex dot', dots, w, t, dble(s), dble(aimag(u)))
    call MPIX_Dotc_exact(MINE(z), MINE(u), dots, MPI_COMM_WORLD, dim=dim)
    call expect_complex('a conjugated dot', dots, w, -t, dble(s), dble(aimag(u)))
  end subroutine

  ! Over the slab of the last dimension, with a wild field, and then with a NaN.
  subroutine check_openmp()
    type(MPIX_Exact) :: acc, by_row(n(2))
    real(8) :: total(1, 1), rows(n(2), 1)
    integer :: i, j, k, threads
    threads = 0
    !$omp parallel num_threads(3) reduction(+:acc, by_row, threads)
    threads = threads + 1
    !$omp do collapse(2)
    do k = lo(3), hi(3)
      do j = 1, n(2)
        call MPIX_Exact_add_dot(acc, s(:, j, k), w(:, j, k), mask=wet(:, j, k))
        do i = 1, n(1)
          by_row(j) = by_row(j) + t(i, j, k) + s(1, j, k)
        end do
      end do
    end do
    !$omp end parallel
    if (threads /= 3) error stop 'FAILED: no threads'
    call MPI_Allreduce(MPI_IN_PLACE, acc, 1, MPIX_EXACT_TYPE, MPIX_SUM_EXACT_OP, MPI_COMM_WORLD, ierror)
    call MPIX_Exact_round(acc, total(1, 1))
    call expect('OpenMP', total, pack(dble(s), .true.), pack(w, .true.), pack(wet, .true.), .false.)
    do j = 1, n(2)
      acc = MPIX_Exact() + by_row(j)
      call MPI_Allreduce(MPI_IN_PLACE, acc, 1, MPIX_EXACT_TYPE, MPIX_SUM_EXACT_OP, MPI_COMM_WORLD, ierror)
      call MPIX_Exact_round(acc, rows(j, 1))
    end do
    call expect('OpenMP on an array', rows, [(t(:, j, :), dble(spread(s(1, j, :), 1, n(1))), j = 1, n(2))], &
                [ones, ones], [all_kept, all_kept], .false.)
  end subroutine
end program
