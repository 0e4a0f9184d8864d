#pragma once

#include <utility>
#include <vector>

#include <statigrad/expr/evaluation.hpp>

// An expression that has lost its type: its leaves, some of which are other pieces, and its compiled programs.
namespace statigrad::detail {

struct Piece;

/// A counted reference to a Piece. Inside the compiler it is always null.
class PieceHandle {
 public:
  constexpr PieceHandle() = default;
  explicit PieceHandle(Piece&& piece);
  constexpr PieceHandle(const PieceHandle& other) : piece_(other.piece_) {
    if (piece_ != nullptr) retain();
  }
  constexpr PieceHandle& operator=(const PieceHandle& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    PieceHandle copy(other);
    std::swap(piece_, copy.piece_);
    return *this;
  }
  constexpr ~PieceHandle() {
    if (piece_ != nullptr) release();
  }

  [[nodiscard]] const Piece* get() const { return piece_; }

 private:
  void retain() const noexcept;
  void release() noexcept;

  Piece* piece_ = nullptr;
};

/// Finds the program that suits a piece's arguments.
using Chooser = cpu::Binding& (*)(const cpu::Argument*);

struct Piece {
  /// A leaf: an array, another piece, or else the bits of a number or the serial of a ticket.
  struct Slot {
    Role role = Role::number;
    Handle array;
    PieceHandle piece;
    Index bits = 0;
  };

  std::vector<Slot> slots;
  Chooser prediction = nullptr;
  Chooser training = nullptr;
  void (*check_shape)(Extents) = nullptr;

  int references = 1;
  Piece* next_to_delete = nullptr;
};

inline PieceHandle::PieceHandle(Piece&& piece) : piece_(new Piece(std::move(piece))) {}

inline void PieceHandle::retain() const noexcept { __atomic_fetch_add(&piece_->references, 1, __ATOMIC_RELAXED); }

// Destructors that called each other would overflow the stack on a long chain.
[[gnu::noinline]] inline void PieceHandle::release() noexcept {
  Piece* pending = nullptr;
  const auto drop = [&](PieceHandle& handle) {
    Piece* piece = std::exchange(handle.piece_, nullptr);
    if (piece == nullptr || __atomic_sub_fetch(&piece->references, 1, __ATOMIC_ACQ_REL) > 0) return;
    piece->next_to_delete = std::exchange(pending, piece);
  };
  drop(*this);
  while (pending != nullptr) {
    Piece* piece = std::exchange(pending, pending->next_to_delete);
    for (Piece::Slot& slot : piece->slots) drop(slot.piece);
    delete piece;
  }
}

/// A piece as a leaf of another expression.
template <class T, class S>
struct Joined : OperandBase {
  using Type = ArrayType<T, S>;
  using Leaves = mp::mp_list<LeafType<Role::piece, T, S>>;

  PieceHandle piece;
  int node = -1;

  [[nodiscard]] constexpr ir::Value lower(ir::Graph& graph) const { return {graph.nodes[node]}; }
  [[nodiscard]] constexpr auto enter(ir::Graph& graph) const { return Traced<Type>(lower(graph)); }
};

/// Fills a piece's slots from the leaves of an operand.
struct SlotFiller {
  Piece::Slot* next;

  void operator()(const Handle& handle) { next++->array = Handle::share(&*handle); }
  void operator()(const Ticket& ticket) { next++->bits = ticket.serial; }
  template <class T>
  void operator()(const Number<T>& number) {
    std::memcpy(&next++->bits, &number.value, sizeof(T));
  }
  template <class T, class S>
  void operator()(const Joined<T, S>& joined) {
    next++->piece = joined.piece;
  }
};

template <class E>
std::vector<Piece::Slot> slots_of(const E& expression) {
  std::vector<Piece::Slot> slots(slot_count<E>);
  [next = slots.data()]<class... L>(mp::mp_list<L...>) mutable {
    ((next++->role = L::role), ...);
  }(typename E::Leaves{});
  SlotFiller filler{slots.data()};
  for_each_slot(expression, filler);
  return slots;
}

/// The step at which a piece waits for its users. They read its input, which is the piece's value, and add their
/// gradients to its output. So the rest of the program, which starts from that output, is the backward pass.
struct Handover {
  static constexpr char name[] = "handover";
  static constexpr ir::Form form = ir::Form::kernel;

  static constexpr ir::Value derive(const ir::Derivation& d, int /*input*/) { return d.output; }

  static constexpr void lower(ir::Lowering& lowering, const ir::Node& node) {
    const ir::Place value = lowering.packed(node.inputs[0]);
    lowering.emit<Handover>(node.dtype, {value}, lowering.allocate(node), {ir::product(*node.dims)});
  }

  template <class T, Index... Known>
  static void run(const cpu::Launch& launch) {
    cpu::clear(launch.operand<T>(1), launch.sizes[0]);
  }
};

}  // namespace statigrad::detail
