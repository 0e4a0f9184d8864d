#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

#include <statigrad/backend/launch.hpp>
#include <statigrad/graph/kind.hpp>
#include <statigrad/plan/plan.hpp>

#include "polygamma.hpp"

// A fused loop, run one instruction at a time over all its positions. So every position reads before any writes, as on
// a device, and a step that wrongly claims not to reach an element twice loses a sum.
namespace reference {

namespace detail = statigrad::detail;
namespace ir = detail::ir;
using statigrad::Index;

/// The `math` of pointwise formulas, on single numbers.
struct Math {
  template <class T>
  static T constant(T /*like*/, double value) {
    return static_cast<T>(value);
  }
  static auto select(auto condition, auto yes, auto no) { return condition ? yes : no; }
  static auto polynomial(auto x, double first, auto... higher) {
    if constexpr (sizeof...(higher) == 0) {
      return constant(x, first);
    } else {
      return constant(x, first) + x * polynomial(x, higher...);
    }
  }
  static auto divide(auto a, auto b) { return a / b; }
  static auto abs(auto x) { return std::abs(x); }
  static auto copysign(auto size, auto sign) { return std::copysign(size, sign); }
  static auto floor(auto x) { return std::floor(x); }
  static auto round(auto x) { return std::nearbyint(x); }
  static auto fmod(auto a, auto b) { return std::fmod(a, b); }
  static auto sqrt(auto x) { return std::sqrt(x); }
  static auto exp(auto x) { return std::exp(x); }
  static auto expm1(auto x) { return std::expm1(x); }
  static auto log(auto x) { return std::log(x); }
  static auto log1p(auto x) { return std::log1p(x); }
  static auto log2(auto x) { return std::log2(x); }
  static auto log10(auto x) { return std::log10(x); }
  static auto sigmoid(auto x) { return 1 / (1 + std::exp(-x)); }
  static auto tanh(auto x) { return std::tanh(x); }
  static auto erf(auto x) { return std::erf(x); }
  static auto sin(auto x) { return std::sin(x); }
  static auto cos(auto x) { return std::cos(x); }
  static auto tan(auto x) { return std::tan(x); }
  static auto atan2(auto y, auto x) { return std::atan2(y, x); }
  static auto pow(auto base, auto exponent) { return std::pow(base, exponent); }
  static auto lgamma(auto x) { return std::lgamma(x); }
  static auto polygamma(auto order, auto x) { return reference::polygamma(static_cast<int>(order), x); }
};

class Loop;

struct Instruction {
  void (*run)(Loop&, const Instruction&) = nullptr;
  Index payload = 0;
  int registers[3]{};
};

class Loop {
 public:
  Loop(const detail::Launch& launch, int rank, bool is_serial) : launch_(launch), rank_(rank), is_serial_(is_serial) {
    for (int axis = 0; axis < rank; ++axis) size_ *= launch.sizes[axis];
  }

  void run(const Instruction& instruction) {
    registers_.emplace_back(static_cast<std::size_t>(size_));
    instruction.run(*this, instruction);
  }

  /// The code of an instruction whose result is a T, and whose inputs are of the types In.
  template <class Op, class T, class... In>
  static void execute(Loop& loop, const Instruction& instruction) {
    if constexpr (Op::form == ir::Form::reduction) loop.reset(instruction.payload, Op::template identity<T>);
    for (Index at = 0; at < loop.size_; ++at) {
      [&]<std::size_t... I>(std::index_sequence<I...>) {
        loop.registers_.back().data()[at] =
            loop.compute<Op, T>(instruction.payload, at, loop.read<In>(instruction.registers[I], at)...);
      }(std::index_sequence_for<In...>{});
    }
    if constexpr (std::is_same_v<Op, ir::Accumulate>) {
      for (Index at = 0; at < loop.size_ && !loop.is_serial_; ++at) {
        loop.element<T>(instruction.payload, at) = static_cast<T>(loop.registers_.back().data()[at]);
      }
    }
  }

 private:
  using Cell = long double;  // holds every double and every int64 exactly

  template <class Op, class T, class... In>
  T compute(Index payload, Index at, In... x) {
    if constexpr (Op::form == ir::Form::constant) {
      return std::is_floating_point_v<T> ? static_cast<T>(std::bit_cast<double>(payload)) : static_cast<T>(payload);
    } else if constexpr (requires { Op::on_host(x...); }) {
      return Op::on_host(x...);
    } else if constexpr (Op::form == ir::Form::pointwise) {
      return static_cast<T>(Op::apply(Math{}, x...));
    } else {
      T& memory = element<T>(payload, at);
      if constexpr (Op::form == ir::Form::reduction) memory = static_cast<T>(Op::apply(Math{}, memory, x...));
      if constexpr (std::is_same_v<Op, ir::Store>) memory = (x, ...);
      if constexpr (std::is_same_v<Op, ir::Accumulate>) {
        const auto sum = static_cast<T>((memory + ... + x));
        return is_serial_ ? memory = sum : sum;
      }
      return memory;
    }
  }

  template <class T>
  [[nodiscard]] T read(int number, Index at) const {
    return static_cast<T>(registers_.data()[number].data()[at]);
  }

  [[nodiscard]] const Index* strides_of(Index operand) const { return launch_.sizes + (1 + operand) * rank_; }

  template <class T>
  [[nodiscard]] T& element(Index operand, Index at) const {
    Index offset = 0;
    for (int axis = rank_ - 1; axis >= 0; at /= launch_.sizes[axis--])
      offset += at % launch_.sizes[axis] * strides_of(operand)[axis];
    return launch_.operand<T>(static_cast<int>(operand))[offset];
  }

  /// A reduction's output is packed, and has elements even if the loop has no position.
  template <class T>
  void reset(Index operand, T identity) const {
    Index count = 1;
    for (int axis = 0; axis < rank_; ++axis) count *= strides_of(operand)[axis] != 0 ? launch_.sizes[axis] : 1;
    std::fill_n(launch_.operand<T>(static_cast<int>(operand)), count, identity);
  }

  detail::Launch launch_;
  int rank_;
  bool is_serial_;
  Index size_ = 1;
  std::vector<std::vector<Cell>> registers_;
};

}  // namespace reference
