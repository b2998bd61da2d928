  ! What both modules declare alike, because it holds no MPI handle.
  public :: MPIX_Exact, MPIX_Exact_add, MPIX_Exact_add_dot, MPIX_Exact_round, MPIX_Free_shared

  ! Starts as the empty sum; assign MPIX_Exact() to empty it again.
  type, bind(C) :: MPIX_Exact
    integer(c_int64_t) :: opaque(136) = 0
  end type

  interface MPIX_Exact_add
    subroutine exact_add(acc, x, ierror, mask) bind(C, name="mpix_exact_add_f")
      import :: c_int, MPIX_Exact
      type(MPIX_Exact), intent(inout) :: acc
      type(*), intent(in) :: x(..)
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  interface MPIX_Exact_add_dot
    subroutine exact_add_dot(acc, x, y, ierror, mask) bind(C, name="mpix_exact_add_dot_f")
      import :: c_int, MPIX_Exact
      type(MPIX_Exact), intent(inout) :: acc
      type(*), intent(in) :: x(..), y(..)
      integer(c_int), optional, intent(out) :: ierror
      logical, optional, intent(in) :: mask(..)
    end subroutine
  end interface

  interface MPIX_Exact_round
    subroutine exact_round(acc, result, ierror) bind(C, name="mpix_exact_round_f")
      import :: c_int, MPIX_Exact
      type(MPIX_Exact), intent(in) :: acc
      type(*), intent(inout) :: result(..)
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface

  interface
    subroutine MPIX_Free_shared(base, ierror) bind(C, name="mpix_free_shared_f")
      import :: c_int
      !GCC$ ATTRIBUTES NO_ARG_CHECK :: base
      type(*), dimension(*) :: base
      integer(c_int), optional, intent(out) :: ierror
    end subroutine
  end interface
