#pragma once

#include <cstdint>
#include <string_view>

#include <statigrad/io/bytes.hpp>
#include <statigrad/support/error.hpp>
#include <statigrad/support/list.hpp>

// Python's pickles, as its pickletools module describes protocols 2 to 5. A pickle is a program that builds objects.
// Here it only builds their descriptions: nothing is imported, and nothing is called.
namespace statigrad::detail::io {

class Pickle {
 public:
  /// A sequence is a list, a tuple or a set. A `call` is its callee and its arguments, and then any keys and values.
  enum class Kind : std::uint8_t { other, none, integer, text, sequence, dict, global, call, persistent };

  struct Object {
    Kind kind = Kind::other;
    Index integer = 0;
    std::string_view text{};    ///< Or a global's name.
    std::string_view module{};  ///< A global's.
    List<int> items{};          ///< Other objects. Those of a dict are its keys and its values in turn.
  };

  static constexpr int most_objects = 1 << 20;

  /// Takes one pickle from the front of the bytes, which must outlive it. `check` sees each global, and may refuse it.
  [[gnu::cold]] Pickle(ByteReader& bytes, void (*check)(const Object& global)) : bytes_(bytes), check_(check) {
    for (char opcode = next_opcode(); opcode != '.'; opcode = next_opcode()) {
      if (!make_value(opcode) && !fill_container(opcode) && !use_memo(opcode))
        fail("the pickle has the opcode ", Index{static_cast<unsigned char>(opcode)}, ", which no state_dict needs");
    }
    root_ = pop();
  }

  [[nodiscard]] const Object& root() const { return objects_[root_]; }

  [[nodiscard, gnu::cold]] const Object& item(const Object& parent, int position) const {
    if (position >= parent.items.size) refuse();
    return objects_[parent.items[position]];
  }

  [[nodiscard, gnu::cold]] const Object& item(const Object& parent, int position, Kind kind) const {
    if (item(parent, position).kind != kind) refuse();
    return item(parent, position);
  }

  [[noreturn, gnu::cold]] static void refuse() { fail("the pickle is damaged"); }

 private:
  static constexpr const char* a_value = "a value of the pickle";

  char next_opcode() { return bytes_.take(1, a_value)[0]; }
  [[gnu::cold]] std::string_view counted(std::uint64_t width) {
    return bytes_.take(bytes_.integer(width, a_value), a_value);
  }

  [[gnu::cold]] std::string_view line() {
    const std::string_view text = bytes_.take(bytes_.rest().find('\n'), a_value);
    next_opcode();
    return text;
  }

  [[gnu::cold]] void push(int object) {
    if (stack_.size + marks_.size >= most_objects || objects_.size > most_objects)
      fail("the pickle holds more than ", most_objects, " objects");
    stack_.push(object);
  }

  /// Makes an object of the last `count` on the stack.
  [[gnu::cold]] bool add(const Object& object, int count = 0) {
    objects_.push(object);
    move_items(objects_.size - 1, count);
    push(objects_.size - 1);
    return true;
  }

  [[gnu::cold]] void move_items(int container, int count) {
    if (count < 0 || count > stack_.size) refuse();
    stack_.size -= count;
    for (int i = 0; i < count; ++i) objects_[container].items.push(stack_[stack_.size + i]);
  }

  [[gnu::cold]] int pop() {
    if (stack_.size == 0) refuse();
    return stack_[--stack_.size];
  }

  [[gnu::cold]] int count_since_mark() {
    if (marks_.size == 0) refuse();
    return stack_.size - marks_[--marks_.size];
  }

  [[gnu::cold]] bool add_global(std::string_view module, std::string_view name) {
    const Object global{Kind::global, 0, name, module};
    check_(global);
    return add(global);
  }

  [[gnu::cold]] bool add_integer(std::string_view digits, bool is_signed) {
    if (digits.size() > 8) return add({});
    const std::uint64_t bits = integer_from(digits, std::endian::little);
    return add({Kind::integer, is_signed && bits != 0 ? sign_extended(bits, digits.size()) : static_cast<Index>(bits)});
  }

  [[gnu::cold]] bool make_value(char opcode) {
    switch (opcode) {
      case 'N': return add({Kind::none});
      case '\x88':
      case '\x89': return add({Kind::integer, Index{opcode == '\x88'}});
      case 'K':
      case 'M': return add_integer(bytes_.take(opcode == 'K' ? 1 : 2, a_value), false);
      case 'J': return add_integer(bytes_.take(4, a_value), true);
      case '\x8a': return add_integer(counted(1), true);
      case 'G': return add({Kind::other, 0, bytes_.take(8, a_value)});
      case 'U':
      case 'C':
      case '\x8c': return add({Kind::text, 0, counted(1)});
      case 'T':
      case 'B':
      case 'X': return add({Kind::text, 0, counted(4)});
      case '}': return add({Kind::dict});
      case ']':
      case ')':
      case '\x8f': return add({Kind::sequence});
      case '\x85':
      case '\x86':
      case '\x87': return add({Kind::sequence}, opcode - '\x84');
      case 't': return add({Kind::sequence}, count_since_mark());
      case 'Q': return add({Kind::persistent}, 1);
      case 'R': return add({Kind::call}, 2);
      case 'c': {
        const std::string_view module = line();
        return add_global(module, line());
      }
      case '\x93': {
        const std::string_view name = objects_[pop()].text;
        return add_global(objects_[pop()].text, name);
      }
      default: return false;
    }
  }

  [[gnu::cold]] bool fill_container(char opcode) {
    if (opcode == '(') {
      push(0);  // Only for its limit.
      marks_.push(--stack_.size);
    } else if (opcode == 'b') {
      pop();  // An object's attributes, such as the versions in a state_dict's _metadata.
    } else if (std::string_view("aseu\x90").find(opcode) != std::string_view::npos) {
      const int count = opcode == 'a' ? 1 : opcode == 's' ? 2 : count_since_mark();
      if (count < 0 || count >= stack_.size) refuse();
      move_items(stack_[stack_.size - count - 1], count);
    } else {
      return false;
    }
    return true;
  }

  [[gnu::cold]] bool use_memo(char opcode) {
    const auto slot = [&](bool is_short) { return static_cast<Index>(bytes_.integer(is_short ? 1 : 4, a_value)); };
    if (opcode == 'q' || opcode == 'r' || opcode == '\x94') {
      const Index at = opcode == '\x94' ? memo_.size : slot(opcode == 'q');
      if (at > objects_.size || stack_.size == 0) refuse();
      while (memo_.size <= at) memo_.push(-1);
      memo_[static_cast<int>(at)] = stack_[stack_.size - 1];
    } else if (opcode == 'h' || opcode == 'j') {
      const Index at = slot(opcode == 'h');
      if (at >= memo_.size || memo_[static_cast<int>(at)] < 0) refuse();
      push(memo_[static_cast<int>(at)]);
    } else if (opcode == '\x80' || opcode == '\x95') {
      bytes_.take(opcode == '\x80' ? 1 : 8, a_value);  // The protocol, or a frame's length.
    } else {
      return false;
    }
    return true;
  }

  ByteReader& bytes_;
  void (*check_)(const Object&);
  List<Object> objects_;
  List<int> stack_;
  List<int> marks_;
  List<int> memo_;
  int root_ = 0;
};

}  // namespace statigrad::detail::io
