!> The means of a run's quantities over equal intervals, and over the final window.
module histories
  use basics, only: wp
  implicit none (type, external)
  private

  type, public :: history_t
    real(wp) :: end_time, window
    real(wp), allocatable :: samples(:, :)  ! (intervals, quantities)
    real(wp), allocatable :: means(:)
  end type history_t

  public :: history, record

contains

  pure type(history_t) function history(end_time, window, intervals, quantities)
    real(wp), intent(in) :: end_time, window
    integer, intent(in) :: intervals, quantities

    history%end_time = end_time
    history%window = window
    allocate (history%samples(intervals, quantities), history%means(quantities), source=0.0_wp)
  end function history

  !> `values` hold from one time to another.
  pure subroutine record(past, from, to, values)
    type(history_t), intent(inout) :: past
    real(wp), intent(in) :: from, to, values(:)
    real(wp) :: interval
    integer :: k

    interval = past%end_time/size(past%samples, 1)
    do k = max(floor(from/interval), 0) + 1, min(ceiling(to/interval), size(past%samples, 1))
      past%samples(k, :) = past%samples(k, :) + values*share(k*interval, interval)
    end do
    past%means = past%means + values*share(past%end_time, past%window)

  contains

    pure real(wp) function share(until, length)
      real(wp), intent(in) :: until, length

      share = max(min(to, until) - max(from, until - length), 0.0_wp)/length
    end function share

  end subroutine record

end module histories
