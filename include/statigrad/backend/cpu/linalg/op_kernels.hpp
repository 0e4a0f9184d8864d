#ifndef STATIGRAD_ISA

#include <statigrad/backend/cpu/linalg/cholesky.hpp>
#include <statigrad/backend/cpu/linalg/eigh.hpp>
#include <statigrad/backend/cpu/linalg/exponential.hpp>
#include <statigrad/backend/cpu/linalg/lu.hpp>
#include <statigrad/backend/cpu/linalg/svd.hpp>
#include <statigrad/backend/cpu/linalg/systems.hpp>
#include <statigrad/backend/cpu/op_kernels.hpp>
#include <statigrad/ops/linalg/cholesky.hpp>
#include <statigrad/ops/linalg/determinant.hpp>
#include <statigrad/ops/linalg/matrix_exp.hpp>
#include <statigrad/ops/linalg/qr.hpp>
#include <statigrad/ops/linalg/svd.hpp>

#define STATIGRAD_KERNELS "linalg/op_kernels.hpp"
#include <statigrad/backend/cpu/each_isa.hpp>
#pragma once
#else

// Joins each op of linear algebra with the CPU's code for it.
namespace statigrad::detail::cpu::STATIGRAD_ISA {
namespace linalg {

/// The launch of a decomposition, whose operands are packed batches.
template <class T, Index... Known>
struct Matrices {
  static constexpr auto known = known_geometry<ir::MatrixGeometry, Known...>();
  static constexpr int fixed_size = eigen_size(known.rows);

  Launch launch;
  ir::MatrixGeometry<Index> shape = launch.geometry<ir::MatrixGeometry>();

  [[nodiscard]] Index rows() const { return known_or<known.rows>(shape.rows); }
  [[nodiscard]] Index columns() const { return known_or<known.columns>(shape.columns); }
  [[nodiscard]] Index shorter() const { return lesser(rows(), columns()); }

  /// One matrix's part of an operand, which has `size` elements for each.
  template <class Element = T>
  [[nodiscard]] Element* part(int operand, Index matrix, Index size) const {
    return launch.operand<Element>(operand) + matrix * size;
  }
  [[nodiscard]] T* matrix(int operand, Index number) const { return part(operand, number, rows() * columns()); }

  /// `passes` is about how many operations the kernel takes for each multiplication of a product of its matrices.
  void for_each(Index passes, Index room_size, const auto& body) const {
    for_each_matrix<T>(shape.batch.count(), passes * rows() * columns() * shorter(), room_size, body);
  }
};

template <class T, Index... Known>
void solve_systems(const Launch& launch, const Pivot* pivots, T* x) {
  const char* op = name_of(static_cast<ir::linalg::Caller>(known_geometry<ir::SystemGeometry, Known...>().caller));
  Systems<T, Known...>{launch, op, launch.operand<T>(0), launch.operand<T>(1), pivots, x}.solve();
}

}  // namespace linalg

template <>
struct KernelOf<ir::linalg::LuFactor> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    const Matrices all{launch};
    all.for_each(1, 0, [&](Index i, T* /*room*/) {
      linalg::lu_factor<T, Matrices::fixed_size>(all.matrix(0, i), all.rows(), all.matrix(1, i),
                                                 all.template part<linalg::Pivot>(2, i, all.rows()));
    });
  }
};

template <>
struct KernelOf<ir::linalg::LuSolve> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    linalg::solve_systems<T, Known...>(launch, launch.operand<linalg::Pivot>(2), launch.operand<T>(3));
  }
};

template <>
struct KernelOf<ir::linalg::TriangularSolve> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    linalg::solve_systems<T, Known...>(launch, nullptr, launch.operand<T>(2));
  }
};

template <>
struct KernelOf<ir::linalg::Determinant> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    const Matrices all{launch};
    all.for_each(1, linalg::factorisation_room(all.rows()), [&](Index i, T* room) {
      *all.part(1, i, 1) = linalg::determinant<T, Matrices::fixed_size>(all.matrix(0, i), all.rows(), room);
    });
  }
};

template <>
struct KernelOf<ir::linalg::Cofactors> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    const Matrices all{launch};
    all.for_each(3, linalg::factorisation_room(all.rows()), [&](Index i, T* room) {
      linalg::cofactors<T, Matrices::fixed_size>(all.matrix(0, i), all.rows(), all.matrix(1, i), room);
    });
  }
};

