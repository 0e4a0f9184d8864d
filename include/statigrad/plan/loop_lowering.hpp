#pragma once

#include <statigrad/graph/loop.hpp>
#include <statigrad/plan/lowering.hpp>

namespace statigrad::detail::ir {

/// A layout that a loop wants for a carry, or for a value that it does not change. That shows only once the body has
/// been lowered, and is then granted by lowering the program again.
struct LayoutWish {
  int loop = 0;
  const Node* node = nullptr;
  AxisOrder order;
};

/// Makes the steps around a loop's body. The body is lowered like any other code, and then those of its buffers that
/// must outlast an iteration become rows: buffers without space of their own, whose addresses move with the counter.
class LoopLowering {
 public:
  /// Makes the steps before the body.
  constexpr LoopLowering(const Loop& loop, Lowering& lowering, Plan& plan, const List<int>& uses,
                         List<LayoutWish>& wishes)
      : loop_(loop.scope()), lowering_(lowering), plan_(plan), uses_(uses), wishes_(wishes) {
    for (const LayoutWish& wish : wishes) {
      if (wish.loop == loop.id() && wish.node->scope != loop.id()) lowering.packed(wish.node, wish.order);
    }
    counter_ = lowering.allocate(*loop_.counter);
    for (const Node* node : loop_.counter->graph->nodes) {
      if (node->kind->form != Form::loop || uses.items[node->id] == 0) continue;
      if (leaves_loop(node, loop_)) {
        prepare_exit(node);
      } else if (node->scope == loop.id() && is<Carry>(node)) {
        prepare_carry(node);
      } else if (node->scope == loop.id() && is<Row>(node)) {
        prepare_row(node);
      }
    }
    lowering.emit({StepForm::loop_begin, "loop", {}, {}}, {}, {lowering.place(loop_.counter->inputs[0])}, {counter_},
                  {loop_.length});
    begin_ = plan.steps.size - 1;
    first_body_buffer_ = plan.buffers.size;
    copies_ = lowering.copies().size;
  }

  /// Makes the steps after the body, and places the values that leave it. `results` are those of the program.
  constexpr void finish(const List<Node*>& results) {
    const Place count = lowering_.place(loop_.decides_count() ? loop_.end->inputs[1] : loop_.counter->inputs[0]);
    for (const Carried& carry : carries_) pass_on(carry, results);
    // Whole buffers come first, so that a part of one need not be copied.
    for (const Exit& exit : stacks_) stack_in_place(exit);
    for (const Exit& exit : stacks_) place_stack(exit);
    for (const Exit& exit : sums_) add_to_sum(exit, count);
    for (int i = copies_; i < lowering_.copies().size; ++i) wish_outside(lowering_.copies()[i]);
    lowering_.forget_copies(copies_);

    lowering_.emit({StepForm::loop_end, "loop", {}, {}, begin_}, {}, {count}, {counter_}, {});
    PlanStep& end = plan_.steps[plan_.steps.size - 1];
    end.swapped_rows = swapped_.size;
    for (const MovingRow& row : swapped_) add_row(end, row);
    for (const MovingRow& row : rows_) add_row(end, row);
    plan_.steps[begin_].partner = plan_.steps.size - 1;
    plan_.steps[begin_].is_reversed = end.is_reversed = loop_.is_reversed;
  }

 private:
  struct MovingRow {
    int buffer;
    int array;
    Extent offset;
    Extent stride;
  };
  struct Carried {
    const Node* node;
    int home;         // holds the first value, and the last
    int first_write;  // the operand through which it gets the first
  };
  struct Exit {
    const Node* node;
    int zeros;  // a buffer that is cleared before the loop, or -1
  };

  constexpr int new_buffer(DType dtype, Extent size) {
    plan_.buffers.push({size, dtype});
    return plan_.buffers.size - 1;
  }

  constexpr void prepare_row(const Node* row) {
    Place array = lowering_.place(row->inputs[0]);
    Dims distinct = *row->dims;
    const Dims strides = part(array.strides, 1);
    for (int axis = 0; axis < distinct.size; ++axis) {
      if (strides[axis].factor == 0 && distinct[axis].factor != 0) distinct[axis] = 1;
    }
    if (!is_packed(distinct, strides, order_of(distinct, strides))) {
      array = lowering_.packed(row->inputs[0]);
      distinct = *row->dims;
    }
    const int buffer = new_buffer(row->dtype, product(distinct));
    lowering_.set_place(*row, {buffer, 0, part(array.strides, 1)});
    move_along({buffer, array.buffer, array.offset, array.strides[0]});
  }

