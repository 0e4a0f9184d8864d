#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include <statigrad/backend/cpu/kernel.hpp>
#include <statigrad/backend/cpu/map_loop.hpp>

// Keeps long sums accurate, along any axes. The loop is halved, outermost axis first, until no sum takes many terms in
// a row. The second half adds to outputs of its own, so the error grows with the logarithm of the length.
namespace statigrad::detail::cpu {

class Pairwise {
 public:
  explicit Pairwise(const MapLoop& loop) : loop_(loop) {}

  [[nodiscard]] bool is_short(const Index* sizes) const {
    constexpr Index most_terms = 64;
    for (int i = 0; i < loop_.reduced_count; ++i) {
      if (!loop_.reduced[i].rounds) continue;
      Index terms = 1;
      for (int axis = 0; axis < loop_.rank; ++axis) {
        if (loop_.stride(sizes, loop_.reduced[i].operand, axis) == 0) terms *= terms_along(axis, sizes);
      }
      if (terms > most_terms) return false;
    }
    return true;
  }

  /// The room that `part` needs.
  [[nodiscard]] Index part_bytes(int axis, const Index* sizes) const {
    Index bytes = table_bytes();
    loop_.for_each_along(
        axis, sizes, [&](const Reduced& output) { bytes += bytes_of(output, loop_.count_of(output, sizes, axis)); });
    return bytes;
  }

  /// The room that `run` needs.
  [[nodiscard]] Index spare_bytes(const Index* sizes) const {
    Index bytes = 0;
    for (int axis = 0; axis < loop_.rank && !is_short(sizes); ++axis) {
      bytes += static_cast<Index>(std::bit_width(static_cast<std::uint64_t>(terms_along(axis, sizes)))) *
               part_bytes(axis, sizes);
    }
    return bytes;
  }

  /// The operands of the loop from a position of an axis on, with fresh outputs for the reductions along that axis.
  /// They are at `spare`, which is moved past them.
  void* const* part(void* const* operands, const Index* sizes, int axis, Index position, std::byte*& spare) const {
    auto** const table = reinterpret_cast<void**>(spare);
    spare += table_bytes();
    for (int i = 0; i < loop_.operands; ++i) {
      table[i] = static_cast<std::byte*>(operands[i]) +
                 position * loop_.stride(sizes, i, axis > 0 ? axis : 0) * loop_.element_sizes[i];
    }
    loop_.for_each_along(axis, sizes, [&](const Reduced& output) {
      const Index count = loop_.count_of(output, sizes, axis);
      output.reset(table[output.operand] = spare, count);
      spare += bytes_of(output, count);
    });
    return table;
  }

  /// Adds what a part has reduced along the axis to the outputs of the whole.
  void merge(void* const* whole, void* const* part, const Index* sizes, int axis) const {
    loop_.for_each_along(axis, sizes, [&](const Reduced& output) {
      output.merge(whole[output.operand], part[output.operand], loop_.count_of(output, sizes, axis));
    });
  }

  /// The extents among the sizes change meanwhile, and end as they began.
  [[gnu::noinline]] void run(void* const* operands, Index* sizes, std::byte* spare) const {
    if (is_short(sizes)) return loop_.rows(operands, sizes, 0, sizes[0]);
    int axis = 0;
    while (terms_along(axis, sizes) == 1) ++axis;
    const Index extent = sizes[axis];
    const Index half = terms_along(axis, sizes) / 2 * term_length(axis);
    sizes[axis] = half;
    run(operands, sizes, spare);
    sizes[axis] = extent - half;
    void* const* second = part(operands, sizes, axis, half, spare);
    run(second, sizes, spare);
    merge(operands, second, sizes, axis);
    sizes[axis] = extent;
  }

 private:
  [[nodiscard]] Index term_length(int axis) const {
    return axis + 1 == loop_.rank ? loop_.segment : axis + 2 == loop_.rank ? loop_.joined_rows : 1;
  }
  [[nodiscard]] Index terms_along(int axis, const Index* sizes) const {
    const Index length = term_length(axis);
    return length == 1 ? sizes[axis] : divide_up(sizes[axis], length);
  }

  [[nodiscard]] Index table_bytes() const { return round_up(loop_.operands * Index{sizeof(void*)}, 64); }
  [[nodiscard]] Index bytes_of(const Reduced& output, Index count) const {
    return round_up(count * loop_.element_sizes[output.operand], 64);
  }

  const MapLoop& loop_;
};

}  // namespace statigrad::detail::cpu
