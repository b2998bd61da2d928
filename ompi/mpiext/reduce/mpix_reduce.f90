! The MPIX names for programs that use the mpi module or mpif.h. MPI_Init sets the handles.
module mpix_reduce
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_intptr_t, c_ptr
  implicit none
  private
  public :: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_FLOAT16, MPIX_BFLOAT16, MPIX_Op_identity
  public :: MPIX_SUM_EXACT_OP, MPIX_EXACT_TYPE, MPIX_Sum_exact, MPIX_Dot_exact, MPIX_Alloc_shared

  integer(c_int), protected, bind(C, name="mpix_reduce_avg_f") :: MPIX_AVG
  integer(c_int), protected, bind(C, name="mpix_reduce_sum_wide_f") :: MPIX_SUM_WIDE
  integer(c_int), protected, bind(C, name="mpix_reduce_max_f") :: MPIX_MAX
  integer(c_int), protected, bind(C, name="mpix_reduce_min_f") :: MPIX_MIN
  integer(c_int), protected, bind(C, name="mpix_reduce_float16_f") :: MPIX_FLOAT16
  integer(c_int), protected, bind(C, name="mpix_reduce_bfloat16_f") :: MPIX_BFLOAT16
  ! C's MPIX_SUM_EXACT and MPIX_EXACT. Fortran could not tell those from MPIX_Sum_exact and MPIX_Exact.
  integer(c_int), protected, bind(C, name="mpix_reduce_sum_exact_f") :: MPIX_SUM_EXACT_OP
  integer(c_int), protected, bind(C, name="mpix_reduce_exact_f") :: MPIX_EXACT_TYPE

  include 'mpix_reduce_common.inc'

  interface
    subroutine MPIX_Op_identity(buf, count, datatype, op, ierror) bind(C, name="mpix_op_identity_f")
      import :: c_int
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer(c_int), intent(in) :: count
      integer(c_int), intent(in) :: datatype
      integer(c_int), intent(in) :: op
      integer(c_int), optional, intent(out) :: ierror
    end subroutine

    subroutine MPIX_Alloc_shared(size, comm, baseptr, ierror) bind(C, name="mpix_alloc_shared_f")
      import :: c_int, c_intptr_t, c_ptr
      integer(c_intptr_t), intent(in) :: size
      integer(c_int), intent(in) :: comm
      type(c_ptr), intent(out) :: baseptr
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  ! If the result is an array, the last dimension of x counts the fields.
  interface MPIX_Sum_exact
    subroutine sum_exact(x, sums, comm, ierror, mask) bind(C, name="mpix_sum_exact_f")
      import :: c_int
      type(*), intent(in) :: x(..)
      type(*), intent(inout) :: sums(..)
      integer(c_int), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  interface MPIX_Dot_exact
    subroutine dot_exact(x, y, dots, comm, ierror, mask) bind(C, name="mpix_dot_exact_f")
      import :: c_int
      type(*), intent(in) :: x(..), y(..)
      type(*), intent(inout) :: dots(..)
      integer(c_int), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface
end module
