#pragma once

#include <cstddef>
#include <utility>

#include <statigrad/fft/lift.hpp>
#include <statigrad/ops/arithmetic.hpp>
#include <statigrad/ops/einsum.hpp>
#include <statigrad/ops/matmul.hpp>
#include <statigrad/ops/piecewise.hpp>
#include <statigrad/ops/stop_gradient.hpp>

// The operators, `matmul` and `einsum`, where an operand is complex. A real one beside it is not given an imaginary
// part.
namespace statigrad {
namespace detail {

struct ComplexSum {
  template <class A, class B>
  static constexpr auto of(const Complex<A>& z, const Complex<B>& w) {
    return make_complex(z.real + w.real, z.imag + w.imag);
  }
  template <class A>
  static constexpr auto of(const Complex<A>& z, const ArrayOperand auto& x) {
    return make_complex(z.real + x, z.imag);
  }
  static constexpr auto of(const ArrayOperand auto& x, const auto& z) { return make_complex(x + z.real, z.imag); }
};

struct ComplexDifference {
  template <class A, class B>
  static constexpr auto of(const Complex<A>& z, const Complex<B>& w) {
    return make_complex(z.real - w.real, z.imag - w.imag);
  }
  template <class A>
  static constexpr auto of(const Complex<A>& z, const ArrayOperand auto& x) {
    return make_complex(z.real - x, z.imag);
  }
  static constexpr auto of(const ArrayOperand auto& x, const auto& z) { return make_complex(x - z.real, -z.imag); }
  static constexpr auto of(const auto& z) { return make_complex(-z.real, -z.imag); }
};

/// Extends a real product, which is linear in each operand, to complex ones.
template <class Times>
struct Bilinear {
  template <class A, class B>
  static constexpr auto of(const Complex<A>& z, const Complex<B>& w) {
    return make_complex(Times::of(z.real, w.real) - Times::of(z.imag, w.imag),
                        Times::of(z.real, w.imag) + Times::of(z.imag, w.real));
  }
  template <class A>
  static constexpr auto of(const Complex<A>& z, const ArrayOperand auto& x) {
    return make_complex(Times::of(z.real, x), Times::of(z.imag, x));
  }
  static constexpr auto of(const ArrayOperand auto& x, const auto& z) {
    return make_complex(Times::of(x, z.real), Times::of(x, z.imag));
  }
};

struct ElementwiseProduct {
  static constexpr auto of(const auto& a, const auto& b) { return a * b; }
};

struct MatrixProduct {
  static constexpr auto of(const auto& a, const auto& b) { return statigrad::matmul(a, b); }
};

template <Text Equation>
struct ComplexEinsum {
  static constexpr auto of(const auto&... operands) { return expand<sizeof...(operands)>(operands...); }

  /// The sum is linear in each operand. Each in turn moves to the end of the list, one part at a time.
  template <std::size_t Left, class First>
  static constexpr auto expand(const First& first, const auto&... rest) {
    if constexpr (Left == 0) {
      return statigrad::einsum<Equation>(first, rest...);
    } else if constexpr (ArrayOperand<First>) {
      return expand<Left - 1>(rest..., first);
    } else {
      return plus_i_times(expand<Left - 1>(rest..., first.real), expand<Left - 1>(rest..., first.imag));
    }
  }

  template <class A>
  static constexpr auto plus_i_times(const Complex<A>& z, const Complex<A>& w) {
    return make_complex(z.real - w.imag, z.imag + w.real);
  }
  static constexpr auto plus_i_times(const ArrayOperand auto& x, const ArrayOperand auto& y) {
    return make_complex(x, y);
  }
};

struct ComplexQuotient {
  static constexpr auto of(const auto& z, const ArrayOperand auto& x) { return make_complex(z.real / x, z.imag / x); }

  /// The divisor is scaled first, so that its square stays in range. The quotient does not depend on the scale.
  template <class B>
  static constexpr auto of(const auto& z, const Complex<B>& w) {
    const auto size = statigrad::stop_gradient(statigrad::maximum(statigrad::abs(w.real), statigrad::abs(w.imag)));
    const auto unit = of(w, size);
    const auto product = Bilinear<ElementwiseProduct>::of(z, make_complex(unit.real, -unit.imag));
    return of(of(product, unit.real * unit.real + unit.imag * unit.imag), size);
  }
};

}  // namespace detail

template <class A, class B>
  requires detail::ComplexOperands<A, B>
constexpr auto operator+(A&& a, B&& b) {
  return detail::lift<detail::ComplexSum>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
constexpr auto operator-(A&& a, B&& b) {
  return detail::lift<detail::ComplexDifference>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
constexpr auto operator*(A&& a, B&& b) {
  return detail::lift<detail::Bilinear<detail::ElementwiseProduct>>(std::forward<A>(a), std::forward<B>(b));
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
constexpr auto operator/(A&& a, B&& b) {
  return detail::lift<detail::ComplexQuotient>(std::forward<A>(a), std::forward<B>(b));
}

template <detail::ComplexOperands Z>
constexpr auto operator-(Z&& z) {
  return detail::lift<detail::ComplexDifference>(std::forward<Z>(z));
}

template <class A, class B>
  requires detail::ComplexOperands<A, B>
constexpr auto matmul(A&& a, B&& b) {
  return detail::lift<detail::Bilinear<detail::MatrixProduct>>(std::forward<A>(a), std::forward<B>(b));
}

namespace outside_adl {

template <detail::Text Equation, class... Z>
  requires detail::ComplexOperands<Z...>
constexpr auto einsum(Z&&... operands) {
  return detail::lift<detail::ComplexEinsum<Equation>>(std::forward<Z>(operands)...);
}

}  // namespace outside_adl

namespace detail {
using statigrad::operator+, statigrad::operator-, statigrad::operator*, statigrad::operator/;

// As for real placeholders, these rebind a variable.
template <class A>
constexpr auto& operator+=(Complex<Traced<A>>& z, const RealOrComplex auto& w) {
  return z = z + w;
}
template <class A>
constexpr auto& operator-=(Complex<Traced<A>>& z, const RealOrComplex auto& w) {
  return z = z - w;
}
template <class A>
constexpr auto& operator*=(Complex<Traced<A>>& z, const RealOrComplex auto& w) {
  return z = z * w;
}
template <class A>
constexpr auto& operator/=(Complex<Traced<A>>& z, const RealOrComplex auto& w) {
  return z = z / w;
}
}  // namespace detail

}  // namespace statigrad
