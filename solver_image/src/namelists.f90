!> The text of the input. Fortran's own read stops at the / of 1/2, and takes the last of two values, without a word.
module namelists
  use basics, only: failure_t, fail, bad_input, byte_order_mark
  implicit none (type, external)
  private

  integer, parameter :: most_bytes = 2*2**20, longest_name = 64

  public :: read_group

contains

  !> The one &case group, as a single line with no comments.
  subroutine read_group(unit, group, failure)
    integer, intent(in) :: unit
    character(len=:), allocatable, intent(out) :: group
    type(failure_t), intent(inout) :: failure
    character(len=:), allocatable :: bare

    group = whole_text(unit)
    if (len(group) > most_bytes) then
      call fail(failure, bad_input, "the input is larger than 2 MB; give fewer points, or fewer digits")
      return
    end if
    if (index(group, byte_order_mark) == 1) group = group(len(byte_order_mark) + 1:)
    call strip(group, bare)
    bare = trim(adjustl(bare))
    if (index(bare, "&case ") /= 1 .or. scan(bare, "&$", back=.true.) /= 1 .or. index(bare, "/") /= len(bare)) then
      call fail(failure, bad_input, "cannot read the input; give one &case group and end it with its only /, "// &
                "so put paths in quotes and write fractions as decimals")
    end if
    call check_names(bare, failure)
  end subroutine read_group

  !> It stops soon after `most_bytes`.
  function whole_text(unit) result(text)
    integer, intent(in) :: unit
    character(len=:), allocatable :: text
    integer, parameter :: piece = 128
    integer :: length, added, status

    allocate (character(len=most_bytes + piece + 1) :: text)
    length = 0
    do while (length <= most_bytes)
      read (unit, "(a)", advance="no", size=added, iostat=status) text(length + 1:length + piece)
      length = length + added
      if (status == 0) cycle
      if (.not. is_iostat_eor(status)) exit
      length = length + 1
      text(length:length) = new_line(text)
    end do
    text = text(:length)
  end function whole_text

  !> Blanks comments and control characters. `bare` is the same in lower case, with what is in quotes blanked too.
  pure subroutine strip(text, bare)
    character(len=:), allocatable, intent(inout) :: text
    character(len=:), allocatable, intent(out) :: bare
    character(len=1) :: closing  ! what ends the comment or the quotation that is open
    integer :: k

    bare = repeat(" ", len(text))
    closing = " "
    do k = 1, len(text)
      associate (letter => text(k:k))
        if (closing == " ") then
          if (letter == "!") closing = new_line(text)
          if (scan(letter, "'""") > 0) closing = letter
          if (letter > " " .and. letter /= "!") bare(k:k) = letter
          if (letter >= "A" .and. letter <= "Z") bare(k:k) = achar(iachar(letter) + iachar("a") - iachar("A"))
        else if (letter == closing) then
          closing = " "
        end if
        if (letter < " " .or. closing == new_line(text)) letter = " "
      end associate
    end do
  end subroutine strip

  !> Refuses a name that is given twice. Single items of an array, such as points(3), are not compared.
  subroutine check_names(bare, failure)
    character(len=*), intent(in) :: bare
    type(failure_t), intent(inout) :: failure
    integer, parameter :: most_names = 100  ! more than there are, so the read will refuse one of them
    character(len=longest_name) :: names(most_names)
    integer :: found, start, k, last

    found = 0
    start = 1
    do k = 1, len(bare)
      if (bare(k:k) /= "=" .or. found == most_names) cycle
      associate (before => bare(start:k - 1))
        last = len_trim(before)
        names(found + 1) = before(scan(before(:last), " ,;", back=.true.) + 1:last)
      end associate
      start = k + 1
      if (scan(names(found + 1), ")") > 0) cycle
      found = found + 1
      if (all(names(:found - 1) /= names(found))) cycle
      call fail(failure, bad_input, trim(names(found))//": is given twice; remove one")
    end do
  end subroutine check_names

end module namelists
