! The MPIX names for programs that use mpi_f08. MPI_Init sets the handles.
module mpix_reduce_f08
  use, intrinsic :: iso_c_binding, only: c_int
  use mpi_f08, only: MPI_Datatype, MPI_Op
  implicit none
  private
  public :: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_FLOAT16, MPIX_BFLOAT16, MPIX_Op_identity

  type(MPI_Op), protected, bind(C, name="mpix_reduce_avg_f") :: MPIX_AVG
  type(MPI_Op), protected, bind(C, name="mpix_reduce_sum_wide_f") :: MPIX_SUM_WIDE
  type(MPI_Op), protected, bind(C, name="mpix_reduce_max_f") :: MPIX_MAX
  type(MPI_Op), protected, bind(C, name="mpix_reduce_min_f") :: MPIX_MIN
  type(MPI_Datatype), protected, bind(C, name="mpix_reduce_float16_f") :: MPIX_FLOAT16
  type(MPI_Datatype), protected, bind(C, name="mpix_reduce_bfloat16_f") :: MPIX_BFLOAT16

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
  end interface
end module
