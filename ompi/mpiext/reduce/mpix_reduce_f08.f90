! The MPIX names for programs that use mpi_f08. MPI_Init sets the handles.
module mpix_reduce_f08
  use, intrinsic :: iso_c_binding, only: c_int, c_int64_t, c_intptr_t, c_ptr
  use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Op
  implicit none
  private
  public :: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_FLOAT16, MPIX_BFLOAT16, MPIX_Op_identity
  public :: MPIX_SUM_EXACT_OP, MPIX_EXACT_TYPE, MPIX_Sum_exact, MPIX_Dot_exact, MPIX_Alloc_shared

  type(MPI_Op), protected, bind(C, name="mpix_reduce_avg_f") :: MPIX_AVG
  type(MPI_Op), protected, bind(C, name="mpix_reduce_sum_wide_f") :: MPIX_SUM_WIDE
  type(MPI_Op), protected, bind(C, name="mpix_reduce_max_f") :: MPIX_MAX
  type(MPI_Op), protected, bind(C, name="mpix_reduce_min_f") :: MPIX_MIN
  type(MPI_Datatype), protected, bind(C, name="mpix_reduce_float16_f") :: MPIX_FLOAT16
  type(MPI_Datatype), protected, bind(C, name="mpix_reduce_bfloat16_f") :: MPIX_BFLOAT16
  ! C's MPIX_SUM_EXACT and MPIX_EXACT. Fortran could not tell those from MPIX_Sum_exact and MPIX_Exact.
  type(MPI_Op), protected, bind(C, name="mpix_reduce_sum_exact_f") :: MPIX_SUM_EXACT_OP
  type(MPI_Datatype), protected, bind(C, name="mpix_reduce_exact_f") :: MPIX_EXACT_TYPE

  include 'mpix_reduce_common.inc'

  interface
    subroutine MPIX_Op_identity(buf, count, datatype, op, ierror) bind(C, name="mpix_op_identity_f")
      import :: c_int, MPI_Datatype, MPI_Op
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer(c_int), intent(in) :: count
      type(MPI_Datatype), intent(in) :: datatype
      type(MPI_Op), intent(in) :: op
      integer(c_int), optional, intent(out) :: ierror
    end subroutine

    subroutine MPIX_Alloc_shared(size, comm, baseptr, ierror) bind(C, name="mpix_alloc_shared_f")
      import :: c_int, c_intptr_t, c_ptr, MPI_Comm
      integer(c_intptr_t), intent(in) :: size
      type(MPI_Comm), intent(in) :: comm
      type(c_ptr), intent(out) :: baseptr
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  ! If the result is an array, the last dimension of x counts the fields.
  interface MPIX_Sum_exact
    subroutine sum_exact(x, sums, comm, ierror, mask) bind(C, name="mpix_sum_exact_f")
      import :: c_int, MPI_Comm
      type(*), intent(in) :: x(..)
      type(*), intent(inout) :: sums(..)
      type(MPI_Comm), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  interface MPIX_Dot_exact
    subroutine dot_exact(x, y, dots, comm, ierror, mask) bind(C, name="mpix_dot_exact_f")
      import :: c_int, MPI_Comm
      type(*), intent(in) :: x(..), y(..)
      type(*), intent(inout) :: dots(..)
      type(MPI_Comm), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface
end module
