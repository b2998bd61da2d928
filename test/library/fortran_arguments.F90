! Whatever the intrinsic sum takes, the exact sums take. With -DF08, through mpi_f08.
! All terms are small whole numbers, so that sum is exact too.
#define EXPECT(condition) if (.not. (condition)) call fail(__LINE__)
#define WORLD MPI_COMM_WORLD
! As x, as y, and in an accumulator.
#define TERMS(x) call MPIX_Sum_exact(x, s(1), WORLD); call MPIX_Dot_exact(x, x, s(2), WORLD); call MPIX_Exact_add(acc, x); call MPIX_Exact_add_dot(acc, x, x); call compare(sum(x), sum(x * x), __LINE__)
#define MASK(k, total) call MPIX_Sum_exact(b, s(1), WORLD, mask=k); call MPIX_Dot_exact(b, 2d0, s(2), WORLD, mask=k); call MPIX_Exact_add(acc, b, mask=k); call MPIX_Exact_add_dot(acc, b, 2d0, mask=k); call compare(total, 2 * total, __LINE__)
program fortran_arguments
#ifdef F08
  use mpi_f08
  use mpix_reduce_f08
#else
  use mpi
  use mpix_reduce
#endif
  implicit none
  type :: particle
    real(8) :: mass, charge
    integer :: id
    logical :: is_alive
    real(8) :: velocity(3)
  end type
  type(particle), target :: p(6)
  real(8), target :: b(6), grid(4, 5)
  real(8) :: s(2)
  type(MPIX_Exact) :: acc
  integer :: owned(3) = [5, 1, 3], ranks, rank, ierror, i

  call MPI_Init(ierror)
  call MPI_Comm_size(WORLD, ranks, ierror)
  call MPI_Comm_rank(WORLD, rank, ierror)
  p = [(particle(10 * i, -i, i, mod(i, 2) == 0, [i, 2 * i, 3 * i]), i = 1, 6)]
  b = p%mass
  grid = reshape([(i, i = 1, 20)], shape(grid))
  call check_pointers()
  call check_components()
  call check_associate_names()
  call check_vector_subscripts()
  call check_expressions()
  call check_masks()
  call check_absent_masks()
  call check_results()
  call check_disagreements()
  if (rank == 0) print '(a)', 'all is right'
  call MPI_Finalize(ierror)

contains

  subroutine fail(line)
    integer, intent(in) :: line
    print '(a, i0)', 'FAILED on line ', line
    error stop 1
  end subroutine

  subroutine compare(own_sum, own_dot, line)
    real(8), intent(in) :: own_sum, own_dot
    integer, intent(in) :: line
    real(8) :: added
    call MPIX_Exact_round(acc, added)
    if (any(s /= ranks * [own_sum, own_dot]) .or. added /= own_sum + own_dot) call fail(line)
    acc = MPIX_Exact()
    s = -1
  end subroutine

  function masses()
    real(8), pointer :: masses(:)
    masses => p%mass
  end function

  subroutine check_pointers()
    type :: holder
      real(8), pointer :: q(:)
    end type
    type(holder) :: h
    real(8), pointer :: q(:), remapped(:, :)
    q => p%mass
    h%q => p%charge
    remapped(0:1, 2:4) => b
    call MPIX_Sum_exact(q(2:5), s(1), WORLD)
    EXPECT(s(1) == ranks * 140)
    TERMS(q)
    TERMS(q(2:5))
    TERMS(q(6:1:-2))
    TERMS(h%q)
    TERMS(h%q(2:5))
    TERMS(remapped(1, :))
    call check_dummies(q, q)
    ! gfortran's own sum misreads this one.
    call MPIX_Sum_exact(masses(), s(1), WORLD)
    EXPECT(s(1) == ranks * 210)
  end subroutine

  subroutine check_dummies(assumed_shape, pointer_dummy)
    real(8), intent(in), target :: assumed_shape(:)
    real(8), intent(in), pointer :: pointer_dummy(:)
    TERMS(assumed_shape(2:5))
    TERMS(pointer_dummy)
    ! gfortran passes such a section wrongly to any procedure, unless it is a copy.
    TERMS((pointer_dummy(2:5)))
  end subroutine

  subroutine check_components()
    class(particle), allocatable :: polymorphic(:)
    complex(8) :: z(6)
    allocate (polymorphic, source=p)
    z = cmplx(b, -2 * b, 8)
    TERMS(p%mass)
    TERMS(p(2:5)%charge)
    TERMS(p(::2)%velocity(3))
    TERMS(polymorphic(2:4)%mass)
    TERMS(z(2:4)%re)
    TERMS(aimag(z))
#if __GNUC__ > 12
    TERMS(z%im)
