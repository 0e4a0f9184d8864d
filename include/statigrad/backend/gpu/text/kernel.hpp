#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include <statigrad/backend/gpu/text/dialect.hpp>
#include <statigrad/graph/extent.hpp>
#include <statigrad/support/type_name.hpp>

namespace statigrad::detail::gpu {

/// One of a step's sizes, while its kernel is written.
struct Size {
  ir::Extent extent;
  Index position = 0;

  [[nodiscard]] Index known() const { return extent.is_static() ? extent.factor : unknown; }
  [[nodiscard]] bool is(Index value) const { return extent.is_static() && extent.factor == value; }
};

/// What a kernel takes from the Launch of its step.
struct Signature {
  std::vector<int> operands;
  std::vector<Size> sizes;
  bool may_fault = false;
};

/// Leaves out each line that defines a constant or a pointer whose name no later line has. So a writer may define more
/// than it uses, the compilers do not warn, and more kernels are equal. No such name may hide another.
inline std::string without_unused(std::string_view text) {
  std::unordered_set<std::string_view> used;
  std::vector<std::string_view> kept;
  while (!text.empty()) {
    std::string_view line = text.substr(text.rfind('\n') + 1);
    text.remove_suffix(std::min(text.size(), line.size() + 1));
    line.remove_prefix(std::min(line.size(), line.find_first_not_of(' ')));
    std::string_view rest = line;
    if (line.starts_with("const ") || line.starts_with("GLOBAL ")) {
      const std::string_view declared = line.substr(0, line.find(" = "));
      if (used.erase(declared.substr(declared.rfind(' ') + 1)) == 0) continue;
      rest.remove_prefix(declared.size());
    }
    for (std::string_view::iterator at = rest.begin(); at != rest.end();) {
      const std::string_view::iterator word = std::find_if(at, rest.end(), is_in_identifier);
      at = std::find_if_not(word, rest.end(), is_in_identifier);
      used.emplace(word, at);
    }
    if (!line.empty()) kept.push_back(line);
  }
  std::string pruned;
  for (; !kept.empty(); kept.pop_back()) pruned.append(kept.back()) += '\n';
  return pruned;
}

/// The parameters and the body of one kernel. The body calls its element type T.
class KernelText {
 public:
  explicit KernelText(DType dtype) : type_(type_text(dtype)) {}

  /// Names an operand of the step.
  void operand(int number, const std::string& name, const char* type = "T") {
    signature_.operands.push_back(number);
    open(operands_, name, type);
  }

  /// Names its first operands, which are arrays of T.
  void operands(std::initializer_list<const char*> names) {
    for (int number = 0; const char* name : names) operand(number++, name);
  }

  /// Names one of its sizes: a constant if it is one, unless that is 0, by which the text may divide.
  void size(const std::string& name, Size given) {
    if (given.extent.is_static() && given.extent.factor != 0) return define(name, given.extent.factor);
    const auto known = std::find_if(signature_.sizes.begin(), signature_.sizes.end(),
                                    [&](const Size& other) { return other.extent == given.extent; });
    const std::string parameter = joined("size", known - signature_.sizes.begin());
    if (known == signature_.sizes.end()) {
      signature_.sizes.push_back(given);
      append_all(sizes_, {", i64 ", parameter});
    }
    define(name, parameter);
  }

  void sizes(std::initializer_list<std::pair<std::string, Size>> named) {
    for (const auto& [name, given] : named) size(name, given);
  }

  /// Names an array that is given when the kernel is started.
  void buffer(const std::string& name, const char* type = "T") { open(buffers_, name, type); }

  /// Names integers that are given then.
  void numbers(std::initializer_list<std::string> names) {
    for (const std::string& name : names) append_all(numbers_, {", i64 ", name});
  }

  void define(const std::string& name, const MessagePart& value) {
    append_all(body_, {"const i64 ", name, " = ", value, ";\n"});
  }

  /// Gives each thread an `i` below the count. The threads that are left over end here.
  void for_each(const std::string& count) {
    add("const i64 i = GROUP * 256 + THREAD;\nif (i >= ", count, ") return;\n");
  }

  /// A statement that raises the queue's fault flag on a condition.
  [[nodiscard]] std::string fault_if(const std::string& condition) {
    signature_.may_fault = true;
    return joined("if (", condition, ") *OPEN(i64, fault) = 1;\n");
  }

  void add(const auto&... parts) { append_all(body_, {MessagePart(parts)...}); }

  [[nodiscard]] const Signature& signature() const { return signature_; }

  /// All that follows the kernel's name.
  [[nodiscard]] std::string text() const {
    const std::string parameters = operands_ + buffers_ + (signature_.may_fault ? ", BUFFER(fault)" : "") + sizes_;
    return joined("(", parameters.substr(2), numbers_, ") {\n#define T ", type_, "\n", without_unused(body_),
                  "#undef T\n}\n");
  }

 private:
  void open(std::string& parameters, const std::string& name, const char* type) {
    append_all(parameters, {", BUFFER(", name, ")"});
    add("GLOBAL ", type, "* const ", name, " = OPEN(", type, ", ", name, ");\n");
  }

  const char* type_;
  Signature signature_;
  std::string operands_, buffers_, sizes_, numbers_;
  std::string body_;
};

/// An axis of a flat index: the name for the position along it, and its extent.
struct NamedAxis {
  std::string name;
  std::string extent;
};

/// Defines the positions that an index in C order has along these axes. It must lie inside them.
inline std::string unravel(const std::string& index, const std::vector<NamedAxis>& axes) {
  std::string text;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    append_all(text, {"const i64 ", axes[axis].name, " = ", index});
    for (std::size_t inner = axes.size() - 1; inner > axis; --inner) append_all(text, {" / ", axes[inner].extent});
    text += axis > 0 ? joined(" % ", axes[axis].extent, ";\n") : ";\n";
  }
  return text;
}

}  // namespace statigrad::detail::gpu
