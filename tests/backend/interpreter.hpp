#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include <statigrad/backend/backend.hpp>

#include "backend/interpreted_kernels.hpp"

// A back end that is as plain as can be, and the reference for the others. It differs from the CPU wherever a back end
// may: it has no kernel for any fused op, no epilogues and no layout of its own, and like a device it does nothing
// until it is waited for.
namespace reference {

/// What an optimizer's rules compute with.
template <class T>
struct Real {
  T value = 0;

  Real() = default;
  Real(double number) : value(static_cast<T>(number)) {}

  friend Real operator-(Real x) { return -x.value; }
  friend Real operator+(Real a, Real b) { return a.value + b.value; }
  friend Real operator-(Real a, Real b) { return a.value - b.value; }
  friend Real operator*(Real a, Real b) { return a.value * b.value; }
  friend Real operator/(Real a, Real b) { return a.value / b.value; }
  Real& operator+=(Real other) { return *this = *this + other; }
  Real& operator-=(Real other) { return *this = *this - other; }
  Real& operator*=(Real other) { return *this = *this * other; }
  Real& operator/=(Real other) { return *this = *this / other; }
  friend Real min(Real a, Real b) { return std::min(a.value, b.value); }
  friend Real max(Real a, Real b) { return std::max(a.value, b.value); }
  friend Real abs(Real x) { return std::abs(x.value); }
  friend Real sign(Real x) { return x.value > 0 ? 1 : x.value < 0 ? -1 : x.value; }
  friend Real sqrt(Real x) { return std::sqrt(x.value); }
  friend Real times_or_zero(Real factor, Real x) { return factor.value == 0 ? 0 : factor.value * x.value; }
  friend Real finite_or_zero(Real x) { return std::isfinite(x.value) ? x.value : 0; }
};

struct Step {
  void (*kernel)(const detail::Launch&) = nullptr;
  ir::Range instructions;  ///< Of a map, like the rest.
  int rank = 0;
  bool is_serial = false;
};

/// Looks up the op and the types of each step and instruction of the plan P.
template <const auto& P>
class Translation {
  template <class Op, class T>
  static void kernel(const detail::Launch& launch) {
    run<T>(Op{}, launch);
  }

  template <std::size_t At>
  static constexpr Step step() {
    constexpr ir::KernelSpec spec = P.specs[At];
    if constexpr (P.steps[At].form == ir::StepForm::kernel) {
      return {kernel<ir::OpOf<spec.kind>, detail::TypeOf<spec.dtype>>, {}};
    } else {
      return {nullptr, spec.instructions, spec.rank, spec.is_serial};
    }
  }

  /// Registers are numbered from the start of their loop.
  static constexpr detail::DType input_type(int instruction, std::size_t input) {
    int first = 0;
    for (int i = 0; i < P.specs.size; ++i) {
      if (P.specs[i].instructions.first <= instruction) first = std::max(first, P.specs[i].instructions.first);
    }
    return P.instructions[first + P.instructions[instruction].registers[input]].dtype;
  }

  template <std::size_t At, std::size_t... I>
  static constexpr Instruction instruction(std::index_sequence<I...> /*inputs*/) {
    constexpr ir::Instruction own = P.instructions[At];
    return {Loop::execute<ir::OpOf<own.kind>, detail::TypeOf<own.dtype>, detail::TypeOf<input_type(At, I)>...>,
            own.payload,
            {own.registers[I]...}};
  }

  template <std::size_t... At>
  static constexpr std::array<Step, sizeof...(At)> all_steps(std::index_sequence<At...> /*steps*/) {
    return {step<At>()...};
  }

  template <std::size_t... At>
  static constexpr std::array<Instruction, sizeof...(At)> all_instructions(
      std::index_sequence<At...> /*instructions*/) {
    return {instruction<At>(std::make_index_sequence<P.instructions[At].arity>{})...};
  }

 public:
  static constexpr auto steps = all_steps(std::make_index_sequence<P.steps.size>{});
  static constexpr auto instructions = all_instructions(std::make_index_sequence<P.instructions.size>{});
};

constexpr bool has_no_kernel(const ir::Node& /*node*/) { return false; }

class Interpreter {
 public:
  static constexpr ir::Target target{
      .has_kernel = has_no_kernel, .max_fused_ops = 4, .scatter = ir::Scatter::in_passes};

  struct Code {
    const Step* steps;
    const Instruction* instructions;
  };

  struct Memory {
    struct alignas(64) Line {
      std::array<unsigned char, 64> bytes;
    };
    std::vector<Line> lines;

    [[nodiscard]] void* data() { return lines.data(); }
  };

  struct Scope {};

  template <class T>
  using Number = Real<T>;

  template <const auto& P>
  static constexpr Code build{Translation<P>::steps.data(), Translation<P>::instructions.data()};

  /// It starts as NaNs, which show a read of what nothing has written.
  static Memory allocate(Index bytes) {
    Memory::Line poison{};
    poison.bytes.fill(0xff);
    return {std::vector(static_cast<std::size_t>(bytes / 64 + 1), poison)};
  }

  void copy(void* to, const void* from, Index bytes) const {
    queue_->emplace_back([=] { std::memcpy(to, from, static_cast<std::size_t>(bytes)); });
  }

  void launch(Code code, int index, const detail::Launch& arguments) const {
    queue_->emplace_back([code, step = code.steps[index], arguments] {
      if (step.kernel != nullptr) return step.kernel(arguments);
      Loop loop(arguments, step.rank, step.is_serial);
      for (int i = 0; i < step.instructions.count; ++i) loop.run(code.instructions[step.instructions.first + i]);
    });
  }

  template <class Rules>
  void sweep(const Rules& rules, const detail::SweptWeight& swept) const {
    queue_->emplace_back([rules, arrays = swept.on_host()] {
      detail::visit_floating(arrays.dtype, [&]<class T>(std::type_identity<T>) {
        for (Index i = 0; i < arrays.size; ++i) sweep_element<T>(rules, arrays, i);
      });
    });
  }

  void wait() const {
    for (const auto& task : std::exchange(*queue_, {})) task();
  }

  [[nodiscard]] Index read(const void* integer) const {
    wait();
    return *static_cast<const Index*>(integer);
  }

  void write(void* integer, Index value) const {
    wait();
    *static_cast<Index*>(integer) = value;
  }

 private:
  using Queue = std::vector<std::function<void()>>;

  template <class T, class Rules>
  static void sweep_element(const Rules& rules, const detail::SweepArrays& arrays, Index i) {
    T& weight = static_cast<T*>(arrays.weight)[i];
    T& gradient = static_cast<T*>(arrays.gradient)[i];
    T* kept = static_cast<T*>(arrays.state) + i;
    Real<T> state[std::size_t{Rules::rows} + 1];
    for (int row = 0; row < Rules::rows; ++row) state[row] = kept[row * arrays.row_stride];
    Real<T> result = gradient;
    rules(result, Real<T>(weight), state);
    for (int row = 0; row < Rules::rows; ++row) kept[row * arrays.row_stride] = state[row].value;
    (Rules::is_last ? weight : gradient) = Rules::is_last ? weight - result.value : result.value;
  }

  std::shared_ptr<Queue> queue_ = std::make_shared<Queue>();
};

static_assert(detail::Backend<Interpreter>);

}  // namespace reference
