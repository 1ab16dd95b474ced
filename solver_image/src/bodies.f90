!> The body with its deposit: patches of surface that gather mass, and the level set that they move.
module bodies
  use basics, only: wp, failure_t, fail, brief, too_thin
  use level_sets, only: level_set_t, segments_t, level_set, distance, normal, curvature, node, surface, redistance
  implicit none (type, external)
  private

  ! Lengths here are in cells of the flow's mesh.
  real(wp), parameter, public :: band = 3  ! the depth on both sides of a surface in which it is felt
  real(wp), parameter :: lattice = 0.5_wp
  real(wp), parameter :: growth_step = 0.05_wp  ! the level set moves when some patch has gathered this much
  real(wp), parameter :: smoothing = 0.6_wp  ! the width over which patches share their growth
  real(wp), parameter :: core_depth = 0.6_wp, longest_tip = 6

  !> In the body's own frame.
  type, public :: patch_t
    real(wp) :: centre(2), normal(2), length
    real(wp) :: curvature
    real(wp) :: thickness  ! of the deposit that the level set holds
    real(wp) :: gathered = 0  ! the thickness that it does not hold yet
  end type patch_t

  type, public :: body_t
    type(level_set_t) :: bare, covered
    type(segments_t) :: surface
    type(patch_t), allocatable :: patches(:)
    real(wp) :: h
    real(wp) :: area, first_moment(2), second_moment  ! about the pivot
  end type body_t

  public :: body, check_thickness, is_due_to_grow, grow, bend

contains

  !> `room` is the thickest deposit that it can take.
  pure type(body_t) function body(outline, h, room)
    real(wp), intent(in) :: outline(:, :), h, room

    body%h = h
    body%bare = level_set(outline, lattice*h, room + (band + 1)*h)
    body%covered = body%bare
    call survey(body)
  end function body

  !> A sharp tip or edge is allowed, but not a long part that falls between the nodes of the mesh.
  subroutine check_thickness(solid, outline, failure)
    type(body_t), intent(in) :: solid
    real(wp), intent(in) :: outline(:, :)
    type(failure_t), intent(inout) :: failure
    real(wp) :: point(2), side(2)
    integer :: k, step, steps, low(2), high(2)

    do k = 1, size(outline, 2)
      side = outline(:, mod(k, size(outline, 2)) + 1) - outline(:, k)
      steps = ceiling(norm2(side)/solid%h)
      do step = 0, steps - 1
        point = outline(:, k) + side*step/steps
        low = max(floor((point - longest_tip*solid%h - solid%bare%origin)/solid%bare%spacing), 0)
        high = min(low + nint(2*longest_tip/lattice) + 1, ubound(solid%bare%phi))
        if (has_core()) cycle
        call fail(failure, too_thin, "the body is thinner than the mesh resolves near ("//brief(point(1))//", "// &
                  brief(point(2))//"); thicken it to "//brief(2*solid%h)//", or use a finer mesh")
        return
      end do
    end do

  contains

    logical function has_core()
      integer :: i, j

      has_core = .true.
      do j = low(2), high(2)
        do i = low(1), high(1)
          if (solid%bare%phi(i, j) > -core_depth*solid%h) cycle
          if (norm2(node(solid%bare, i, j) - point) <= longest_tip*solid%h) return
        end do
      end do
      has_core = .false.
    end function has_core

  end subroutine check_thickness

  pure logical function is_due_to_grow(solid)
    type(body_t), intent(in) :: solid

    is_due_to_grow = any(abs(solid%patches%gathered) > growth_step*solid%h)
  end function is_due_to_grow

  !> Moves the level set by what the patches have gathered, carried along the normals. It never enters the bare body.
  pure subroutine grow(solid)
    type(body_t), intent(inout) :: solid
    real(wp), allocatable :: grown(:, :), x(:), y(:), length(:), gathered(:), weights(:)
    real(wp) :: foot(2), near, moved
    integer :: i, j

    near = 1.5_wp*solid%covered%spacing  ! the corners of every square that the surface cuts
    allocate (grown, source=solid%covered%phi)
    x = solid%patches%centre(1)
    y = solid%patches%centre(2)
    length = solid%patches%length
    gathered = solid%patches%gathered
    moved = near + 2*maxval(abs(gathered))
    do j = 0, ubound(grown, 2)
      do i = 0, ubound(grown, 1)
        if (abs(grown(i, j)) > moved) cycle
        foot = node(solid%covered, i, j)
        foot = foot - grown(i, j)*normal(solid%covered, foot)
        weights = length/(1 + ((x - foot(1))**2 + (y - foot(2))**2)/(3*(smoothing*solid%h)**2))**4
        grown(i, j) = min(grown(i, j) - sum(weights*gathered)/sum(weights), solid%bare%phi(i, j))
      end do
    end do
    call move_alloc(grown, solid%covered%phi)
    call redistance(solid%covered, surface(solid%covered), keep=near, reach=(band + 2)*solid%h)
    call survey(solid)
  end subroutine grow

  !> The curvature at a foot on the surface. It is taken just outside, where even a corner has one, and limited.
  pure real(wp) function bend(solid, foot, direction)
    type(body_t), intent(in) :: solid
    real(wp), intent(in) :: foot(2), direction(2)

    bend = curvature(solid%covered, foot + 0.5_wp*solid%h*direction, direction, 1.5_wp*solid%h)
    bend = min(max(bend, -0.3_wp/solid%h), 0.5_wp/solid%h)
  end function bend

  !> Cuts the surface into patches, and takes the solid's moments by Green's theorem.
  pure subroutine survey(solid)
    type(body_t), intent(inout) :: solid
    real(wp) :: wedge
    integer :: k

    solid%surface = surface(solid%covered)
    if (allocated(solid%patches)) deallocate (solid%patches)
    allocate (solid%patches(size(solid%surface%from, 2)))
    solid%area = 0
    solid%first_moment = 0
    solid%second_moment = 0
    do k = 1, size(solid%patches)
      associate (patch => solid%patches(k), a => solid%surface%from(:, k), b => solid%surface%to(:, k))
        patch%centre = (a + b)/2
        patch%length = norm2(b - a)
        patch%normal = normal(solid%covered, patch%centre)
        patch%curvature = bend(solid, patch%centre, patch%normal)
        patch%thickness = distance(solid%bare, patch%centre) - distance(solid%covered, patch%centre)
        wedge = (a(1)*b(2) - a(2)*b(1))/2
        solid%area = solid%area + wedge
        solid%first_moment = solid%first_moment + wedge*(a + b)/3
        solid%second_moment = solid%second_moment + wedge*(sum(a*a) + sum(a*b) + sum(b*b))/6
      end associate
    end do
  end subroutine survey

end module bodies
