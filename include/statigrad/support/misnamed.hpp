#pragma once

// C++ lets a library see an option that it does not have only if some struct has a member of that name. These are the
// members of such structs, which take PyTorch's names in order to refuse them in words.
namespace statigrad::detail {

/// As the first member, it keeps options without names from matching.
struct NotByPosition {
  constexpr NotByPosition() = default;
};

/// Takes any value or pair, and must be given.
struct GivenOption {
  constexpr GivenOption(double /*value*/, double /*second*/ = 0) {}
};

/// The same, but it may be left out.
struct AnyOption {
  constexpr AnyOption(double /*value*/ = 0, double /*second*/ = 0) {}
};

}  // namespace statigrad::detail
