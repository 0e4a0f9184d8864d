#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <statigrad/onnx/importer/several.hpp>

namespace statigrad::detail::onnx::importer {

/// An integer that depends on the dynamic axes of the inputs: a polynomial of them, and of quotients, minima and maxima
/// of such. Equal formulas are mostly spelled alike, which is how the importer sees through shape arithmetic.
class Size {
 public:
  enum class Formula : std::uint8_t { axis, quotient, minimum, maximum };

  struct Atom {
    Formula formula;
    std::string key;  ///< Of an axis, its name.
    std::vector<Size> parts;
  };

  struct Term {
    Index factor;
    std::vector<std::shared_ptr<const Atom>> atoms;  ///< Sorted by key.
  };

  Size(Index constant = 0) { add({constant, {}}); }
  static Size axis(const std::string& name) { return Size(Atom{Formula::axis, name, {}}); }

  [[nodiscard]] bool is_static() const { return terms_.empty() || (terms_.size() == 1 && terms_.contains("")); }

  [[nodiscard]] Index value() const {
    if (!is_static()) fail("it needs a constant where the graph has the run-time size ", key());
    return terms_.empty() ? 0 : terms_.begin()->second.factor;
  }

  [[nodiscard]] const std::map<std::string, Term>& terms() const { return terms_; }

  /// Whether it is a number times a product of axes, as the extents in statigrad's types are.
  [[nodiscard]] bool is_product() const {
    return terms_.size() == 1 && std::ranges::all_of(terms_.begin()->second.atoms,
                                                     [](const auto& atom) { return atom->formula == Formula::axis; });
  }

  [[nodiscard]] bool is_axis() const { return is_product() && *this == axis(terms_.begin()->first); }

  [[nodiscard]] std::string key() const {
    std::string text;
    for (const auto& [product, term] : terms_) {
      append_all(text, {text.empty() ? "" : "+"});
      if (term.factor != 1 || product.empty()) append_all(text, {term.factor, product.empty() ? "" : "*"});
      text += product;
    }
    return text.empty() ? "0" : text;
  }

  /// A bound, if one is plain to see. No axis is taken to be empty; where that matters, the layer throws if one is.
  [[nodiscard]] std::optional<Index> lowest() const {
    // Where a quotient is multiplied by its divisor again, as in a remainder, b * (a / b) lies from a - b + 1 to a.
    for (const auto& [product, term] : terms_) {
      for (const auto& atom : term.atoms) {
        if (atom->formula != Formula::quotient || atom->parts[1].terms_.size() != 1) continue;
        const Size& divisor = atom->parts[1];
        const Size multiple = divisor * Size(*atom);
        const auto& [own_product, own] = *multiple.terms_.begin();
        if (own_product != product || term.factor % own.factor != 0 || !divisor.is_at_least(1)) continue;
        const Index times = term.factor / own.factor;
        const Size bound = times < 0 ? atom->parts[0] : atom->parts[0] - divisor + 1;
        return std::max((*this + (bound - multiple) * times).lowest(), lowest_by_terms());
      }
    }
    return lowest_by_terms();
  }

  [[nodiscard]] bool is_at_least(const Size& other) const { return (*this - other).lowest().value_or(-1) >= 0; }

  friend bool operator==(const Size& a, const Size& b) { return a.key() == b.key(); }
  friend Size operator-(const Size& a, const Size& b) { return a + b * -1; }

  friend Size operator+(Size a, const Size& b) {
    for (const auto& [product, term] : b.terms_) a.add(term);
    return a;
  }

  friend Size operator*(const Size& a, const Size& b) {
    Size product;
    for (const auto& [left_key, left] : a.terms_) {
      for (auto [right_key, term] : b.terms_) {
        if (__builtin_mul_overflow(left.factor, term.factor, &term.factor)) refuse();
        term.atoms.insert(term.atoms.end(), left.atoms.begin(), left.atoms.end());
        std::ranges::sort(term.atoms, [](const auto& x, const auto& y) { return x->key < y->key; });
        product.add(term);
      }
    }
    return product;
  }

