!> The working precision, and the ways in which a run can end.
module basics
  use, intrinsic :: iso_fortran_env, only: real64
  implicit none (type, external)
  private

  integer, parameter, public :: wp = real64
  real(wp), parameter, public :: pi = acos(-1.0_wp)
  character(len=*), parameter, public :: byte_order_mark = char(239)//char(187)//char(191)

  ! Exit statuses. All but bad_input are the design's own fault. 1 and 2 are left to the Fortran runtime.
  integer, parameter, public :: bad_input = 3, self_crossing = 4, flat_outline = 5, leaves_domain = 6, too_thin = 7, &
                                unstable = 8, diverged = 9, overgrown = 10

  type, public :: failure_t
    integer :: status = 0
    character(len=:), allocatable :: message
  end type failure_t

  public :: fail, brief, cross, turned

contains

  !> Keeps the first failure, so that checks can follow each other.
  subroutine fail(failure, status, message)
    type(failure_t), intent(inout) :: failure
    integer, intent(in) :: status
    character(len=*), intent(in) :: message

    if (failure%status == 0) failure = failure_t(status, message)
  end subroutine fail

  !> A number for a message.
  function brief(number) result(text)
    real(wp), intent(in) :: number
    character(len=:), allocatable :: text
    character(len=32) :: buffer

    write (buffer, "(g0.4)") number
    if (abs(number) >= 1e3_wp .and. abs(number) < 2e9_wp) write (buffer, "(i0)") nint(number)
    text = trim(buffer)
    if (scan(text, "E") == 0 .and. scan(text, ".") > 0) then
      text = text(:verify(text, "0", back=.true.))
      if (text(len(text):) == ".") text = text(:len(text) - 1)
    end if
  end function brief

  pure real(wp) function cross(a, b)
    real(wp), intent(in) :: a(2), b(2)

    cross = a(1)*b(2) - a(2)*b(1)
  end function cross

  !> A vector turned anticlockwise by the angle whose cosine and sine are `turn`.
  pure function turned(vector, turn)
    real(wp), intent(in) :: vector(2), turn(2)
    real(wp) :: turned(2)

    turned = [turn(1)*vector(1) - turn(2)*vector(2), turn(2)*vector(1) + turn(1)*vector(2)]
  end function turned

end module basics