#endif
  end subroutine

  subroutine check_associate_names()
    real(8), pointer :: q(:)
    q => p%mass
    associate (a => p%mass, whole => p, pointed => q, twice => 2 * b, picked => b(owned), row => grid(2, :))
      TERMS(a)
      TERMS(a(2:5))
      TERMS(whole%charge)
      TERMS(pointed(2:5))
      TERMS(twice)
      TERMS(picked)
      TERMS(row(::2))
    end associate
  end subroutine

  subroutine check_vector_subscripts()
    real(8), pointer :: q(:)
    q => p%mass
    TERMS(b(owned))
    TERMS(q(owned))
    TERMS(p(owned)%mass)
    TERMS(grid(2, owned))
    TERMS(grid(:, owned))
    TERMS(b([2, 2, 6]))
    TERMS(b(owned(:0)))
  end subroutine

  function doubled()
    real(8), allocatable :: doubled(:)
    doubled = 2 * b
  end function

  subroutine check_expressions()
    real(8), parameter :: constants(2) = [1, 2]
    TERMS((b + 1))
    TERMS((p%mass))
    TERMS(constants)
    TERMS([(1d0 * i, i = 1, 50)])
    TERMS(doubled())
    TERMS(transpose(grid))
    TERMS(matmul(grid, transpose(grid)))
    TERMS(pack(b, b > 20))
    TERMS(spread(b, 1, 2))
    TERMS(sum(grid, 1))
    call MPIX_Sum_exact(2 * b(1), s(1), WORLD)
    EXPECT(s(1) == ranks * 20)
  end subroutine

  subroutine check_masks()
    logical, pointer :: alive(:)
    logical(1) :: short(6)
    logical(8) :: long(6)
    alive => p%is_alive
    short = b > 25
    long = b < 25
    MASK(alive, sum(b, alive))
    MASK(alive(6:1:-1), sum(b, alive(6:1:-1)))
    MASK(p%is_alive, sum(b, p%is_alive))
    MASK(short([6, 5, 4, 1, 2, 3]), sum(b, short([6, 5, 4, 1, 2, 3])))
    MASK(short, sum(b, short))
    MASK(long, sum(b, long))
    MASK(b > 45, sum(b, b > 45))
    MASK(ranks > 0, sum(b))
    MASK(.false., 0d0)
  end subroutine

  subroutine check_absent_masks()
    type :: domain
      logical, allocatable :: wet(:)
      logical, pointer :: dry(:) => null()
    end type
    type(domain) :: d
    logical, allocatable :: unallocated(:), deallocated(:), scalar
    logical, pointer :: disassociated(:) => null(), scalar_pointer => null()
    allocate (deallocated(6), source=.false.)
    deallocate (deallocated)
    MASK(unallocated, sum(b))
    MASK(deallocated, sum(b))
    MASK(scalar, sum(b))
    MASK(disassociated, sum(b))
    MASK(scalar_pointer, sum(b))
    MASK(null(disassociated), sum(b))
    MASK(d%wet, sum(b))
    MASK(d%dry, sum(b))
    call pass_on(unallocated)
    call pass_on(assumed_shape=unallocated, held=unallocated, pointed=disassociated)
  end subroutine

  subroutine pass_on(assumed_shape, explicit_shape, scalar, any_rank, held, pointed)
    logical, optional :: assumed_shape(:), explicit_shape(6), scalar, any_rank(..)
    logical, optional, allocatable :: held(:)
    logical, optional, pointer :: pointed(:)
    MASK(assumed_shape, sum(b))
    MASK(explicit_shape, sum(b))
    MASK(scalar, sum(b))
    MASK(any_rank, sum(b))
    if (present(held)) then
      MASK(held, sum(b))
      MASK(pointed, sum(b))
    end if
  end subroutine

  subroutine check_results()
    type(particle), target :: totals(6)
    real(8), pointer :: q(:)
    real(8) :: t(8, 5, 3), area(8, 5), total
    totals = p
    q => totals%charge
    call MPIX_Sum_exact(grid, q(2:5), WORLD, dim=2)
    EXPECT(all(totals%charge == [-1d0, ranks * sum(grid, 2), -6d0]) .and. all(totals%mass == p%mass))
    t = reshape([(mod(7 * i, 31), i = 1, size(t))], shape(t))
    area = t(:, :, 2) + 1
    call MPIX_Dot_exact(t, area, total, WORLD)
    EXPECT(total == ranks * sum(t * spread(area, 3, 3)))
    call MPIX_Sum_exact(t, total, WORLD, mask=area > 9)
    EXPECT(total == ranks * sum(t, spread(area > 9, 3, 3)))
  end subroutine

  subroutine check_disagreements()
    real(8) :: x(3, 40), sums(40)
    integer :: fewer, results
    call MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN, ierror)
    x = 1
    sums = -1
    do fewer = 0, 20, 20
      results = merge(fewer, 40, rank == 0)
      call MPIX_Sum_exact(x(:, :results), sums(:results), WORLD, ierror, dim=1)
      EXPECT(ierror == MPI_ERR_DIMS .and. all(sums == -1))
    end do
    if (rank == 0) then
      call MPIX_Sum_exact(real(x(:0, :), 4), sums, WORLD, ierror, dim=1)
    else
      call MPIX_Sum_exact(x, sums, WORLD, ierror, dim=1)
    end if
    EXPECT(ierror == MPI_SUCCESS .and. all(sums == 3 * (ranks - 1)))
#ifdef __GFORTRAN__
    call MPIX_Sum_exact(b, s(1), WORLD, ierror, mask=p%id)
    EXPECT(ierror == MPI_ERR_TYPE)
#endif
  end subroutine
end program