  constexpr void prepare_carry(const Node* carry) {
    AxisOrder order = c_order(carry->dims->size);
    for (const LayoutWish& wish : wishes_) {
      if (wish.loop == carry->scope && wish.node->id == carry->id) order = wish.order;
    }
    const Place home = lowering_.new_buffer(carry->dtype, *carry->dims, order);
    lowering_.copy(carry->dtype, carry->dims, lowering_.place(carry->inputs[0]), home);
    carries_.push({carry, home.buffer, plan_.operands.size - 1});
    lowering_.allocate(*carry, order);
  }

  constexpr void prepare_exit(const Node* exit) {
    if (is<Final>(exit)) {
      finals_.push(exit);
      lowering_.set_place(*exit, counter_);  // unless it turns out to be that of a carry
      return;
    }
    int zeros = -1;
    if (is<Summed>(exit) || (loop_.may_stop_early && is_read_whole(exit))) {
      zeros = new_buffer(exit->dtype, product(*exit->dims));
      lowering_.clear({zeros, 0, {}});
    }
    (is<Summed>(exit) ? sums_ : stacks_).push({exit, zeros});
  }

  /// A backward loop reads only the rows that its forward loop has written.
  [[nodiscard]] constexpr bool is_read_whole(const Node* stack) const {
    int rows = 0;
    for (const Node* node : stack->graph->nodes) {
      if (uses_.items[node->id] > 0 && is<Row>(node) && node->inputs[0]->id == stack->id) ++rows;
    }
    return rows < uses_[stack->id];
  }

  constexpr void move_along(const MovingRow& row) {
    plan_.buffers[row.buffer].stack = row.array;
    rows_.push(row);
  }

  /// Whether the value fills a buffer of the body that has no other task yet.
  [[nodiscard]] constexpr bool fills_free_buffer(const Node* node) const {
    const Place place = lowering_.place(node);
    const Buffer& buffer = plan_.buffers[place.buffer];
    return place.buffer >= first_body_buffer_ && buffer.stack < 0 && place.offset.factor == 0 &&
           buffer.size == product(*node->dims) &&
           is_packed(*node->dims, place.strides, order_of(*node->dims, place.strides));
  }

  constexpr Place copy_of(const Node* node, const AxisOrder& order) {
    const Place copy = lowering_.new_buffer(node->dtype, *node->dims, order);
    lowering_.copy(node->dtype, node->dims, lowering_.place(node), copy);
    return copy;
  }

  /// A carry and its next value are neighbouring rows of one stack if either is stacked. If not, they change places.
  constexpr void pass_on(const Carried& carry, const List<Node*>& results) {
    const Dims& dims = *carry.node->dims;
    const Extent size = product(dims);
    const Place now = lowering_.place(carry.node);
    const AxisOrder order = order_of(dims, now.strides);
    const Node* value = carry.node->inputs[2];
    const bool fits =
        fills_free_buffer(value) && *value->dims == dims && is_packed(dims, lowering_.place(value).strides, order);
    if (!fits && fills_free_buffer(value) && *value->dims == dims)
      wishes_.push({carry.node->scope, carry.node, order_of(dims, lowering_.place(value).strides)});
    const int next = fits ? lowering_.place(value).buffer : new_buffer(value->dtype, size);
    if (!fits) lowering_.copy(value->dtype, &dims, lowering_.place(value), {next, 0, now.strides});

    Place last{carry.home, 0, now.strides};
    if (!loop_.may_stop_early && (is_stacked(now.buffer, results) || is_stacked(next, results))) {
      plan_.buffers[carry.home].size = lowering_.symbols().add(loop_.length, 1) * size;
      BufferRef& first = plan_.operands[carry.first_write];
      first.is_whole = false;
      (loop_.is_reversed ? first.offset : last.offset) = loop_.length * size;
      move_along({now.buffer, carry.home, loop_.is_reversed ? size : 0, size});
      move_along({next, carry.home, loop_.is_reversed ? 0 : size, size});
    } else {
      plan_.buffers[now.buffer].stack = plan_.buffers[next].stack = carry.home;
      swapped_.push({now.buffer, carry.home, 0, size});
      swapped_.push({next, new_buffer(value->dtype, size), 0, size});
    }
    for (const Node* exit : finals_) {
      if (exit->inputs[0]->id == carry.node->id) lowering_.set_place(*exit, last);
    }
  }

  /// A stack that is a result does not count, as it needs a buffer of its own.
  [[nodiscard]] constexpr bool is_stacked(int buffer, const List<Node*>& results) const {
    for (const Exit& exit : stacks_) {
      const Node* inner = exit.node->inputs[0];
      bool counts = lowering_.place(inner).buffer == buffer && product(*inner->dims) == plan_.buffers[buffer].size;
      for (const Node* result : results) counts = counts && result->id != exit.node->id;
      if (counts) return true;
    }
    return false;
  }

  constexpr void stack_buffer(int buffer, const Exit& exit) {
    const Extent size = plan_.buffers[buffer].size;
    move_along({buffer, exit.zeros >= 0 ? exit.zeros : new_buffer(exit.node->dtype, loop_.length * size), 0, size});
  }

