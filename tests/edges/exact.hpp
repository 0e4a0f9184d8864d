#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

// The judge of the functions' results. It is compiled apart, so that -ffast-math cannot blind it.
namespace exact {

/// What each function's gradient is multiplied by. With 1, a product that overflows too early would go unseen.
inline constexpr int incoming = 3;

template <class T>
struct Arguments {
  std::vector<T> a, b;
};

/// Every pair of some chosen extremes, and seeded random pairs of every magnitude.
template <class T>
Arguments<T> arguments(bool with_infinities);

template <class T>
struct Results {
  std::span<const T> value, gradient_of_a, gradient_of_b;
};

/// Compares with the named formula in long double, and describes the first differences.
template <class T>
std::string faults(std::string_view name, const Arguments<T>& arguments, const Results<T>& results);

}  // namespace exact
