!> The three stages of a time step: the low-storage Runge-Kutta scheme of Spalart, Moser and Rogers (1991).
module stages
  use basics, only: wp
  implicit none (type, external)
  private

  !> A stage adds `now` times the present rate and `before` times that of the stage before.
  type, public :: stage_t
    real(wp) :: now, before
    real(wp) :: length  ! their sum: the time that it covers
  end type stage_t

  public :: stages_of

contains

  pure function stages_of(step) result(three)
    real(wp), intent(in) :: step
    type(stage_t) :: three(3)

    three%now = step*[8/15.0_wp, 5/12.0_wp, 3/4.0_wp]
    three%before = step*[0.0_wp, -17/60.0_wp, -5/12.0_wp]
    three%length = three%now + three%before
  end function stages_of

end module stages
