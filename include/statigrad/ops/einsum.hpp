#pragma once

#include <compare>
#include <utility>

#include <statigrad/ops/diagonal.hpp>
#include <statigrad/ops/einsum_equation.hpp>
#include <statigrad/ops/matmul.hpp>

namespace statigrad {
namespace detail::ir {

/// Multiplies operands two at a time, and sums over each label as soon as no other operand and no result has it.
class Contraction {
 public:
  constexpr Contraction(const Equation& equation, const Values& operands)
      : graph_(operands[0].graph()), output_(equation.output) {
    for (Extent& extent : extents_) extent = 1;
    Value widest = operands[0];
    for (int i = 0; i < operands.size; ++i) {
      measure(operands[i], equation.inputs[i]);
      widest = {cast(widest, common_type(widest, operands[i])).node, widest.is_number && operands[i].is_number};
    }
    dtype_ = numeric_type(widest.dtype());
    for (int i = 0; i < operands.size && !graph_.failure.happened; ++i)
      factors_.push(with_distinct_labels(cast(operands[i], dtype_), equation.inputs[i]));
  }

  /// No Value if a rule is broken.
  constexpr Value result() {
    for (int i = 0; i < factors_.size; ++i) factors_[i] = summed(factors_[i], needed_beside(i, i));
    while (factors_.size > 1 && !graph_.failure.happened) multiply_cheapest_pair();
    if (graph_.failure.happened) return {};
    return reshape(arranged(factors_[0], output_), dims_of(output_));
  }

 private:
  struct Factor {
    Value value;
    Labels labels;
  };

  /// Those of the labels that are in the set.
  static constexpr Labels among(const Labels& labels, LabelSet set) {
    Labels kept;
    for (const int label : labels) {
      if ((set & only_label(label)) != 0) kept.push(label);
    }
    return kept;
  }

  static constexpr Labels joined(const Labels& first, const Labels& second, const Labels& third) {
    Labels all = first;
    for (const int label : second) all.push(label);
    for (const int label : third) all.push(label);
    return all;
  }

  /// The size of the list if it lacks the label.
  static constexpr int position_of(const Labels& labels, int label, int from = 0) {
    while (from < labels.size && labels[from] != label) ++from;
    return from;
  }

  [[nodiscard]] constexpr Dims dims_of(const Labels& labels) const {
    Dims dims;
    for (const int label : labels) dims.push(extents_[label]);
    return dims;
  }

  constexpr void measure(Value x, const Labels& labels) {
    for (int axis = 0; axis < labels.size; ++axis) {
      graph_.require_equal(x[axis], x[position_of(labels, labels[axis])],
                           "the axes of an operand that share a letter must have one extent");
      if (is_one(x[axis])) continue;
      Extent& extent = extents_[labels[axis]];
      extent = is_one(extent) ? x[axis]
                              : graph_.require_equal(extent, x[axis], "the extents of one letter must be equal or 1");
    }
  }

  /// Drops the axes of extent 1, which so broadcast, and takes the diagonal where a letter repeats.
  [[nodiscard]] constexpr Factor with_distinct_labels(Value x, const Labels& all) const {
    Labels labels;
    for (int axis = 0; axis < all.size; ++axis) {
      if (!is_one(x[axis])) labels.push(all[axis]);
    }
    x = reshape(relabel(x, dims_of(all)), dims_of(labels));
    for (int axis = 0; axis < labels.size;) {
      const int twin = position_of(labels, labels[axis], axis + 1);
      if (twin == labels.size) {
        ++axis;
        continue;
      }
      x = diagonal(x, 0, axis, twin);
      Labels rest;
      for (int i = 0; i < labels.size; ++i) {
        if (i != axis && i != twin) rest.push(labels[i]);
      }
      labels = joined(rest, {labels[axis]}, {});
    }
    return {x, labels};
  }

  /// The labels of the result, and of all factors but these two.
  [[nodiscard]] constexpr LabelSet needed_beside(int first, int second) const {
    LabelSet needed = set_of(output_);
    for (int i = 0; i < factors_.size; ++i) needed |= i != first && i != second ? set_of(factors_[i].labels) : 0;
    return needed;
  }

  /// The factor with its axes in this order, which may name more.
  static constexpr Value arranged(const Factor& factor, const Labels& order) {
    Axes axes;
    for (const int label : among(order, set_of(factor.labels))) axes.push(position_of(factor.labels, label));
    return permute(factor.value, axes);
  }

