#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/simd/vector.hpp>

#define STATIGRAD_KERNELS "simd/boxed.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Formulas and optimizers' rules are compiled for the command line's instruction set, which may have no register for
// a kernel's vectors. So they get each vector in a box, and leave the arithmetic to functions of the kernel's set. Once
// all is inlined into the kernel, nothing remains of the boxes.
namespace statigrad::detail::cpu::STATIGRAD_ISA {

/// A base that makes functions of all instruction sets agree on how to pass a vector, should one not be inlined.
struct PassedByAddress {
#if STATIGRAD_ADDED_BITS > 0
  PassedByAddress() = default;
  PassedByAddress(const PassedByAddress& /*other*/) {}
  PassedByAddress& operator=(const PassedByAddress&) = default;
#endif
};

#if STATIGRAD_ADDED_BITS > 0
namespace boxed {

template <class V>
struct Box : PassedByAddress {
  V vector;

  explicit Box(const V& value) : vector(value) {}
};

template <class V>
Box<V> operator-(const Box<V>& x) {
  return Box<V>(-x.vector);
}

// Either side may be a whole literal.
#define STATIGRAD_BOXED(op)                            \
  template <class A, class B>                          \
  auto operator op(const Box<A>& a, const Box<B>& b) { \
    return Box(a.vector op b.vector);                  \
  }                                                    \
  template <class V>                                   \
  auto operator op(const Box<V>& a, int b) {           \
    return Box(a.vector op static_cast<LaneOf<V>>(b)); \
  }                                                    \
  template <class V>                                   \
  auto operator op(int a, const Box<V>& b) {           \
    return Box(static_cast<LaneOf<V>>(a) op b.vector); \
  }
STATIGRAD_BOXED(+)
STATIGRAD_BOXED(-)
STATIGRAD_BOXED(*)
STATIGRAD_BOXED(&)
STATIGRAD_BOXED(|)
STATIGRAD_BOXED(<)
STATIGRAD_BOXED(<=)
STATIGRAD_BOXED(>)
STATIGRAD_BOXED(>=)
STATIGRAD_BOXED(==)
STATIGRAD_BOXED(!=)
#undef STATIGRAD_BOXED

template <class V>
[[gnu::always_inline]] inline const V& unboxed(const Box<V>& box) {
  return box.vector;
}
[[gnu::always_inline]] inline double unboxed(double number) { return number; }

/// The functions of a `math`, on boxes.
template <class Plain>
struct Math {
#define STATIGRAD_BOXED(name) \
  static auto name(const auto&... inputs) { return Box(Plain::name(unboxed(inputs)...)); }
  STATIGRAD_BOXED(constant)
  STATIGRAD_BOXED(select)
  STATIGRAD_BOXED(polynomial)
  STATIGRAD_BOXED(divide)
  STATIGRAD_BOXED(abs)
  STATIGRAD_BOXED(copysign)
  STATIGRAD_BOXED(floor)
  STATIGRAD_BOXED(round)
  STATIGRAD_BOXED(fmod)
  STATIGRAD_BOXED(sqrt)
  STATIGRAD_BOXED(exp)
  STATIGRAD_BOXED(expm1)
  STATIGRAD_BOXED(log)
  STATIGRAD_BOXED(log1p)
  STATIGRAD_BOXED(log2)
  STATIGRAD_BOXED(log10)
  STATIGRAD_BOXED(sigmoid)
  STATIGRAD_BOXED(tanh)
  STATIGRAD_BOXED(erf)
  STATIGRAD_BOXED(sin)
  STATIGRAD_BOXED(cos)
  STATIGRAD_BOXED(tan)
  STATIGRAD_BOXED(atan2)
  STATIGRAD_BOXED(pow)
  STATIGRAD_BOXED(lgamma)
  STATIGRAD_BOXED(polygamma)
#undef STATIGRAD_BOXED
};

}  // namespace boxed
#endif

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
