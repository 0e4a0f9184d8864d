#pragma once

#include <algorithm>
#include <concepts>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/eval/grad.hpp>
#include <statigrad/ops/arithmetic.hpp>

// The laws of DeepLearning, for the library's instances and for users'.
namespace statigrad {
namespace detail {

template <class A>
concept ModelAtom = is_tree<A> && !Leaf<A>;

template <class A>
using HasGradient = mp::mp_bool<ModelAtom<A> || (!IsNumber<A>::value &&
                                                 requires { requires std::is_floating_point_v<ElementOf<const A&>>; })>;

/// Plain numbers and integers have no gradient, so the laws say nothing of their Delta.
template <class T>
concept HasDelta = mp::mp_all_of<AtomsOf<T>, HasGradient>::value;

/// Has the types of the atoms' gradients, without a program that computes them.
struct GradientTypes {
  template <class A>
  auto operator()(const A& /*atom*/, bool /*is_given*/) const {
    if constexpr (ModelAtom<A>) {
      return A{};
    } else {
      return Access::wrap<DataOf<typename OperandOf<const A&>::Type>>({});
    }
  }
};

/// Calls `visit` with each array that has a gradient in the variable's Delta.
void for_each_array(const auto& variable, const auto& visit) {
  for_each_atom(variable, [&]<class A>(const A& atom) {
    if constexpr (ModelAtom<A>) {
      for_each_leaf(atom, [&]<class L>(const L& leaf) {
        if constexpr (role_of<L> == Role::weight || mp::mp_contains<typename Gradient<A>::Wanted, LeafTypeOf<L>>::value)
          visit(leaf);
      });
    } else {
      visit(atom);
    }
  });
}

void append_elements(std::vector<double>& all, const auto& array) {
  const auto value = statigrad::predict(operand(array));
  for (const auto element : value.span()) all.push_back(static_cast<double>(element));
}

/// The elements of all that an operand stands for.
template <class A>
void append_value(std::vector<double>& all, const A& whole) {
  if constexpr (is_module<A>) {
    for (const Handle& leaf : whole.handles) {
      visit_dtype(leaf->dtype, [&]<class T>(std::type_identity<T>) {
        for (Index i = 0; i < leaf->size; ++i)
          all.push_back(static_cast<double>(static_cast<const T*>(leaf->data())[offset_at(*leaf, i)]));
      });
    }
  } else if constexpr (ArrayOperand<A>) {
    append_elements(all, whole);
  } else {
    hana::unpack(whole.parts, [&](const auto&... part) { (append_value(all, part), ...); });
  }
}

bool are_equal(const auto& a, const auto& b) { return std::equal(a.begin(), a.end(), b.begin(), b.end()); }

std::vector<double> value_elements(const auto& x) {
  std::vector<double> all;
  append_value(all, operand(x));
  return all;
}

std::vector<double> variable_elements(const auto& x) {
  std::vector<double> all;
  for_each_array(x, [&](const auto& array) { append_elements(all, array); });
  return all;
}

}  // namespace detail

/// Whether the types of an instance are what it says: `predict` gives its Data, `grad` gives its Delta, and both of
/// those can stand in an expression in turn.
template <class T>
concept Lawful = Differentiable<const T&> && Differentiable<const typename DeepLearning<T>::Data&> &&
                 Differentiable<const typename DeepLearning<T>::Delta&> && requires(const T& x) {
                   { statigrad::predict(x) } -> std::same_as<typename DeepLearning<T>::Data>;
                 } && (!detail::HasDelta<T> || requires(const T& x) {
                   { detail::delta_of(x, detail::GradientTypes{}) } -> std::same_as<typename DeepLearning<T>::Delta>;
                 });

/// Tests the instance of T on a sample, and throws an Error that names the law which it breaks. The sample's elements
/// should be finite and differ from each other, and it must not hold one array twice or draw random numbers.
template <class T>
void check_laws(const T& sample) {
  static_assert(
      Lawful<T>,
      "check_laws: predict must give the Data of the type and grad its Delta, and each of these needs an instance too");
  if constexpr (Lawful<T>) {
    const std::vector<double> value = detail::value_elements(sample);
    if (!detail::are_equal(detail::value_elements(statigrad::predict(sample)), value)) {
      detail::fail("check_laws: the Data from predict must stand for the same value as the sample");
    }
    if constexpr (detail::Borrows<T>) {
      if (!detail::are_equal(detail::value_elements(DeepLearning<T>::borrow(sample)), value)) {
        detail::fail("check_laws: borrow must give the same value as forward");
      }
    }
    if constexpr (detail::HasDelta<T>) {
      // The gradient of half the sum of squares is the variable itself. Each array is used twice, so its terms must add
      // up.
      const std::vector<double> expected = detail::variable_elements(sample);
      std::vector<double> sum(expected.size());
      // A part that is an expression must occur in every loss, even where it gets no gradient.
      const auto mention = detail::call(detail::hold([](const auto& /*all*/) { return 0; }), sample);
      const auto add_term = [&](const auto& array) {
        const auto half_square = detail::operand(array) * detail::operand(array) / 2;
        const std::vector<double> term =
            detail::variable_elements(std::get<0>(statigrad::grad(std::pair{half_square, mention}, sample)));
        if (term.size() != sum.size()) detail::fail("check_laws: the Delta must have as many elements as the sample");
        std::transform(sum.begin(), sum.end(), term.begin(), sum.begin(), [](double a, double b) { return a + b; });
      };
      if constexpr (detail::Array<const T&> && !detail::is_tree<T>) {
        add_term(sample);
      } else {
        detail::for_each_array(sample, add_term);
      }
      if (!detail::are_equal(sum, expected))
        detail::fail("check_laws: the gradient of half the sum of squares must equal the sample");
    }
  }
}

}  // namespace statigrad
