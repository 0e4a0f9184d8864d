#pragma once

#include <cstddef>
#include <string>

#include <statigrad/backend/chains.hpp>
#include <statigrad/model/sizes.hpp>
#include <statigrad/plan/tables.hpp>
#include <statigrad/tensor/block.hpp>

namespace statigrad::detail {

/// A leaf of an expression at run time: a block, or else a number's bits.
struct Argument {
  Block* block;
  Index bits;

  [[nodiscard]] void* data() { return block == nullptr ? &bits : block->data(); }
  /// The same, if it is known not to be on a device.
  [[nodiscard]] void* address() { return block == nullptr ? &bits : block->address; }
  bool operator==(const Argument&) const = default;
};

/// A program's sizes and offsets for one set of run-time extents. They are worked out again when an extent changes.
class Binding {
 public:
  const ir::Tables& program;
  List<Index> sizes;
  List<Index> buffer_offsets;   ///< In bytes, like the next two.
  List<Index> operand_offsets;  ///< From the start of the operand's buffer.
  Index workspace_bytes = 0;
  Chains chains;
  bool may_have_chains = false;

  /// An operand that lies where an output will: the output itself, or a value that it overwrites.
  struct OutputOperand {
    int result;
    int operand;
  };
  List<OutputOperand> output_operands;

  // What a Run keeps here, so that it need not allocate.
  std::byte* workspace = nullptr;  ///< What `pointers` were worked out for.
  List<void*> bases;
  List<void*> pointers;
  List<bool> unwanted_results;
  List<bool> live_steps;
  List<bool> needed_buffers;
  List<bool> read_buffers;
  bool knows_live_steps = false;
  bool is_redirected = false;  ///< Whether some pointers lead to the memory of a caller.
  bool is_busy = false;

  [[gnu::cold, gnu::noinline]] explicit Binding(const ir::Tables& tables)
      : program(tables),
        sizes(program.sizes.size),
        buffer_offsets(program.buffers.size),
        operand_offsets(program.operands.size),
        chains(program),
        bases(program.buffers.size),
        pointers(program.operands.size),
        unwanted_results(program.results.size),
        live_steps(program.steps.size),
        needed_buffers(program.buffers.size),
        read_buffers(program.buffers.size),
        extents_(program.leaf_axes.size),
        symbols_(program.symbols.size),
        bytes_(program.buffers.size) {
    for (int result = 0; result < program.results.size; ++result) {
      if (program.results[result].purpose != ir::Purpose::output) continue;
      for (int i = 0; i < program.operands.size; ++i) {
        if (space_of(program.operands[i].buffer) == space_of(program.results[result].buffer))
          output_operands.push({result, i});
      }
    }
  }
  Binding(const Binding&) = delete;
  Binding& operator=(const Binding&) = delete;
  [[gnu::cold, gnu::noinline]] ~Binding() = default;

  /// Throws if the arguments' extents break a rule.
  void bind(const Argument* arguments) {
    for (int i = 0; i < extents_.size; ++i) {
      const ir::LeafAxis& axis = program.leaf_axes[i];
      const Index extent = measure(arguments, axis.leaf, axis.axis, axis.measure);
      is_current_ = is_current_ && extents_[i] == extent;
      extents_[i] = extent;
    }
    if (!is_current_) work_out(arguments);
  }

  /// Lays out the workspace with chains for this many threads, or without any for 0.
  void lay_out(int threads) {
    if (threads == threads_) return;
    workspace_bytes =
        chains.lay_out({program, sizes.items, bytes_.items}, operand_offsets.items, threads, buffer_offsets.items);
    workspace = nullptr;
    threads_ = threads;
  }

  [[nodiscard]] Index bytes_of(int buffer) const { return bytes_[buffer]; }

 private:
  [[nodiscard]] Index measure(const Argument* arguments, int leaf, int axis, ir::Formula what) const {
    const Block* block = arguments[leaf].block;
    if (what == ir::Formula::leaf_value) return value_of(arguments[leaf], program.buffers[leaf].dtype);
    return what == ir::Formula::leaf_stride ? block->strides[axis] : block->extents[axis];
  }

