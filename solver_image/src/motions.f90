!> Where the body is. It turns about its own origin, the pivot.
module motions
  use basics, only: wp, pi, turned
  use settings, only: motion_t
  implicit none (type, external)
  private

  real(wp), parameter :: degree = pi/180

  type, public :: pose_t
    real(wp) :: pivot(2) = 0, velocity(2) = 0
    real(wp) :: turn(2) = [1, 0]  ! the cosine and sine of its angle
    real(wp) :: rate = 0  ! of turning
  end type pose_t

  public :: pose_at, to_body, to_mesh, rigid_velocity, moves, swept_box

contains

  pure type(pose_t) function pose_at(motion, time) result(pose)
    type(motion_t), intent(in) :: motion
    real(wp), intent(in) :: time
    real(wp) :: omega, angle

    omega = 2*pi*motion%frequency
    angle = degree*(motion%angle + motion%pitch*sin(omega*time)) + 2*motion%spin*time
    pose%pivot = [motion%surge, motion%heave]*sin(omega*time)
    pose%velocity = [motion%surge, motion%heave]*omega*cos(omega*time)
    pose%turn = [cos(angle), sin(angle)]
    pose%rate = degree*motion%pitch*omega*cos(omega*time) + 2*motion%spin
  end function pose_at

  pure function to_body(pose, point)
    type(pose_t), intent(in) :: pose
    real(wp), intent(in) :: point(2)
    real(wp) :: to_body(2)

    to_body = turned(point - pose%pivot, [pose%turn(1), -pose%turn(2)])
  end function to_body

  pure function to_mesh(pose, point)
    type(pose_t), intent(in) :: pose
    real(wp), intent(in) :: point(2)
    real(wp) :: to_mesh(2)

    to_mesh = pose%pivot + turned(point, pose%turn)
  end function to_mesh

  pure function rigid_velocity(pose, point)
    type(pose_t), intent(in) :: pose
    real(wp), intent(in) :: point(2)
    real(wp) :: rigid_velocity(2)

    rigid_velocity = pose%velocity + pose%rate*[pose%pivot(2) - point(2), point(1) - pose%pivot(1)]
  end function rigid_velocity

  pure logical function moves(motion)
    type(motion_t), intent(in) :: motion

    moves = any(abs([motion%spin, motion%surge, motion%heave, motion%pitch]) > 0)
  end function moves

  !> The lowest and the highest corner of all that the points ever cover.
  pure function swept_box(motion, points) result(box)
    type(motion_t), intent(in) :: motion
    real(wp), intent(in) :: points(:, :)
    real(wp) :: box(2, 2), angle, point(2)
    integer, parameter :: angles = 90
    integer :: at, k

    box(:, 1) = huge(1.0_wp)
    box(:, 2) = -huge(1.0_wp)
    do k = -angles, angles
      angle = degree*(motion%angle + merge(180.0_wp, motion%pitch, abs(motion%spin) > 0)*k/angles)
      do at = 1, size(points, 2)
        point = turned(points(:, at), [cos(angle), sin(angle)])
        box(:, 1) = min(box(:, 1), point)
        box(:, 2) = max(box(:, 2), point)
      end do
    end do
    box(:, 1) = box(:, 1) - abs([motion%surge, motion%heave])
    box(:, 2) = box(:, 2) + abs([motion%surge, motion%heave])
  end function swept_box

end module motions
