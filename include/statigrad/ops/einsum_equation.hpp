#pragma once

#include <cstdint>

#include <statigrad/ops/axes.hpp>

// Reads an equation such as "bij,bjk->bik" into a label for each axis of each operand and of the result.
namespace statigrad::detail::ir {

/// A letter's label is its place in "A...Za...z". The axes of an ellipsis follow, from its last one on.
using Labels = Small<int, max_rank>;
inline constexpr int letter_count = 52;
inline constexpr int label_count = letter_count + max_rank;

/// A bit for each label.
using LabelSet = std::uint64_t;

constexpr LabelSet only_label(int label) { return LabelSet{1} << static_cast<unsigned>(label); }

constexpr LabelSet set_of(const Labels& labels) {
  LabelSet set = 0;
  for (const int label : labels) set |= only_label(label);
  return set;
}

class Equation {
 public:
  List<Labels> inputs;
  Labels output;

  /// A mistake is left in the graph.
  constexpr Equation(const char* text, const Values& operands) : graph_(operands[0].graph()), next_(text) {
    constexpr const char* rule = "the equation must have one term for each operand";
    for (const Value operand : operands) {
      graph_.require(inputs.size == 0 || skip(","), rule);
      inputs.push(read_input(operand.rank()));
    }
    graph_.require(!skip(","), rule);
    output = skip("->") ? read_output() : implicit_output();
    graph_.require(*next_ == '\0', syntax);
  }

 private:
  static constexpr const char* syntax =
      "the equation may hold only letters, commas, one -> and one ... in each term, as in \"...ij,jk->...ik\"";

  /// The letters of one term, and how many of them come before its ellipsis if it has one.
  struct Term {
    List<int> letters;
    int ellipsis = -1;
  };

  /// Moves past spaces, and past these characters if they come next.
  constexpr bool skip(const char* token) {
    while (*next_ == ' ') ++next_;
    int length = 0;
    for (; token[length] != '\0'; ++length) {
      if (next_[length] != token[length]) return false;
    }
    next_ += length;
    return true;
  }

  constexpr void read(Term& term) {
    while (true) {
      if (term.ellipsis < 0 && skip("...")) term.ellipsis = term.letters.size;
      skip("");
      const bool is_capital = *next_ >= 'A' && *next_ <= 'Z';
      if (!is_capital && (*next_ < 'a' || *next_ > 'z')) break;
      term.letters.push(is_capital ? *next_ - 'A' : *next_ - 'a' + letter_count / 2);
      ++next_;
    }
    graph_.require(*next_ == ',' || *next_ == '-' || *next_ == '\0', syntax);
  }

  /// The term's labels, if its ellipsis stands for so many axes.
  constexpr Labels spelled_out(const Term& term, int hidden) {
    Labels labels;
    if (!graph_.require(term.letters.size + hidden <= max_rank, "the result would have more than 8 axes"))
      return labels;
    for (int i = 0; i <= term.letters.size; ++i) {
      for (int left = hidden; i == term.ellipsis && left > 0; --left) labels.push(letter_count + left - 1);
      if (i < term.letters.size) labels.push(term.letters[i]);
    }
    return labels;
  }

  constexpr Labels read_input(int rank) {
    Term term;
    read(term);
    const int hidden = rank - term.letters.size;
    if (!graph_.require(hidden == 0 || (hidden > 0 && term.ellipsis >= 0),
                        "each term must have one letter for each axis of its operand, or ... for several"))
      return {};
    if (hidden > most_hidden_) most_hidden_ = hidden;
    for (const int letter : term.letters) {
      repeated_ |= seen_ & only_label(letter);
      seen_ |= only_label(letter);
    }
    return spelled_out(term, hidden);
  }

  constexpr Labels read_output() {
    Term term;
    read(term);
    LabelSet unused = seen_;
    for (const int letter : term.letters) {
      graph_.require((seen_ & only_label(letter)) != 0, "each letter of the result must be in some operand's term");
      graph_.require((unused & only_label(letter)) != 0, "the result must not repeat a letter");
      unused &= ~only_label(letter);
    }
    return spelled_out(term, term.ellipsis < 0 ? 0 : most_hidden_);
  }

  /// The ellipsis, and then the letters that appear once, in the order of the alphabet.
  constexpr Labels implicit_output() {
    Term term;
    term.ellipsis = 0;
    for (int letter = 0; letter < letter_count; ++letter) {
      if ((seen_ & ~repeated_ & only_label(letter)) != 0) term.letters.push(letter);
    }
    return spelled_out(term, most_hidden_);
  }

  Graph& graph_;
  const char* next_;
  LabelSet seen_ = 0;
  LabelSet repeated_ = 0;
  int most_hidden_ = 0;
};

}  // namespace statigrad::detail::ir
