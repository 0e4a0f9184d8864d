#pragma once

#include <utility>

#include <statigrad/fft/lift.hpp>
#include <statigrad/ops/concat.hpp>
#include <statigrad/ops/exponential.hpp>
#include <statigrad/ops/power.hpp>
#include <statigrad/ops/trigonometric.hpp>

// From real arrays to complex ones and back.
namespace statigrad {
namespace detail {
namespace ir {

constexpr Value part_of_pairs(Value x, int part) {
  constexpr const char* rule = "the operand must be float or double, and its last extent 2";
  if (!x.graph().require(is_floating(x.dtype()) && x.rank() > 0, rule)) return x;
  x.graph().require_equal(x[-1], 2, rule);
  return select_position(x, -1, part);
}

}  // namespace ir

struct FromParts {
  static constexpr auto of(const auto& real, const auto& imag) {
    return apply_for_parts<"complex", ir::complex_part>(real, imag);
  }
};
struct FromPolar {
  static constexpr auto of(const auto& size, const auto& angle) {
    return make_complex(size * statigrad::cos(angle), size * statigrad::sin(angle));
  }
};
struct FromPairs {
  static constexpr auto of(const auto& x) { return apply_for_parts<"view_as_complex", ir::part_of_pairs>(x); }
};
struct ToPairs {
  static constexpr auto of(const auto& z) { return statigrad::stack<-1>(as_complex(z).real, as_complex(z).imag); }
};
struct RealPart {
  static constexpr auto of(const auto& z) { return as_complex(z).real; }
};
struct ImagPart {
  static constexpr auto of(const auto& z) { return as_complex(z).imag; }
};
struct Conjugate {
  static constexpr auto of(const ArrayOperand auto& x) { return x; }
  static constexpr auto of(const auto& z) { return make_complex(z.real, -z.imag); }
};
struct ComplexModulus {
  static constexpr auto of(const auto& z) { return apply<Op<"abs", ir::hypot>>(z.real, z.imag); }
};
struct ComplexAngle {
  static constexpr auto of(const auto& z) { return statigrad::atan2(as_complex(z).imag, as_complex(z).real); }
};
struct ComplexExp {
  static constexpr auto of(const auto& z) { return FromPolar::of(statigrad::exp(z.real), z.imag); }
};
struct ComplexLog {
  static constexpr auto of(const auto& z) {
    return make_complex(statigrad::log(ComplexModulus::of(z)), ComplexAngle::of(z));
  }
};
struct ComplexRoot {
  static constexpr auto of(const auto& z) {
    return FromPolar::of(statigrad::sqrt(ComplexModulus::of(z)), ComplexAngle::of(z) / 2);
  }
};

/// The standard library and Eigen have functions of these names for their own types.
template <class X>
concept OwnArray = RealOrComplex<X> && !Foreign<X>;

template <class X>
inline constexpr bool is_complex_tensor = false;
template <class T, auto... E>
inline constexpr bool is_complex_tensor<Complex<Tensor<T, E...>>> = true;

}  // namespace detail

/// The complex array with these parts, which broadcast.
template <detail::Array Real, detail::Array Imag>
constexpr auto complex(Real&& real, Imag&& imag) {
  return detail::lift<detail::FromParts>(std::forward<Real>(real), std::forward<Imag>(imag));
}

/// The complex array with this absolute value and this angle, which broadcast.
template <detail::Array Size, detail::Array Angle>
constexpr auto polar(Size&& abs, Angle&& angle) {
  return detail::lift<detail::FromPolar>(std::forward<Size>(abs), std::forward<Angle>(angle));
}

/// The real part. That of a `ComplexTensor` is a tensor.
template <detail::OwnArray Z>
constexpr auto real(Z&& z) {
  if constexpr (detail::is_complex_tensor<std::remove_cvref_t<Z>>) {
    return z.real;
  } else {
    return detail::lift<detail::RealPart>(std::forward<Z>(z));
  }
}

/// The imaginary part, which for a real array is zero.
template <detail::OwnArray Z>
constexpr auto imag(Z&& z) {
  if constexpr (detail::is_complex_tensor<std::remove_cvref_t<Z>>) {
    return z.imag;
  } else {
    return detail::lift<detail::ImagPart>(std::forward<Z>(z));
  }
}

/// The complex conjugate.
template <detail::OwnArray Z>
constexpr auto conj(Z&& z) {
  return detail::lift<detail::Conjugate>(std::forward<Z>(z));
}

/// The angle with the real axis, from -pi to pi. Its gradient at 0 is 0.
template <detail::OwnArray Z>
constexpr auto angle(Z&& z) {
  return detail::lift<detail::ComplexAngle>(std::forward<Z>(z));
}

template <detail::ComplexOperands Z>
constexpr auto abs(Z&& z) {
  return detail::lift<detail::ComplexModulus>(std::forward<Z>(z));
}

template <detail::ComplexOperands Z>
constexpr auto exp(Z&& z) {
  return detail::lift<detail::ComplexExp>(std::forward<Z>(z));
}

template <detail::ComplexOperands Z>
constexpr auto log(Z&& z) {
  return detail::lift<detail::ComplexLog>(std::forward<Z>(z));
}

template <detail::ComplexOperands Z>
constexpr auto sqrt(Z&& z) {
  return detail::lift<detail::ComplexRoot>(std::forward<Z>(z));
}

/// Reads `[..., 2]` as the real and imaginary parts of `[...]`, which is how an array of `std::complex` lies in memory.
template <detail::Array X>
constexpr auto view_as_complex(X&& x) {
  return detail::lift<detail::FromPairs>(std::forward<X>(x));
}

/// The real and imaginary parts side by side, along a new last axis.
template <detail::RealOrComplex Z>
constexpr auto view_as_real(Z&& z) {
  return detail::lift<detail::ToPairs>(std::forward<Z>(z));
}

// Generic code finds these through a complex expression, whose type may belong to this namespace alone.
namespace detail {
using statigrad::abs, statigrad::conj, statigrad::exp, statigrad::imag, statigrad::log, statigrad::real,
    statigrad::sqrt;
}  // namespace detail

}  // namespace statigrad