  constexpr void stack_in_place(const Exit& exit) {
    const Node* inner = exit.node->inputs[0];
    if (fills_free_buffer(inner)) stack_buffer(lowering_.place(inner).buffer, exit);
  }

  constexpr void place_stack(const Exit& exit) {
    const Node* inner = exit.node->inputs[0];
    Place place = lowering_.place(inner);
    if (place.buffer < counter_.buffer && exit.zeros < 0) {
      lowering_.set_place(*exit.node, {place.buffer, place.offset, join({0}, place.strides)});
      return;
    }
    int found = 0;
    while (found < rows_.size && rows_[found].buffer != place.buffer) ++found;
    if (found == rows_.size || (exit.zeros >= 0 && rows_[found].array != exit.zeros)) {
      place = copy_of(inner, layout_like(*inner->dims, place));
      found = rows_.size;
      stack_buffer(place.buffer, exit);
    }
    const MovingRow& row = rows_[found];
    const Extent offset = lowering_.symbols().add(row.offset, place.offset);
    lowering_.set_place(*exit.node, {row.array, offset, join({row.stride}, place.strides)});
  }

  /// A broadcast has no layout to follow.
  static constexpr AxisOrder layout_like(const Dims& dims, const Place& place) {
    const AxisOrder order = order_of(dims, place.strides);
    return order.size > 0 && place.strides[order[-1]].factor == 0 ? c_order(dims.size) : order;
  }

  /// The sum is laid out like its terms. A map that only stores them for its sake adds them to it instead.
  constexpr void add_to_sum(const Exit& exit, const Place& count) {
    const Node* term = exit.node->inputs[0];
    const Place from = lowering_.place(term);
    const Place sum{exit.zeros, 0, packed_strides(*term->dims, layout_like(*term->dims, from))};
    lowering_.set_place(*exit.node, sum);
    int readers = int{count.buffer == from.buffer};
    for (const Exit& other : sums_) readers += int{lowering_.place(other.node->inputs[0]).buffer == from.buffer};
    if (readers > 1 || !fills_free_buffer(term) || !accumulate_instead(from.buffer, sum.buffer))
      lowering_.accumulate(term->dtype, term->dims, from, sum);
  }

  /// Says whether it has, which it can if one Store is all that the body does with the buffer.
  constexpr bool accumulate_instead(int buffer, int sum) {
    int only = -1;
    for (int i = plan_.steps[begin_].operands.first; i < plan_.operands.size; ++i) {
      if (plan_.operands.items[i].buffer != buffer) continue;
      if (only >= 0 || !plan_.operands.items[i].is_whole) return false;
      only = i;
    }
    if (only < 0) return false;
    int step = plan_.steps.size - 1;
    while (plan_.steps.items[step].operands.first > only) --step;
    const Range code = plan_.specs[step].instructions;
    for (int i = code.first; i < code.first + code.count; ++i) {
      Instruction& store = plan_.instructions.items[i];
      if (!same(store.kind, kind_of<Store>()) || plan_.steps[step].operands.first + store.payload != only) continue;
      store.kind = kind_of<Accumulate>();
      plan_.operands[only].buffer = sum;
      return true;
    }
    return false;
  }

  /// Asks the outermost loop that does not change the node to make the copy. Nothing leaves a guard.
  constexpr void wish_outside(const Lowering::Copy& copy) {
    const List<Scope>& scopes = copy.node->graph->scopes;
    int outermost = 0;
    for (int scope = loop_.counter->scope;
         scopes[scope].depth > scopes[copy.node->scope].depth && scopes[scope].guard != scope;
         scope = scopes[scope].parent) {
      outermost = scope;
    }
    if (outermost != 0 && copy.content == copy.elements)
      wishes_.push({outermost, copy.node, order_of(*copy.node->dims, copy.place.strides)});
  }

  constexpr void add_row(PlanStep& end, const MovingRow& row) {
    plan_.operands.push({row.array, row.offset});
    plan_.operands.push({row.buffer, 0});
    plan_.sizes.push(row.stride * size_of(plan_.buffers[row.buffer].dtype));
    end.operands.count += 2;
    ++end.sizes.count;
  }

  const Scope& loop_;
  Lowering& lowering_;
  Plan& plan_;
  const List<int>& uses_;
  List<LayoutWish>& wishes_;
  Place counter_;  // the first of the loop's own buffers
  int begin_ = 0;
  int first_body_buffer_ = 0;
  int copies_ = 0;
  List<Carried> carries_;
  List<const Node*> finals_;
  List<Exit> stacks_;
  List<Exit> sums_;
  List<MovingRow> rows_;
  List<MovingRow> swapped_;
};

}  // namespace statigrad::detail::ir
