! The MPIX names for programs that use the mpi module or mpif.h. MPI_Init sets the handles.
module mpix_reduce
  use, intrinsic :: iso_c_binding, only: c_int
  implicit none
  private
  public :: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_FLOAT16, MPIX_BFLOAT16, MPIX_Op_identity

  integer(c_int), protected, bind(C, name="mpix_reduce_avg_f") :: MPIX_AVG
  integer(c_int), protected, bind(C, name="mpix_reduce_sum_wide_f") :: MPIX_SUM_WIDE
  integer(c_int), protected, bind(C, name="mpix_reduce_max_f") :: MPIX_MAX
  integer(c_int), protected, bind(C, name="mpix_reduce_min_f") :: MPIX_MIN
  integer(c_int), protected, bind(C, name="mpix_reduce_float16_f") :: MPIX_FLOAT16
  integer(c_int), protected, bind(C, name="mpix_reduce_bfloat16_f") :: MPIX_BFLOAT16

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
  end interface
end module