template <>
struct KernelOf<ir::linalg::LogDeterminant> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    const linalg::Matrices<T, Known...> all{launch};
    all.for_each(0, 0, [&](Index i, T* /*room*/) {
      linalg::log_determinant(all.matrix(0, i), all.template part<linalg::Pivot>(1, i, all.rows()), all.rows(),
                              *all.part(2, i, 1), *all.part(3, i, 1));
    });
  }
};

template <>
struct KernelOf<ir::linalg::Cholesky> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    const Matrices all{launch};
    all.for_each(1, 0, [&](Index i, T* /*room*/) {
      const Index minor = linalg::cholesky<T, Matrices::fixed_size>(all.matrix(0, i), all.rows(), all.matrix(1, i));
      if (minor == 0) return;
      linalg::refuse_matrix("cholesky", all.shape.batch, i, "is not positive definite: its leading minor of order ",
                            minor, " is not positive");
    });
  }
};

template <>
struct KernelOf<ir::linalg::Eigh> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    constexpr int size = linalg::reflected_size(Matrices::known.rows, Matrices::known.rows);
    const Matrices all{launch};
    all.for_each(20, linalg::eigh_room(all.rows()), [&](Index i, T* room) {
      const char* fault =
          linalg::eigh<T, size>(all.matrix(0, i), all.rows(), all.part(1, i, all.rows()), all.matrix(2, i), room);
      if (fault != nullptr) linalg::refuse_matrix("eigh", all.shape.batch, i, fault);
    });
  }
};

template <>
struct KernelOf<ir::linalg::Qr> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    constexpr int rows = linalg::reflected_size(Matrices::known.rows, Matrices::known.columns);
    constexpr int columns = linalg::reflected_size(Matrices::known.columns, Matrices::known.rows);
    const Matrices all{launch};
    const Index inner = Matrices::known.is_full != 0 ? all.rows() : all.shorter();
    all.for_each(4, linalg::Reflections<T, rows, columns>::room_size(all.rows(), all.columns()), [&](Index i, T* room) {
      linalg::qr<T, rows, columns>(all.matrix(0, i), all.rows(), all.columns(), inner,
                                   all.part(1, i, all.rows() * inner), all.part(2, i, inner * all.columns()), room);
    });
  }
};

/// A wide matrix is decomposed as its transpose, with U and V in each other's place.
template <>
struct KernelOf<ir::linalg::Svd> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    constexpr int rows = linalg::reflected_size(Matrices::known.rows, Matrices::known.columns);
    constexpr int columns = linalg::reflected_size(Matrices::known.columns, Matrices::known.rows);
    constexpr bool is_narrow = linalg::eigen_size(Matrices::known.rows) != Eigen::Dynamic ||
                               linalg::eigen_size(Matrices::known.columns) != Eigen::Dynamic;
    constexpr int width = std::min(rows, columns);
    constexpr int most_width = width == Eigen::Dynamic && is_narrow ? int{linalg::largest_fixed_size} : width;

    const Matrices all{launch};
    const bool is_tall = all.rows() >= all.columns();
    const Index length = greater(all.rows(), all.columns());
    const linalg::TallSvd<T, std::max(rows, columns), width, most_width> svd{
        .length = length,
        .width = all.shorter(),
        .row_stride = is_tall ? all.columns() : 1,
        .column_stride = is_tall ? 1 : all.columns(),
        .long_vectors = Matrices::known.is_full != 0 ? length : all.shorter()};
    all.for_each(100, svd.room_size(), [&](Index i, T* room) {
      T* const left = all.part(is_tall ? 1 : 3, i, svd.length * svd.long_vectors);
      T* const right = all.part(is_tall ? 3 : 1, i, svd.width * svd.width);
      if (!svd.compute(all.matrix(0, i), left, all.part(2, i, svd.width), right, room)) {
        linalg::refuse_matrix("svd", all.shape.batch, i, "is not finite");
      }
    });
  }
};

template <>
struct KernelOf<ir::linalg::MatrixExp> {
  template <class T, Index... Known>
  static void run(const Launch& launch, Finish /*finish*/) {
    using Matrices = linalg::Matrices<T, Known...>;
    using Exponential = linalg::Exponential<T, Matrices::known.rows>;
    const Matrices all{launch};
    const auto compute = [&](Index i, T* room) {
      Exponential::compute(all.matrix(0, i), all.rows(), all.matrix(1, i), room);
    };
    if (all.shape.batch.count() == 1) {  // Its products have the threads.
      compute(0, Scratch<T>(Exponential::room_size(all.rows())).data());
    } else {
      all.for_each(20, Exponential::room_size(all.rows()), compute);
    }
  }
};

}  // namespace statigrad::detail::cpu::STATIGRAD_ISA
#endif
