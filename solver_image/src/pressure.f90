!> The direct solve of the pressure equation, with no flux through any side.
!>
!> The eigenvectors of the second difference along y leave one tridiagonal system along x for each. As matrix products,
!> the transforms suit a mesh that is stretched both ways.
module pressure
  use basics, only: wp
  use grids, only: grid_t
  implicit none (type, external)
  private

  type, public :: poisson_t
    private
    real(wp), allocatable :: to_modes(:, :), from_modes(:, :)  ! (ny, ny)
    real(wp), allocatable :: per_pivot(:, :), modes(:, :)  ! (ny, nx)
    real(wp), allocatable :: left(:), right(:)  ! (nx): the weights of a cell's neighbours
  end type poisson_t

  interface
    subroutine dstev(job, n, diagonal, off_diagonal, vectors, rows, work, info)
      import :: wp
      implicit none (type, external)
      character(len=1), intent(in) :: job
      integer, intent(in) :: n, rows
      real(wp), intent(inout) :: diagonal(n), off_diagonal(n - 1)
      real(wp), intent(out) :: vectors(rows, n), work(2*n)
      integer, intent(out) :: info
    end subroutine dstev

    subroutine dgemm(turn_a, turn_b, m, n, k, alpha, a, a_rows, b, b_rows, beta, c, c_rows)
      import :: wp
      implicit none (type, external)
      character(len=1), intent(in) :: turn_a, turn_b
      integer, intent(in) :: m, n, k, a_rows, b_rows, c_rows
      real(wp), intent(in) :: alpha, beta, a(a_rows, k), b(b_rows, n)
      real(wp), intent(inout) :: c(c_rows, n)
    end subroutine dgemm
  end interface

  public :: poisson, solve

contains

  type(poisson_t) function poisson(grid)
    type(grid_t), intent(in) :: grid
    real(wp), allocatable :: eigenvalues(:), coupling(:), links(:), root(:), vectors(:, :), work(:), pivot(:)
    integer :: i, info

    associate (nx => grid%x%n, ny => grid%y%n)
      allocate (vectors(ny, ny), work(2*ny), poisson%per_pivot(ny, nx), poisson%modes(ny, nx))
      root = sqrt(grid%y%width(1:ny))  ! scaling by it makes the matrix symmetric
      links = [0.0_wp, grid%y%per_gap(1:ny - 1), 0.0_wp]
      eigenvalues = -(links(:ny) + links(2:))/root**2
      coupling = links(2:ny)/(root(:ny - 1)*root(2:))
      call dstev("V", ny, eigenvalues, coupling, vectors, ny, work, info)
      if (info /= 0) error stop "the eigenvectors of the mesh did not converge"
      eigenvalues(ny) = 0  ! the constant
      poisson%to_modes = transpose(vectors*spread(root, 2, ny))
      poisson%from_modes = vectors/spread(root, 2, ny)

      poisson%left = [0.0_wp, grid%x%per_gap(1:nx - 1)]*grid%x%per_width(1:nx)
      poisson%right = [grid%x%per_gap(1:nx - 1), 0.0_wp]*grid%x%per_width(1:nx)
      do i = 1, nx
        pivot = eigenvalues - poisson%left(i) - poisson%right(i)
        if (i > 1) pivot = pivot - poisson%left(i)*poisson%right(i - 1)*poisson%per_pivot(:, i - 1)
        if (i == nx) pivot(ny) = huge(1.0_wp)  ! pressure has no level of its own, so its mean in the last column is 0
        poisson%per_pivot(:, i) = merge(0.0_wp, 1/pivot, pivot >= huge(1.0_wp))
      end do
    end associate
  end function poisson

  !> Replaces the right-hand side in the cells of `field` by the solution.
  subroutine solve(solver, ny, nx, field)
    type(poisson_t), intent(inout) :: solver
    integer, intent(in) :: ny, nx
    real(wp), intent(inout) :: field(0:ny + 1, 0:nx + 1)
    integer :: i

    call dgemm("N", "N", ny, nx, ny, 1.0_wp, solver%to_modes, ny, field(1, 1), ny + 2, 0.0_wp, solver%modes, ny)
    associate (modes => solver%modes, per_pivot => solver%per_pivot)
      modes(:, 1) = modes(:, 1)*per_pivot(:, 1)
      do i = 2, nx
        modes(:, i) = (modes(:, i) - solver%left(i)*modes(:, i - 1))*per_pivot(:, i)
      end do
      do i = nx - 1, 1, -1
        modes(:, i) = modes(:, i) - solver%right(i)*per_pivot(:, i)*modes(:, i + 1)
      end do
    end associate
    call dgemm("N", "N", ny, nx, ny, 1.0_wp, solver%from_modes, ny, solver%modes, ny, 0.0_wp, field(1, 1), ny + 2)
  end subroutine solve

end module pressure
