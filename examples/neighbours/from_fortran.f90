! Calls the closure from Fortran, on its own column-major arrays: from_fortran closure.onnx
program from_fortran
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    type(c_ptr) function closure_load(path) bind(c)
      import
      character(kind=c_char), intent(in) :: path(*)
    end function

    subroutine closure_free(model) bind(c)
      import
      type(c_ptr), value :: model
    end subroutine

    integer(c_int) function closure_linearize(model, cells, state, flux, slopes) bind(c)
      import
      type(c_ptr), value :: model
      integer(c_int64_t), value :: cells
      real(c_double), intent(in) :: state(3, cells)
      real(c_double), intent(out) :: flux(2, cells), slopes(2, 3, cells)
    end function

    type(c_ptr) function closure_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

  integer(c_int64_t), parameter :: cells = 2
  real(c_double) :: state(3, cells), flux(2, cells), slopes(2, 3, cells)
  character(len=4096) :: path = "closure.onnx"
  type(c_ptr) :: model
  integer(c_int64_t) :: c, i

  state(:, 1) = [0.1d0, -0.4d0, 0.7d0]
  state(:, 2) = [-0.5d0, 0.2d0, 1.5d0]

  if (command_argument_count() > 0) call get_command_argument(1, path)
  model = closure_load(trim(path) // c_null_char)
  if (.not. c_associated(model)) call stop_with_error()
  if (closure_linearize(model, cells, state, flux, slopes) == 0) call stop_with_error()
  do c = 1, cells
    do i = 1, 2
      print "(a, f9.6, a, 3f10.6)", "flux ", flux(i, c), ", slopes", slopes(i, :, c)
    end do
  end do
  call closure_free(model)

contains

  subroutine stop_with_error()
    character(kind=c_char), pointer :: message(:)
    call c_f_pointer(closure_error(), message, [strlen(closure_error())])
    print "(*(a))", message
    stop 1
  end subroutine

end program
