#pragma once

#include <statigrad/graph/graph.hpp>

// What the passes hand to a back end: steps over buffers. Each record points into the plan's flat arrays.
namespace statigrad::detail::ir {

struct Range {
  int first = 0;
  int count = 0;
};

/// The first buffers are the expression's leaves. The others are parts of the workspace.
struct Buffer {
  Extent size;
  DType dtype = DType::float32;
  int first_step = -1;  ///< Stays -1 if the buffer takes no space.
  int last_step = -1;
  int overwrites = -1;         ///< A buffer whose space it takes over, element by element.
  bool keeps_strides = false;  ///< A leaf that is read where it lies, whatever its strides.
  bool is_detached = false;    ///< A leaf that is known to have no part in any gradient.
  /// The buffer in which it lies if it is a row: one that takes no space, and whose address a loop moves at each
  /// iteration. Within an iteration, a row that is written overlaps no other.
  int stack = -1;
};

/// The buffer that holds a row's elements, or any other buffer itself.
constexpr int owner_of(const Buffer* buffers, int buffer) {
  while (buffers[buffer].stack >= 0) buffer = buffers[buffer].stack;
  return buffer;
}

struct BufferRef {
  int buffer = 0;
  Extent offset;
  bool is_written = false;
  bool is_whole = false;  ///< A map visits each element of the buffer once, in the order of memory.
};

enum class StepForm : std::uint8_t {
  kernel,
  /// A fused loop. Sizes: the extents, outermost first, each operand's strides, and the size of each SumAt's table.
  map,
  loop_begin,  ///< Operands: the count, the counter. Sizes: the most iterations.
  /// Operands: the same two, and for each of the loop's rows where it lies at counter 0 and the row itself. Sizes: the
  /// bytes by which each row moves.
  loop_end,
  mark,  ///< Does nothing. Whoever runs the plan step by step finds its operands packed in memory there.
};

/// How many operands of a loop_end come before its rows.
inline constexpr int loop_operands = 2;

/// Says that a step can run on any part of its rows, which is a smaller size and later addresses. An operand that it
/// writes without moving on gets the sum over those rows. The numbers are positions in the plan's sizes.
struct Division {
  int rows = -1;    ///< Stays -1 if the step must run whole.
  int pitches = 0;  ///< How many elements the first operand moves from row to row.
  int spacing = 1;  ///< From one operand's pitch to the next.
};

struct PlanStep {
  StepForm form = StepForm::kernel;
  const char* name = "";
  Range operands;
  Range sizes;
  int partner = 0;            ///< The other end of a loop.
  bool is_reversed = false;   ///< The loop counts down.
  bool has_epilogue = false;  ///< The next step is a map that runs on each part of the output as it is finished.
  /// How many of a loop_end's first rows are pairs that change places instead. The last value of a pair's first row is
  /// left where it began.
  int swapped_rows = 0;
  Division division{};
  /// Its one output is also one of the step before. It runs in place of that step if no other of those is wanted.
  bool is_fallback = false;

  /// Whether the back end has code for it. The host performs the others.
  [[nodiscard]] constexpr bool is_launched() const { return form == StepForm::kernel || form == StepForm::map; }
};

/// One operation of a fused loop. Its result is the register with its own number.
struct Instruction {
  const Kind* kind = nullptr;
  DType dtype = DType::float32;
  Index payload = 0;  ///< The operand that it reads or writes, or the bits of a constant.
  int arity = 0;
  int registers[3]{};
  /// Several readers or loops must see one value, so it may not be fused with the instructions that read it.
  bool is_shared = false;
};

/// What only the compiler needs to know of a step, to instantiate its kernel.
struct KernelSpec {
  const Kind* kind = nullptr;  ///< Of a kernel.
  DType dtype = DType::float32;
  Range instructions;  ///< Of a map, like the rest.
  int rank = 0;
  bool is_serial = false;  ///< Different rows write the same element.
};

enum class Purpose : std::uint8_t { output, gradient, update_keep, update_add, tapped };

/// A packed array that the caller reads after the run. No two share a buffer.
struct Result {
  Purpose purpose = Purpose::output;
  int leaf = -1;  ///< Whose gradient or update it is, or a Tap's first leaf.
  int call = -1;  ///< The call id of the layer call that asked for the update, or a Tap's type.
  int buffer = 0;
  Range extents;
};

/// An extent or a stride of a leaf that is not a constant, and what it must equal.
struct LeafAxis {
  int leaf = 0;
  int axis = 0;
  Extent extent;
  Formula measure = Formula::leaf_axis;  ///< Or its stride there, or its value.
};

/// A Condition, with the shapes to quote among the plan's sizes.
struct Check {
  Extent left;
  Extent right;
  bool allows_greater = false;
  const char* op = "";
  const char* rule = "";
  Small<Range, max_inputs> shapes;
  LayerPath layer;
};

/// The lists of a plan. They move from one kind of container to the next on their way into the binary (see tables.hpp),
/// so `Storage::Of<T>` says what holds them.
template <class Storage>
struct PlanLists {
  template <class T>
  using Of = typename Storage::template Of<T>;

  Of<PlanStep> steps;
  Of<KernelSpec> specs;  ///< One for each step.
  Of<Instruction> instructions;
  Of<BufferRef> operands;
  Of<Extent> sizes;
  Of<Buffer> buffers;
  Of<Result> results;
  Of<Check> checks;
  Of<LeafAxis> leaf_axes;
  Of<Symbol> symbols;
  Of<LeafPath> leaf_paths;
  int leaf_count = 0;
  bool has_guards = false;
};

/// Returns `use(lists...)`, with the lists in their order.
constexpr auto with_lists(auto& plan, const auto& use) {
  return use(plan.steps, plan.specs, plan.instructions, plan.operands, plan.sizes, plan.buffers, plan.results,
             plan.checks, plan.leaf_axes, plan.symbols, plan.leaf_paths);
}

struct Growing {
  template <class T>
  using Of = List<T>;
};

struct Plan : PlanLists<Growing> {
  constexpr Range add_sizes(const auto& extents) {
    for (int i = 0; i < extents.size; ++i) sizes.push(extents.items[i]);
    return {sizes.size - extents.size, extents.size};
  }
};

/// A node that the plan must compute, and why.
struct Request {
  Node* node = nullptr;
  Result result;
};

// The instructions that move data. The others are pointwise ops, reductions and constants.
struct Load {
  static constexpr const char* name = "load";
  static constexpr Form form = Form::input;
};
struct Store {
  static constexpr const char* name = "store";
  static constexpr Form form = Form::input;
};
/// Adds to what the memory holds.
struct Accumulate {
  static constexpr const char* name = "accumulate";
  static constexpr Form form = Form::input;
};
/// Has no result. Its operand says by how many elements the next instruction's address moves at each position.
struct Offsets {
  static constexpr const char* name = "offsets";
  static constexpr Form form = Form::input;
};
/// A Load that follows Offsets.
struct LoadAt {
  static constexpr const char* name = "load_at";
  static constexpr Form form = Form::input;
};
/// A sum that follows Offsets, into a table that is packed in the order of the loop's axes.
struct SumAt {
  static constexpr const char* name = "sum_at";
  static constexpr Form form = Form::reduction;
  static constexpr bool is_sum = true;
  template <class T>
  static constexpr T identity = 0;

  static auto apply(auto /*math*/, auto a, auto b) { return a + b; }
};

}  // namespace statigrad::detail::ir
