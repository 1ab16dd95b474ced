!> The direct solve of the pressure equation, with no flux through any side.
!>
!> The eigenvectors of the second difference along y leave one tridiagonal system along x for each. As matrix products,
!> the transforms suit a mesh that is stretched both ways. They are most of a step's work, so they are in single
!> precision: they only give a small change of pressure, and the next solve removes what this one leaves.
module pressure
  use, intrinsic :: iso_fortran_env, only: real32
  use basics, only: wp
  use grids, only: grid_t
  implicit none (type, external)
  private

  type, public :: poisson_t
    private
    real(real32), allocatable :: to_modes(:, :), from_modes(:, :)  ! (ny, ny)
    real(real32), allocatable :: modes(:, :)  ! (ny, nx)
    real(wp), allocatable :: per_pivot(:, :)  ! (ny, nx)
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

    subroutine sgemm(turn_a, turn_b, m, n, k, alpha, a, a_rows, b, b_rows, beta, c, c_rows)
      import :: real32
      implicit none (type, external)
      character(len=1), intent(in) :: turn_a, turn_b
      integer, intent(in) :: m, n, k, a_rows, b_rows, c_rows
      real(real32), intent(in) :: alpha, beta, a(a_rows, k), b(b_rows, n)
      real(real32), intent(inout) :: c(c_rows, n)
    end subroutine sgemm
  end interface

  public :: poisson, solve, narrowed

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
      where (abs(vectors) < 1e-15_wp) vectors = 0  ! subnormal products are slow
      poisson%to_modes = real(transpose(vectors*spread(root, 2, ny)), real32)
      poisson%from_modes = real(vectors/spread(root, 2, ny), real32)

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

  !> Replaces the right-hand side in `field` by the solution.
  subroutine solve(solver, ny, nx, field)
    type(poisson_t), intent(inout) :: solver
    integer, intent(in) :: ny, nx
    real(real32), intent(inout) :: field(ny, nx)
    real(wp) :: column(ny)
    integer :: i

    call sgemm("N", "N", ny, nx, ny, 1.0_real32, solver%to_modes, ny, field, ny, 0.0_real32, solver%modes, ny)
    associate (modes => solver%modes, per_pivot => solver%per_pivot)
      column = 0
      do i = 1, nx
        column = (modes(:, i) - solver%left(i)*column)*per_pivot(:, i)
        modes(:, i) = narrowed(column)
      end do
      do i = nx - 1, 1, -1
        column = modes(:, i) - solver%right(i)*per_pivot(:, i)*column
        modes(:, i) = narrowed(column)
      end do
    end associate
    call sgemm("N", "N", ny, nx, ny, 1.0_real32, solver%from_modes, ny, solver%modes, ny, 0.0_real32, field, ny)
  end subroutine solve

  !> To single precision, without the subnormal numbers that a quickly fading mode would give.
  elemental real(real32) function narrowed(number)
    real(wp), intent(in) :: number

    narrowed = real(merge(0.0_wp, number, abs(number) < 1e-22_wp), real32)
  end function narrowed

end module pressure
