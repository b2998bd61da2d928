! A Fortran program that runs with floating-point traps on. Compiled for mpif.h, and with -DF08.
module digits
  implicit none
contains
  ! Writes the digits of in before those of inout, which does not commute.
#ifdef F08
  subroutine join(in_address, inout_address, count, type)
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    use mpi_f08, only: MPI_Datatype
    type(c_ptr), value :: in_address, inout_address
    integer :: count
    type(MPI_Datatype) :: type
    integer, pointer :: in(:), inout(:)
    call c_f_pointer(in_address, in, [count])
    call c_f_pointer(inout_address, inout, [count])
#else
  subroutine join(in, inout, count, type)
    integer :: count, type, in(count), inout(count)
#endif
    inout = in * merge(100, 10, inout > 9) + inout
  end subroutine
end module

program client
  use digits
  use, intrinsic :: ieee_exceptions
#ifdef F08
  use mpi_f08
#endif
  implicit none
#ifndef F08
  include 'mpif.h'
#endif
  integer, parameter :: n = 37
  integer :: rank, ranks, ierror, i, ramp(n)
  integer(1) :: bytes(n)
  double precision :: sums(n), pairs(2, n)
  real(16) :: quads(n)
  complex :: turns(n)
  logical :: flags(n)
  integer, asynchronous :: joined(n)
#ifdef F08
  type(MPI_Op) :: op
  type(MPI_Request) :: request
#else
  integer :: op, request
#endif

  call MPI_Init(ierror)
  ! Not sooner: the libraries behind some hosts' MPI_Init trap.
  call ieee_set_halting_mode(ieee_usual, .true.)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  if (ranks /= 3) error stop 'needs 3 ranks'
  ramp = [(i, i = 1, n)]

  sums = ramp + 0.5d0 * rank
  call MPI_Allreduce(MPI_IN_PLACE, sums, n, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, ierror)
  if (any(sums /= 3 * ramp + 1.5d0)) error stop 'DOUBLE PRECISION'

  bytes = 100
  call MPI_Allreduce(MPI_IN_PLACE, bytes, n, MPI_INTEGER1, MPI_SUM, MPI_COMM_WORLD, ierror)
  if (any(bytes /= 44)) error stop 'INTEGER*1'

  quads = rank + 1 + 2.0_16**(-100)
  call MPI_Allreduce(MPI_IN_PLACE, quads, n, MPI_REAL16, MPI_SUM, MPI_COMM_WORLD, ierror)
  if (any(quads /= 6 + 3 * 2.0_16**(-100))) error stop 'REAL*16'

  turns = (2, 1)
  call MPI_Allreduce(MPI_IN_PLACE, turns, n, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD, ierror)
  if (any(turns /= (2, 11))) error stop 'COMPLEX'

  flags = mod(ramp, 5) /= rank
  call MPI_Allreduce(MPI_IN_PLACE, flags, n, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, ierror)
  if (any(flags .neqv. mod(ramp, 5) > 2)) error stop 'LOGICAL'

  pairs(1, :) = merge(1, 0, mod(ramp, 3) <= rank)
  pairs(2, :) = rank
  call MPI_Allreduce(MPI_IN_PLACE, pairs, n, MPI_2DOUBLE_PRECISION, MPI_MAXLOC, MPI_COMM_WORLD, ierror)
  if (any(pairs(1, :) /= 1 .or. pairs(2, :) /= mod(ramp, 3))) error stop 'MAXLOC'

  call MPI_Op_create(join, .false., op, ierror)
  joined = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, joined, n, MPI_INTEGER, op, MPI_COMM_WORLD, ierror)
  if (any(joined /= 123)) error stop 'an op of our own'
  joined = rank + 1
  call MPI_Iscan(MPI_IN_PLACE, joined, n, MPI_INTEGER, op, MPI_COMM_WORLD, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  if (any(joined /= 123 / 10**(2 - rank))) error stop 'an op of our own in a scan'
  call MPI_Op_free(op, ierror)

  call MPI_Finalize(ierror)
end program
