#pragma once

#include <complex>
#include <concepts>
#include <iosfwd>
#include <utility>

#include <statigrad/expr/layer.hpp>
#include <statigrad/model/initializer.hpp>

namespace statigrad {

/// A complex array, as a pair of real ones: tensors, weights or expressions. Its gradient is the pair of theirs, which
/// is PyTorch's.
template <class Real, class Imag = Real>
struct Complex {
  Real real;
  Imag imag;
  STATIGRAD_STRUCT(Complex, real, imag);

  Complex() = default;
  constexpr Complex(Real real_part, Imag imag_part) : real(std::move(real_part)), imag(std::move(imag_part)) {}

  /// With the sizes of run-time extents, as each part takes them.
  template <std::integral... I>
    requires(sizeof...(I) > 0 && Real::Shape::dynamic_rank > 0)
  constexpr explicit Complex(I... sizes) : real(sizes...), imag(sizes...) {}

  /// A weight whose parts both follow the initializer.
  template <std::integral... I>
    requires std::constructible_from<Real, const Initializer&, I...>
  constexpr Complex(const Initializer& initializer, I... sizes)
      : real(initializer, sizes...), imag(initializer, sizes...) {}

  /// One element, as a std::complex.
  auto operator()(std::integral auto... index) const { return std::complex(real(index...), imag(index...)); }
  /// The only element.
  [[nodiscard]] auto item() const { return std::complex(real.item(), imag.item()); }
};

/// What `predict` gives for a complex expression.
template <class T, auto... E>
using ComplexTensor = Complex<Tensor<T, E...>>;

/// Two weights, whose names end in `.real` and `.imag`.
template <class T, auto... E>
using ComplexWeight = Complex<Weight<T, E...>>;

template <class Traits, detail::Leaf Part>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream, const Complex<Part>& z) {
  return stream << z.real << (Part::Shape::rank > 1 ? "\n+ i *\n" : " + i * ") << z.imag;
}

/// A pair of plain numbers, which take the element type of the array beside them.
template <std::floating_point T>
struct DeepLearning<std::complex<T>> {
  using Data = std::complex<detail::NumberType<T>>;
  using Delta = Data;
  static constexpr bool is_foreign = true;

  static constexpr Complex<T> forward(const std::complex<T>& z) { return {z.real(), z.imag()}; }
  static Data to_data(const auto& parts) { return parts.item(); }
};

}  // namespace statigrad
