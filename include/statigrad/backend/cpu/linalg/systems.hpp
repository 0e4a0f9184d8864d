#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/linalg/batch.hpp>
#include <statigrad/backend/cpu/linalg/substitution.hpp>

#define STATIGRAD_KERNELS "linalg/systems.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg {

/// A batch of linear systems. `Known` are the fields of its geometry that are constants.
template <class T, Index... Known>
struct Systems {
  Launch launch;  ///< For the geometry.
  const char* op;
  const T* b;
  const T* factors;
  const Pivot* pivots;  ///< Only an LU factorisation has them.
  T* x;

  /// Threads share the columns of all right-hand sides, so one large system keeps them busy too.
  void solve() const {
    constexpr Index least_work = 64;
    const auto shape = geometry();
    const Index columns = shape.batch.count() * shape.columns;
    if (columns == 0 || shape.size == 0) return;
    parallel_for(
        columns / unrolled_columns, threads_for(columns * (2 * shape.size * shape.size + least_work)),
        [this](Index begin, Index end, int) { solve_columns({begin * unrolled_columns, end * unrolled_columns}); });
  }

 private:
  static constexpr auto known = known_geometry<ir::SystemGeometry, Known...>();
  static constexpr int fixed_size = eigen_size(known.size);
  static constexpr auto form = static_cast<ir::Factor>(known.form);

  /// Whether neighbouring systems have one matrix, as when it is broadcast.
  static constexpr bool shares_matrices = [] {
    for (Index axis = known.batch.rank - 1; axis >= 0; --axis) {
      if (known.batch.extents[axis] != 1) return known.factor.items[axis] == 0;
    }
    return false;
  }();
  /// A small system is unrolled for all its columns if they are few, and else for one.
  static constexpr int unrolled_columns = fixed_size > 1 && eigen_size(known.columns) != Eigen::Dynamic
                                              ? eigen_size(known.columns)
                                              : 1;
  /// A large one is quicker with all columns that have its matrix at once.
  static constexpr bool is_blocked = fixed_size == Eigen::Dynamic && (known.columns != 1 || shares_matrices);

  [[nodiscard, gnu::always_inline]] ir::SystemGeometry<Index> geometry() const {
    return launch.geometry_with<ir::SystemGeometry, Known...>();
  }

  [[gnu::noinline]] void solve_columns(Interval range) const {
    const auto shape = geometry();
    const Index size = shape.size;
    for (Index column = range.begin, waiting = 0, matrix = column / shape.columns; column < range.end; ++matrix) {
      const Index offset = shape.batch.offset(matrix, shape.factor);
      const Substitution<T, fixed_size, form, known.is_transposed != 0> solver{
          factors + offset, form == ir::Factor::lu ? pivots + shape.batch.offset(matrix, shape.pivots) : nullptr, size};
      if (waiting == 0 && solver.is_singular()) {
        refuse_matrix(op, launch.geometry<ir::SystemGeometry>().batch, matrix, "is singular");
      }
      const T* const own_b = b + shape.batch.offset(matrix, shape.b);
      for (const Index end = lesser(range.end, (matrix + 1) * shape.columns); column < end;
           column += unrolled_columns) {
        const T* const given = own_b + (column - matrix * shape.columns) * shape.b_column;
        for (Index j = 0; j < unrolled_columns; ++j) {
          for (Index i = 0; i < size; ++i) x[(column + j) * size + i] = given[i * shape.b_row + j * shape.b_column];
        }
        if constexpr (is_blocked) {
          ++waiting;
        } else {
          solver.template solve<unrolled_columns>(x + column * size, unrolled_columns);
        }
      }
      if constexpr (is_blocked) {
        if (column < range.end && shape.batch.offset(matrix + 1, shape.factor) == offset) continue;
        solver.template solve<Eigen::Dynamic>(x + (column - waiting) * size, waiting);
        waiting = 0;
      }
    }
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA::linalg
#endif
