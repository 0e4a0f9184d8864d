"""Calls the closure from Python: from_python.py libclosure_model.so closure.onnx

The flux crosses by DLPack, without a copy, which works for the arrays of PyTorch and JAX as for NumPy's.
"""

import ctypes
import os
import sys
from ctypes import c_char_p, c_int64, c_void_p, py_object

import numpy  # type: ignore[import-not-found]

library = ctypes.CDLL(os.path.abspath(sys.argv[1]))


def declare(owner: ctypes.CDLL, name: str, result: type | None, *arguments: type) -> None:
    function = getattr(owner, name)
    function.restype, function.argtypes = result, arguments


declare(library, "closure_error", c_char_p)
declare(library, "closure_load", c_void_p, c_char_p)
declare(library, "closure_free", None, c_void_p)
declare(library, "closure_linearize", ctypes.c_int, c_void_p, c_int64, c_void_p, c_void_p, c_void_p)
declare(library, "closure_flux", c_void_p, c_void_p, c_void_p)
declare(ctypes.pythonapi, "PyCapsule_GetPointer", c_void_p, py_object, c_char_p)
declare(ctypes.pythonapi, "PyCapsule_New", py_object, c_void_p, c_char_p, c_void_p)

CAPSULE_NAME = b"dltensor"


def checked(result: int | None) -> int:
    if not result:
        raise RuntimeError(library.closure_error().decode(errors="replace"))
    return result


class Managed:
    """A DLManagedTensor, which one `from_dlpack` must take over."""

    def __init__(self, pointer: int) -> None:
        self.pointer = pointer

    def __dlpack__(self, **_: object) -> object:
        return ctypes.pythonapi.PyCapsule_New(self.pointer, CAPSULE_NAME, None)

    def __dlpack_device__(self) -> tuple[int, int]:
        return 1, 0  # the host


model = checked(library.closure_load(os.fsencode(sys.argv[2])))
state = numpy.array([[0.1, -0.4, 0.7], [-0.5, 0.2, 1.5]])

capsule = numpy.asfortranarray(state).__dlpack__()  # Any strides will do.
given = ctypes.pythonapi.PyCapsule_GetPointer(capsule, CAPSULE_NAME)
flux = numpy.from_dlpack(Managed(checked(library.closure_flux(model, given))))

# The plain C interface takes packed arrays.
values, slopes = numpy.empty((2, 2)), numpy.empty((2, 3, 2))
checked(library.closure_linearize(model, len(state), state.ctypes.data, values.ctypes.data, slopes.ctypes.data))
library.closure_free(model)

for cell, i in numpy.ndindex(flux.shape):
    print(f"flux {flux[cell, i]:9.6f}, slopes", *(f"{slope:9.6f}" for slope in slopes[cell, :, i]))