  [[nodiscard]] constexpr Factor summed(const Factor& factor, LabelSet needed) const {
    const Labels kept = among(factor.labels, needed);
    AxisSet axes = 0;
    for (const int label : among(factor.labels, ~needed)) axes |= only_axis(position_of(factor.labels, label));
    return axes == 0 ? factor : Factor{reshape(sum(factor.value, axes), dims_of(kept)), kept};
  }

  /// The number of multiplications, with a guess for run-time extents.
  [[nodiscard]] constexpr double work_of(const Labels& a, const Labels& b) const {
    constexpr double typical_extent = 100;
    double work = 1;
    for (const Labels& labels : {a, among(b, ~set_of(a))}) {
      for (const Extent extent : dims_of(labels))
        work *= static_cast<double>(extent.factor) * (extent.is_static() ? 1 : typical_extent);
    }
    return work;
  }

  struct Cost {
    bool is_outer;
    double work;

    constexpr auto operator<=>(const Cost&) const = default;
  };

  /// Factors that share no label wait until last, since their product is larger than both.
  constexpr void multiply_cheapest_pair() {
    int first = 0;
    int second = 1;
    const auto cost = [this](int i, int j) {
      const Labels& a = factors_[i].labels;
      const Labels& b = factors_[j].labels;
      return Cost{(set_of(a) & set_of(b)) == 0 && a.size > 0 && b.size > 0, work_of(a, b)};
    };
    for (int i = 0; i < factors_.size; ++i) {
      for (int j = i + 1; j < factors_.size; ++j) {
        if (cost(i, j) >= cost(first, second)) continue;
        first = i;
        second = j;
      }
    }
    factors_[first] = product_of(factors_[first], factors_[second], needed_beside(first, second));
    factors_[second] = factors_[factors_.size - 1];
    --factors_.size;
  }

  [[nodiscard]] constexpr Factor product_of(const Factor& a, const Factor& b, LabelSet needed) const {
    const LabelSet shared = set_of(a.labels) & set_of(b.labels);
    const Labels batch = among(a.labels, shared & needed);
    const Labels inner = among(a.labels, shared & ~needed);
    const Labels rows = among(a.labels, ~shared);
    const Labels columns = among(b.labels, ~shared);
    // The operands change places if the result then needs no transposing.
    if (rows.size > 0 && columns.size > 0 && position_of(output_, columns[0]) < position_of(output_, rows[0]))
      return product_of(b, a, needed);
    const bool is_matmul = is_floating(dtype_) && inner.size > 0 && rows.size + columns.size > 0;
    if (!graph_.require(batch.size + rows.size + columns.size + (is_matmul ? 0 : inner.size) <= max_rank,
                        "a product of two operands would have more than 8 axes"))
      return a;
    if (!is_matmul) {
      const Labels all = joined(a.labels, columns, {});
      return summed({spread(a, all) * spread(b, all), all}, needed);
    }
    const Labels labels = joined(batch, rows, columns);
    return {reshape(matmul(matrices(a, batch, rows, inner), matrices(b, batch, inner, columns)), dims_of(labels)),
            labels};
  }

  /// The factor, ready to broadcast to these labels.
  [[nodiscard]] constexpr Value spread(const Factor& factor, const Labels& all) const {
    Dims dims;
    for (const int label : all) dims.push((set_of(factor.labels) & only_label(label)) != 0 ? extents_[label] : 1);
    return reshape(arranged(factor, all), dims);
  }

  [[nodiscard]] constexpr Value matrices(const Factor& factor, const Labels& batch, const Labels& rows,
                                         const Labels& columns) const {
    return reshape(arranged(factor, joined(batch, rows, columns)),
                   join(dims_of(batch), {product(dims_of(rows)), product(dims_of(columns))}));
  }

  Graph& graph_;
  Labels output_;
  DType dtype_ = DType::float32;
  Extent extents_[label_count];
  List<Factor> factors_;
};

template <Text Letters>
constexpr Value einsum(const Values& operands) {
  const Equation equation(Letters.data(), operands);
  if (operands[0].graph().failure.happened) return operands[0];
  const Value result = Contraction(equation, operands).result();
  return result ? result : operands[0];
}

}  // namespace detail::ir

namespace outside_adl {

/// Sums of products in Einstein's notation, as `einsum<"bij,bjk->bik">(a, b)`. The compiler checks the equation.
template <detail::Text Equation, detail::Array X, detail::Array... More>
constexpr auto einsum(X&& x, More&&... more) {
  return detail::apply<detail::Op<"einsum", detail::ir::einsum<Equation>>>(std::forward<X>(x),
                                                                           std::forward<More>(more)...);
}

}  // namespace outside_adl
}  // namespace statigrad
