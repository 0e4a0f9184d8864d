#pragma once

#include <statigrad/graph/extent.hpp>
#include <statigrad/tensor/shape.hpp>

namespace statigrad::detail::ir {

enum class Formula : std::uint8_t { leaf_axis, leaf_stride, leaf_value, sum, quotient, minimum, maximum, root };

/// A number that is worked out when a program meets its operands.
struct Symbol {
  Formula formula = Formula::leaf_axis;
  Extent left;
  Extent right;
  int leaf = 0;  ///< With `leaf_axis`, the symbol is this leaf's extent along `axis`, over `right`.
  int axis = 0;
  Index prime = 0;
  Names name;
};

/// Rounds down. Dividing by zero gives zero, and leaves the complaint to a shape rule.
constexpr Index floor_divide(Index a, Index b) {
  if (b == 0) return 0;
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// The square root, rounded up, and at least 1.
constexpr Index whole_root(Index a) {
  Index below = 0;
  for (Index bit = Index{1} << 30U; bit > 0; bit /= 2) {
    if ((below + bit) * (below + bit) < a) below += bit;
  }
  return below + 1;
}

constexpr Index apply_formula(Formula formula, Index a, Index b) {
  switch (formula) {
    case Formula::sum: return a + b;
    case Formula::minimum: return a < b ? a : b;
    case Formula::maximum: return a < b ? b : a;
    case Formula::root: return whole_root(a);
    default: return floor_divide(a, b);
  }
}

/// The run-time numbers of one program, and arithmetic on extents that makes a new one only where it must.
class Symbols {
 public:
  List<Symbol> table;

  constexpr Extent add(Extent a, Extent b) {
    if (a.factor == 0) return b;
    if (b.factor == 0) return a;
    if (a.symbols == b.symbols) return {a.factor + b.factor, a.symbols};
    if (a.is_static()) return add(b, a);
    // (height + 2) - 2 is height again, so a padded convolution keeps the name.
    for (const Symbol& symbol : table) {
      if (symbol.formula == Formula::sum && symbol.prime == a.symbols && symbol.right.symbols == b.symbols) {
        return add(symbol.left * a.factor, add(symbol.right * a.factor, b));
      }
    }
    return derive(Formula::sum, a, b);
  }
  constexpr Extent subtract(Extent a, Extent b) { return add(a, b * -1); }
  /// Rounds down.
  constexpr Extent divide(Extent a, Extent b) { return divides(b, a) ? a / b : derive(Formula::quotient, a, b); }
  constexpr Extent minimum(Extent a, Extent b) { return a == b ? a : derive(Formula::minimum, a, b); }
  constexpr Extent maximum(Extent a, Extent b) { return a == b ? a : derive(Formula::maximum, a, b); }
  constexpr Extent root(Extent a) { return derive(Formula::root, a, 1); }

  /// The extent that a type's axis stands for. Its factor is 0 if it has a name that no leaf has.
  [[nodiscard]] constexpr Extent find(const Axis& axis) const {
    Extent extent = axis.dim.factor;
    if (axis.is_static) return extent;
    if (const Index whole = prime_of(axis.dim.names); whole != 0) return {axis.dim.factor, whole};
    for_each_name(axis.dim.names, [&](const Names& name) {
      const Index prime = prime_of(name);
      extent = prime == 0 ? Extent(0) : extent * Extent(1, prime);
    });
    return axis.is_named() ? extent : Extent(0);
  }

  /// The same for an axis of a leaf, which defines what is not known yet.
  constexpr Extent declare(const Axis& axis, int leaf, int position) {
    const Extent known = find(axis);
    if (axis.is_static || known.factor != 0) return known;
    const Symbol symbol{Formula::leaf_axis, 0, axis.dim.factor, leaf, position, 0, axis.dim.names};
    return insert(symbol) * axis.dim.factor;
  }

  /// The stride that a leaf turns out to have along an axis.
  constexpr Extent stride_of(int leaf, int axis) { return insert({Formula::leaf_stride, 0, 1, leaf, axis, 0, {}}); }

  /// The value of a leaf that is one integer.
  constexpr Extent value_of(int leaf) {
    for (const Symbol& symbol : table) {
      if (symbol.formula == Formula::leaf_value && symbol.leaf == leaf) return {1, symbol.prime};
    }
    return insert({Formula::leaf_value, 0, 1, leaf, 0, 0, {}});
  }

  /// How a type spells an extent: `dynamic` unless all its symbols have names.
  [[nodiscard]] constexpr Axis spell(Extent extent) const {
    if (extent.is_static()) return extent.factor;
    Dim dim{extent.factor, {}};
    for (const Symbol& symbol : table) {
      for (; extent.symbols % symbol.prime == 0; extent.symbols /= symbol.prime) {
        if (symbol.name.letters[0] == '\0') return dynamic;
        dim = dim.names.letters[0] == '\0' ? Dim{dim.factor, symbol.name} : dim * Dim{1, symbol.name};
      }
    }
    return dim;
  }

  /// Whether the extent is made of names and constants alone.
  [[nodiscard]] constexpr bool is_spelled(Extent extent) const {
    for (const Symbol& symbol : table) {
      if (extent.symbols % symbol.prime == 0 && symbol.name.letters[0] == '\0') return false;
    }
    return true;
  }

 private:
  [[nodiscard]] constexpr Index prime_of(const Names& name) const {
    for (const Symbol& symbol : table) {
      if (name.letters[0] != '\0' && symbol.name == name) return symbol.prime;
    }
    return 0;
  }

  constexpr Extent derive(Formula formula, Extent a, Extent b) {
    if (a.is_static() && b.is_static()) return apply_formula(formula, a.factor, b.factor);
    for (const Symbol& symbol : table) {
      if (symbol.formula == formula && symbol.left == a && symbol.right == b) return {1, symbol.prime};
    }
    return insert({formula, a, b, 0, 0, 0, {}});
  }

  constexpr Extent insert(Symbol symbol) {
    symbol.prime = table.size == 0 ? 2 : table[table.size - 1].prime + 1;
    for (int i = 0; i < table.size && table[i].prime * table[i].prime <= symbol.prime;) {
      if (symbol.prime % table[i++].prime != 0) continue;
      ++symbol.prime;
      i = 0;
    }
    table.push(symbol);
    return {1, symbol.prime};
  }
};

}  // namespace statigrad::detail::ir
