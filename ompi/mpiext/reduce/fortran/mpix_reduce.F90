! The MPIX names for programs that use the mpi module or mpif.h, and with -DMPIX_F08 for those that
! use mpi_f08. MPI_Init sets the handles. It only names what the C library defines, so that
! programs need no object file of it.

! gfortran.c says why gfortran does without bind(C). Its descriptors also tell a mask's kind.
#ifdef __GFORTRAN__
#define BINDING(label)
#define ANY_LOGICAL type(*)
#else
#define BINDING(label) bind(C, name=label)
#define ANY_LOGICAL logical
#endif

#ifdef MPIX_F08
#define HANDLE(name) type(name)
module mpix_reduce_f08
  use mpi_f08, only: MPI_Comm, MPI_Datatype, MPI_Op
#else
#define HANDLE(name) integer(c_int)
module mpix_reduce
#endif
  use, intrinsic :: iso_c_binding, only: c_double, c_float, c_int, c_int64_t, c_intptr_t, c_ptr
  implicit none
  private
  public :: MPIX_AVG, MPIX_SUM_WIDE, MPIX_MAX, MPIX_MIN, MPIX_FLOAT16, MPIX_BFLOAT16, MPIX_Op_identity
  public :: MPIX_SUM_EXACT_OP, MPIX_EXACT_TYPE, MPIX_Sum_exact, MPIX_Dot_exact, MPIX_Dotc_exact
  public :: MPIX_Exact, MPIX_Exact_add, MPIX_Exact_add_dot, MPIX_Exact_merge, MPIX_Exact_round, operator(+)
  public :: MPIX_Alloc_shared, MPIX_Free_shared

  HANDLE(MPI_Op), protected, bind(C, name="mpix_reduce_avg_f") :: MPIX_AVG
  HANDLE(MPI_Op), protected, bind(C, name="mpix_reduce_sum_wide_f") :: MPIX_SUM_WIDE
  HANDLE(MPI_Op), protected, bind(C, name="mpix_reduce_max_f") :: MPIX_MAX
  HANDLE(MPI_Op), protected, bind(C, name="mpix_reduce_min_f") :: MPIX_MIN
  HANDLE(MPI_Datatype), protected, bind(C, name="mpix_reduce_float16_f") :: MPIX_FLOAT16
  HANDLE(MPI_Datatype), protected, bind(C, name="mpix_reduce_bfloat16_f") :: MPIX_BFLOAT16
  ! C's MPIX_SUM_EXACT and MPIX_EXACT. Fortran could not tell those from MPIX_Sum_exact and MPIX_Exact.
  HANDLE(MPI_Op), protected, bind(C, name="mpix_reduce_sum_exact_f") :: MPIX_SUM_EXACT_OP
  HANDLE(MPI_Datatype), protected, bind(C, name="mpix_reduce_exact_f") :: MPIX_EXACT_TYPE

  ! Starts as the empty sum; assign MPIX_Exact() to empty it again.
  type, bind(C) :: MPIX_Exact
    integer(c_int64_t) :: opaque(136) = 0
  end type

  interface
    subroutine MPIX_Op_identity(buf, count, datatype, op, ierror) bind(C, name="mpix_op_identity_f")
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: buf
      type(*), dimension(*) :: buf
      integer(c_int), intent(in) :: count
      HANDLE(MPI_Datatype), intent(in) :: datatype
      HANDLE(MPI_Op), intent(in) :: op
      integer(c_int), optional, intent(out) :: ierror
    end subroutine

    subroutine MPIX_Alloc_shared(size, comm, baseptr, ierror) bind(C, name="mpix_alloc_shared_f")
      import
      integer(c_intptr_t), intent(in) :: size
      HANDLE(MPI_Comm), intent(in) :: comm
      type(c_ptr), intent(out) :: baseptr
      integer(c_int), optional, intent(out) :: ierror
    end subroutine

    subroutine MPIX_Free_shared(base, ierror) bind(C, name="mpix_free_shared_f")
      import
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      type(*), dimension(*) :: base
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  ! With dim, the result has the other dimensions of x. Without it, the last dimension of x counts
  ! the fields if the result is an array.
  interface MPIX_Sum_exact
    subroutine mpix_sum_exact_gnu(x, sums, comm, ierror, mask, dim) BINDING("mpix_sum_exact_dim_f")
      import
      type(*), intent(in) :: x(..)
      type(*), intent(inout) :: sums(..)
      HANDLE(MPI_Comm), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      ANY_LOGICAL, optional, intent(in) :: mask(..)
      integer(c_int), optional, intent(in) :: dim
    end subroutine
  end interface

  interface MPIX_Dot_exact
    subroutine mpix_dot_exact_gnu(x, y, dots, comm, ierror, mask, dim) BINDING("mpix_dot_exact_dim_f")
      import
      type(*), intent(in) :: x(..), y(..)
      type(*), intent(inout) :: dots(..)
      HANDLE(MPI_Comm), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      ANY_LOGICAL, optional, intent(in) :: mask(..)
      integer(c_int), optional, intent(in) :: dim
    end subroutine
  end interface

  ! Conjugates x, as dot_product does.
  interface MPIX_Dotc_exact
    subroutine mpix_dotc_exact_gnu(x, y, dots, comm, ierror, mask, dim) BINDING("mpix_dotc_exact_dim_f")
      import
      type(*), intent(in) :: x(..), y(..)
      type(*), intent(inout) :: dots(..)
      HANDLE(MPI_Comm), intent(in) :: comm
      integer(c_int), optional, intent(out) :: ierror
      ANY_LOGICAL, optional, intent(in) :: mask(..)
      integer(c_int), optional, intent(in) :: dim
    end subroutine
  end interface

  interface MPIX_Exact_add
    subroutine mpix_exact_add_gnu(acc, x, ierror, mask) BINDING("mpix_exact_add_f")
      import
      type(MPIX_Exact), intent(inout) :: acc
      type(*), intent(in) :: x(..)
      integer(c_int), optional, intent(out) :: ierror
      ANY_LOGICAL, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  interface MPIX_Exact_add_dot
    subroutine mpix_exact_add_dot_gnu(acc, x, y, ierror, mask) BINDING("mpix_exact_add_dot_f")
      import
      type(MPIX_Exact), intent(inout) :: acc
      type(*), intent(in) :: x(..), y(..)
      integer(c_int), optional, intent(out) :: ierror
      ANY_LOGICAL, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  ! It is elemental so that OpenMP can reduce arrays, and so it cannot be bind(C).
  interface
    elemental subroutine MPIX_Exact_merge(acc, other)
      import
      type(MPIX_Exact), intent(inout) :: acc
      type(MPIX_Exact), intent(in) :: other
    end subroutine
  end interface

  interface MPIX_Exact_round
    subroutine mpix_exact_round_gnu(acc, result, ierror) BINDING("mpix_exact_round_f")
      import
      type(MPIX_Exact), intent(in) :: acc
      type(*), intent(inout) :: result(..)
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface operator(+)
    type(MPIX_Exact) function exact_plus_exact(acc, other) bind(C, name="mpix_exact_plus_exact_f")
      import
      type(MPIX_Exact), intent(in) :: acc, other
    end function

    type(MPIX_Exact) function exact_plus_float(acc, x) bind(C, name="mpix_exact_plus_float_f")
      import
      type(MPIX_Exact), intent(in) :: acc
      real(c_float), intent(in) :: x
    end function

    type(MPIX_Exact) function exact_plus_double(acc, x) bind(C, name="mpix_exact_plus_double_f")
      import
      type(MPIX_Exact), intent(in) :: acc
      real(c_double), intent(in) :: x
    end function
  end interface

  !$omp declare reduction(+ : MPIX_Exact : MPIX_Exact_merge(omp_out, omp_in))
end module
