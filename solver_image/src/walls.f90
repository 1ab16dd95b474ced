!> A solid as the mesh sees it, and no slip on its surface.
!>
!> A velocity next to the wall has a shorter arm in its viscous stencil. That changes only the centre weight, which is
!> taken implicitly, so the pressure equation stays as it is (Luchini et al., 2025).
module walls
  use basics, only: wp, cross
  use bodies, only: band
  use grids, only: grid_t, fine_cell, position, at_centres, at_u, at_v
  use level_sets, only: level_set_t, distance
  use motions, only: pose_t, to_body, rigid_velocity
  implicit none (type, external)
  private

  real(wp), parameter :: solid = 1e30_wp  ! the drag on a node inside the wall

  type, public :: wall_t
    type(pose_t) :: pose
    integer :: low(2) = 1, high(2) = 0  ! the cells (j, i) that it may touch
    real(wp), allocatable :: phi(:, :)  ! the distance to it at their centres, and one cell further out
    real(wp), allocatable :: drag(:, :, :)  ! at u and v: the sum of 1/(d h) - 1/h² over the arms that it cuts at d
    real(wp), allocatable, private :: at_faces(:, :)
  end type wall_t

  public :: place, hold

contains

  !> `box` holds the lowest and the highest corner of the solid.
  pure subroutine place(wall, grid, set, pose, box)
    type(wall_t), intent(inout) :: wall
    type(grid_t), intent(in) :: grid
    type(level_set_t), intent(in) :: set
    type(pose_t), intent(in) :: pose
    real(wp), intent(in) :: box(2, 2)
    integer :: i, j

    if (.not. allocated(wall%phi)) then
      allocate (wall%phi(0:grid%y%n + 1, 0:grid%x%n + 1), wall%at_faces(0:grid%y%n + 1, 0:grid%x%n + 1))
      allocate (wall%drag(0:grid%y%n + 1, 0:grid%x%n + 1, 2))
    end if
    wall%pose = pose
    associate (h => grid%h, low => wall%low, high => wall%high)
      low = [fine_cell(grid%y, h, box(2, 1) - (band - 1)*h), fine_cell(grid%x, h, box(1, 1) - (band - 1)*h)]
      high = [fine_cell(grid%y, h, box(2, 2) + (band - 1)*h), fine_cell(grid%x, h, box(1, 2) + (band - 1)*h)]
      do i = low(2) - 1, high(2) + 1
        do j = low(1) - 1, high(1) + 1
          wall%phi(j, i) = distance(set, to_body(pose, position(grid, at_centres, j, i)))
        end do
      end do
    end associate
    call cut_arms(wall, grid, set, at_u, 1)
    call cut_arms(wall, grid, set, at_v, 2)
  end subroutine place

  pure subroutine cut_arms(wall, grid, set, faces, component)
    type(wall_t), intent(inout) :: wall
    type(grid_t), intent(in) :: grid
    type(level_set_t), intent(in) :: set
    real(wp), intent(in) :: faces(2)
    integer, intent(in) :: component
    real(wp) :: beyond
    integer :: i, j

    associate (phi => wall%at_faces, low => wall%low, high => wall%high)
      do i = low(2) - 1, high(2) + 1
        do j = low(1) - 1, high(1) + 1
          phi(j, i) = wall%phi(j, i)  ! further from the wall, only the sign matters
          if (abs(phi(j, i)) < 1.6_wp*grid%h) phi(j, i) = distance(set, to_body(wall%pose, position(grid, faces, j, i)))
        end do
      end do
      do i = low(2), high(2)
        do j = low(1), high(1)
          ! With the distance linear along an arm, h/d - 1 is the far end's depth over this node's height.
          beyond = min(phi(j - 1, i), 0.0_wp) + min(phi(j + 1, i), 0.0_wp) &
                   + min(phi(j, i - 1), 0.0_wp) + min(phi(j, i + 1), 0.0_wp)
          wall%drag(j, i, component) = merge(-beyond/(max(phi(j, i), 1e-12_wp)*grid%h**2), solid, phi(j, i) > 0)
        end do
      end do
    end associate
  end subroutine cut_arms

  !> Drags one component of the velocity towards the wall's, for a time. Adds what the wall gains to `impulse`: along
  !> x, along y, and about its pivot.
  pure subroutine hold(wall, grid, velocity, component, viscosity_time, impulse)
    type(wall_t), intent(in) :: wall
    type(grid_t), intent(in) :: grid
    real(wp), intent(inout), contiguous :: velocity(0:, 0:)
    integer, intent(in) :: component
    real(wp), intent(in) :: viscosity_time
    real(wp), intent(inout) :: impulse(3)
    real(wp) :: point(2), own(2), taken(2), stiffness
    integer :: i, j

    taken = 0
    do i = wall%low(2), min(wall%high(2), grid%x%n + component - 2)  ! the domain's own sides are left alone
      do j = wall%low(1), min(wall%high(1), grid%y%n + 1 - component)
        if (wall%drag(j, i, component) <= 0) cycle
        point = position(grid, merge(at_u, at_v, component == 1), j, i)
        own = rigid_velocity(wall%pose, point)
        stiffness = viscosity_time*wall%drag(j, i, component)
        taken(component) = (velocity(j, i) - own(component))*stiffness/(1 + stiffness)
        velocity(j, i) = velocity(j, i) - taken(component)
        impulse = impulse + grid%h**2*[taken, cross(point - wall%pose%pivot, taken)]
      end do
    end do
  end subroutine hold

end module walls