  [[gnu::noinline]] static Index value_of(Argument integer, DType dtype) {
    return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) {
      T value{};
      __builtin_memcpy(static_cast<void*>(&value), integer.data(), sizeof value);
      return static_cast<Index>(+value);
    });
  }

  /// The first of the buffers that overwrite one another.
  [[nodiscard]] int space_of(int buffer) const {
    return program.buffers[buffer].overwrites >= 0 ? program.buffers[buffer].overwrites : buffer;
  }

  /// No machine has this much memory, and a few numbers below it can be added without a check.
  static constexpr Index size_limit = Index{1} << 60U;

  [[noreturn]] static void refuse_size() { fail("the operands' extents make a value too large to compute"); }

  static Index checked_product(Index a, Index b) {
    Index product = 0;
    if (__builtin_mul_overflow(a, b, &product) || product > size_limit || product < -size_limit) refuse_size();
    return product;
  }

  [[gnu::noinline]] Index evaluate(ir::Extent extent) const {
    for (int i = 0; extent.symbols != 1; ++i) {
      for (const Index prime = program.symbols[i].prime; extent.symbols % prime == 0; extent.symbols /= prime) {
        extent.factor = checked_product(extent.factor, symbols_[i]);
      }
    }
    return extent.factor;
  }

  [[gnu::cold, gnu::noinline]] void work_out(const Argument* arguments) {
    for (const ir::LeafAxis& axis : program.leaf_axes) {
      const Block* block = arguments[axis.leaf].block;
      if (block != nullptr && settings_of(*block).lacks_sizes) refuse_missing_sizes(path_of(axis.leaf));
    }
    for (int i = 0; i < symbols_.size; ++i) {
      const ir::Symbol& symbol = program.symbols[i];
      const bool is_given = symbol.formula <= ir::Formula::leaf_value;
      const Index left =
          is_given ? measure(arguments, symbol.leaf, symbol.axis, symbol.formula) : evaluate(symbol.left);
      symbols_[i] = ir::apply_formula(symbol.formula, left, evaluate(symbol.right));
    }
    for (int i = 0; i < sizes.size; ++i) sizes[i] = evaluate(program.sizes[i]);
    check_names(arguments);
    check_rules();

    may_have_chains = false;
    for (Index total = 0, i = 0; const ir::Buffer& buffer : program.buffers) {
      const Index bytes = bytes_.items[i++] = checked_product(evaluate(buffer.size), size_of(buffer.dtype));
      total += buffer.first_step >= 0 ? bytes : 0;
      if (total > size_limit) refuse_size();
      may_have_chains =
          may_have_chains || bytes >= (buffer.stack >= 0 ? ChainFinder::least_row_bytes : ChainFinder::least_bytes);
    }
    for (int i = 0; i < operand_offsets.size; ++i) {
      const ir::BufferRef& operand = program.operands[i];
      operand_offsets[i] = checked_product(evaluate(operand.offset), size_of(program.buffers[operand.buffer].dtype));
    }
    threads_ = -1;
    lay_out(0);
    is_current_ = true;
  }

  /// "blocks.1.cache" for a member of a layer, and nothing for another leaf.
  [[nodiscard, gnu::cold, gnu::noinline]] const char* path_of(int leaf) const {
    for (const ir::LeafPath& member : program.leaf_paths) {
      if (member.leaf == leaf) return member.path.data();
    }
    return "";
  }

  [[gnu::cold]] void check_names(const Argument* arguments) const {
    for (int i = 0; i < extents_.size; ++i) {
      const ir::LeafAxis& axis = program.leaf_axes[i];
      if (evaluate(axis.extent) == extents_[i]) continue;
      const ir::Symbol* first = program.symbols.begin();
      while (axis.extent.symbols % first->prime != 0) ++first;
      const char* first_path = path_of(first->leaf);
      const char* path = path_of(axis.leaf);
      fail("the extent \"", first->name.data(), "\" must be the same in every operand; got ",
           arguments[first->leaf].block->shape(), " (axis ", first->axis, *first_path != 0 ? ") in " : ")", first_path,
           " and ", arguments[axis.leaf].block->shape(), " (axis ", axis.axis, *path != 0 ? ") in " : ")", path);
    }
  }

  [[gnu::cold]] void check_rules() const {
    for (const ir::Check& check : program.checks) {
      const Index excess = evaluate(check.left) - evaluate(check.right);
      if (excess == 0 || (excess > 0 && check.allows_greater)) continue;
      std::string shapes;
      for (int i = 0; i < check.shapes.size; ++i) {
        append_to(shapes, i == 0 ? "; got " : i + 1 == check.shapes.size ? " and " : ", ");
        append_to(shapes, Extents{sizes.items + check.shapes[i].first, check.shapes[i].count});
      }
      fail(check.op, ": ", check.rule, shapes, check.layer.size() > 0 ? " in " : "", check.layer.data());
    }
  }

  List<Index> extents_;
  List<Index> symbols_;
  List<Index> bytes_;
  int threads_ = 0;
  bool is_current_ = false;
};

}  // namespace statigrad::detail