  /// Rounds down.
  friend Size operator/(const Size& a, const Size& b) {
    if (b == 0) fail("it divides by 0");
    if (b == -1) return a * -1;
    if (a == b) return 1;
    if (b.terms_.size() > 1) return combined(Formula::quotient, a, b);
    const Term& divisor = b.terms_.begin()->second;
    Size whole;
    for (auto [product, term] : a.terms_) {
      const bool is_exact = term.factor % divisor.factor == 0;
      if (!remove_atoms(term, divisor) || (!is_exact && !product.empty())) continue;
      term.factor = term.factor / divisor.factor - Index{!is_exact && (term.factor < 0) != (divisor.factor < 0)};
      whole.add(term);
    }
    const Size rest = a - whole * b;
    if (rest == 0 || (rest.is_static() && b.is_static())) return whole;
    const Term& first = rest.terms_.begin()->second;
    if (rest.terms_.size() == 1 && first.factor == 1 && first.atoms.size() == 1 && b.is_at_least(1)) {
      const Atom& inner = *first.atoms[0];
      if (inner.formula == Formula::quotient && inner.parts[1].is_at_least(1))
        return whole + inner.parts[0] / (inner.parts[1] * b);
    }
    return whole + combined(Formula::quotient, rest, b);
  }

  friend Size minimum(const Size& a, const Size& b) {
    if (a.is_static() && b.is_static()) return std::min(a.value(), b.value());
    return a.is_at_least(b) ? b : b.is_at_least(a) ? a : combined(Formula::minimum, a, b);
  }

  friend Size maximum(const Size& a, const Size& b) {
    if (a.is_static() && b.is_static()) return std::max(a.value(), b.value());
    return a.is_at_least(b) ? a : b.is_at_least(a) ? b : combined(Formula::maximum, a, b);
  }

  explicit Size(const Atom& atom) { add({1, {std::make_shared<const Atom>(atom)}}); }

 private:
  [[noreturn]] static void refuse() { fail("its arithmetic on sizes is too large"); }

  static Size combined(Formula formula, const Size& a, const Size& b) {
    const char* name = formula == Formula::quotient ? "floor_divide(" : formula == Formula::minimum ? "min(" : "max(";
    return Size(Atom{formula, name + a.key() + ", " + b.key() + ')', {a, b}});
  }

  [[nodiscard]] std::optional<Index> lowest_by_terms() const {
    Size sum;
    for (const auto& [product, term] : terms_) {
      Size least = term.factor;
      for (const auto& atom : term.atoms) {
        const std::optional<Index> own = lowest_of(*atom);
        if (term.factor < 0 || !own || (*own < 0 && term.atoms.size() > 1)) return {};
        least = least * *own;
      }
      sum = sum + least;
    }
    return sum.value();
  }

  static std::optional<Index> lowest_of(const Atom& atom) {
    if (atom.formula == Formula::axis) return 1;
    const std::optional<Index> a = atom.parts[0].lowest();
    const std::optional<Index> b = atom.parts[1].lowest();
    if (atom.formula == Formula::maximum) return std::max(a, b);
    if (atom.formula == Formula::minimum) return std::min(a, b);
    if (!a || *a < 0 || !b || *b < 1) return {};
    return atom.parts[1].is_static() ? *a / *b : 0;
  }

  static bool remove_atoms(Term& term, const Term& divisor) {
    for (const auto& atom : divisor.atoms) {
      const auto found = std::ranges::find_if(term.atoms, [&](const auto& own) { return own->key == atom->key; });
      if (found == term.atoms.end()) return false;
      term.atoms.erase(found);
    }
    return true;
  }

  void add(const Term& term) {
    constexpr std::size_t most_terms = 32;
    constexpr std::size_t longest_key = 1000;
    if (term.factor == 0) return;
    std::string product;
    for (const auto& atom : term.atoms) product += (product.empty() ? "" : "*") + atom->key;
    Term& own = terms_.try_emplace(product, Term{0, term.atoms}).first->second;
    if (__builtin_add_overflow(own.factor, term.factor, &own.factor)) refuse();
    if (terms_.size() > most_terms || product.size() > longest_key) refuse();
    if (own.factor == 0) terms_.erase(product);
  }

  std::map<std::string, Term> terms_;
};

using Sizes = Several<Size>;

inline Size product(const Sizes& sizes) {
  Size result = 1;
  for (const Size& size : sizes) result = result * size;
  return result;
}

inline bool is_static(const Sizes& sizes) { return std::ranges::all_of(sizes, &Size::is_static); }

inline Integers values_of(const Sizes& sizes) {
  Integers values;
  for (const Size& size : sizes) values.push_back(size.value());
  return values;
}

}  // namespace statigrad::detail::onnx::importer
