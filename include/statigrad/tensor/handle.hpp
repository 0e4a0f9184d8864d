#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include <statigrad/tensor/block.hpp>
#include <statigrad/tensor/pool.hpp>
#include <statigrad/tensor/strides.hpp>

namespace statigrad::detail {

/// A counted reference to a Block. It also works inside the compiler, where layers are built to be traced.
class Handle {
 public:
  constexpr Handle() = default;
  constexpr Handle(const Handle& other) : block_(other.block_) {
    if (block_ == nullptr) return;
    if (std::is_constant_evaluated()) {
      ++block_->references;
    } else {
      __atomic_fetch_add(&block_->references, 1, __ATOMIC_RELAXED);
    }
  }
  // Inside the compiler a move copies: before version 14, GCC forgets changes to a parameter when it destroys it.
  constexpr Handle(Handle&& other) noexcept : block_(other.block_) {
    if (!std::is_constant_evaluated()) {
      other.block_ = nullptr;
    } else if (block_ != nullptr) {
      ++block_->references;
    }
  }
  constexpr Handle& operator=(const Handle& other) {  // NOLINT(bugprone-unhandled-self-assignment)
    Handle copy(other);
    swap(copy);
    return *this;
  }
  constexpr Handle& operator=(Handle&& other) noexcept {
    Handle moved(static_cast<Handle&&>(other));
    swap(moved);
    return *this;
  }
  constexpr ~Handle() {
    if (block_ == nullptr) return;
    if (!std::is_constant_evaluated()) {
      release(block_);
    } else if (--block_->references == 0) {
      delete block_;
    }
  }

  /// A block without data, for the compiler. As it cannot outlive the evaluation, a global model is not initialised
  /// as a constant but at start-up, and gets its data.
  static constexpr Handle placeholder() { return Handle(new Block); }

  /// New elements that are not cleared.
  [[gnu::noinline]] static Handle allocate(DType dtype, Extents shape, Order order = Order::c) {
    Handle handle(Pool::take(static_cast<std::size_t>(checked_size(shape) * size_of(dtype))));
    Index strides[max_rank]{};
    default_strides(shape.values, shape.count, order, strides);
    handle.describe(dtype, shape, strides);
    return handle;
  }

  [[gnu::noinline]] static Handle zeros(DType dtype, Extents shape) {
    Handle handle = allocate(dtype, shape);
    std::memset(handle->data, 0, handle->bytes());
    return handle;
  }

  /// Elements that someone else holds: `owner`, which is kept alive, or else the user.
  [[gnu::noinline]] static Handle view(DType dtype, const void* data, Extents shape, const Index* strides,
                                       Handle owner) {
    if (checked_size(shape) > 0 && data == nullptr) fail("a tensor of shape ", shape, " cannot borrow a null pointer");
    if (owner && owner->is_view) owner = share(owner->owner);  // views of views form no chain
    Handle handle(Pool::take(0));
    handle->data = const_cast<void*>(data);
    handle->is_view = true;
    handle->owner = std::exchange(owner.block_, nullptr);
    handle.describe(dtype, shape, strides);
    return handle;
  }

  /// One more reference to a block that is already counted.
  static Handle share(Block* block) {
    if (block != nullptr) __atomic_fetch_add(&block->references, 1, __ATOMIC_RELAXED);
    return Handle(block);
  }

  [[nodiscard]] Handle clone(Order order = Order::c) const {
    Handle copy = allocate((*this)->dtype, (*this)->shape(), order);
    copy_elements(**this, *copy);
    return copy;
  }

  constexpr explicit operator bool() const { return block_ != nullptr; }
  constexpr Block& operator*() const {
    if (block_ == nullptr) fail("a tensor, weight or model was used after it had been moved from");
    return *block_;
  }
  constexpr Block* operator->() const { return &**this; }

 private:
  constexpr explicit Handle(Block* block) : block_(block) {}

  constexpr void swap(Handle& other) noexcept {
    Block* own = block_;
    block_ = other.block_;
    other.block_ = own;
  }

  static Index checked_size(Extents shape) {
    constexpr Index limit = Index{1} << 56U;
    Index size = 1;
    bool empty = false;
    for (int axis = 0; axis < shape.count; ++axis) {
      const Index extent = shape.values[axis];
      if (extent < 0) fail("a tensor cannot have a negative extent: ", shape);
      if (extent > limit / size) fail("a tensor of shape ", shape, " is too large");
      empty = empty || extent == 0;
      size *= std::max<Index>(extent, 1);
    }
    return empty ? 0 : size;
  }

  void describe(DType dtype, Extents shape, const Index* strides) const {
    Block& block = *block_;
    block.dtype = dtype;
    block.rank = shape.count;
    block.size = 1;
    for (int axis = 0; axis < shape.count; ++axis) {
      block.extents[axis] = shape.values[axis];
      block.strides[axis] = strides[axis];
      block.size *= shape.values[axis];
    }
    block.packed = has_default_strides(block, Order::c);
  }

  // Out of line: inlined, it bloats every expression, and GCC warns of a use after free that cannot happen.
  [[gnu::noinline]] static void release(Block* block) noexcept {
    while (block != nullptr && __atomic_sub_fetch(&block->references, 1, __ATOMIC_ACQ_REL) == 0) {
      Pool::give_back(std::exchange(block, block->owner));
    }
  }

  Block* block_ = nullptr;
};

/// The library's way into the untyped insides of its public types.
struct Access {
  static constexpr auto& handle(auto& leaf) { return leaf.handle_; }

  /// Wraps a block whose dtype and shape the caller has checked.
  template <class Leaf>
  static constexpr Leaf wrap(Handle handle) {
    return Leaf(std::move(handle));
  }

  template <class T>
  static constexpr T make(auto... arguments) {
    return T(arguments...);
  }

  // The two things that `train` asks of an optimizer.
  static auto trains(auto& optimizer, const Block& weight) -> decltype(optimizer.trains(weight)) {
    return optimizer.trains(weight);
  }
  static auto update(auto& optimizer, auto gradients) -> decltype(optimizer.update(gradients)) {
    return optimizer.update(gradients);
  }
};

}  // namespace statigrad::detail
