#pragma once

#include <cstring>
#include <type_traits>
#include <utility>

#include <statigrad/tensor/block.hpp>
#include <statigrad/tensor/pool.hpp>
#include <statigrad/tensor/strides.hpp>

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

namespace statigrad::detail {

/// Until a process starts its second thread, counts need no atomic instructions. std::shared_ptr does the same.
inline bool is_single_threaded() {
#if __has_include(<sys/single_threaded.h>)
  return __libc_single_threaded != 0;
#else
  return false;
#endif
}

inline void add_reference(Block& block) {
  if (is_single_threaded()) {
    ++block.references;
  } else {
    __atomic_fetch_add(&block.references, 1, __ATOMIC_RELAXED);
  }
}

/// Says whether it was the last. The holder of the only one cannot meet another thread.
inline bool drop_reference(Block& block) {
  if (is_single_threaded()) return --block.references == 0;
  return __atomic_load_n(&block.references, __ATOMIC_ACQUIRE) == 1 ||
         __atomic_sub_fetch(&block.references, 1, __ATOMIC_ACQ_REL) == 0;
}

/// A counted reference to a Block. It also works inside the compiler, where layers are built to be traced.
class Handle {
 public:
  constexpr Handle() = default;
  constexpr Handle(const Handle& other) : block_(other.block_) {
    if (block_ == nullptr) return;
    if (std::is_constant_evaluated()) {
      ++block_->references;
    } else {
      add_reference(*block_);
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
      delete static_cast<Placeholder*>(block_);
    }
  }

  constexpr void swap(Handle& other) noexcept {
    Block* own = block_;
    block_ = other.block_;
    other.block_ = own;
  }

  /// A block without data, for the compiler. As it cannot outlive the evaluation, a global model is not initialised
  /// as a constant but at start-up, and gets its data.
  static constexpr Handle make_placeholder() { return Handle(new Placeholder); }

  /// Inside the compiler, every block is one.
  [[nodiscard]] constexpr Placeholder& placeholder() const { return static_cast<Placeholder&>(**this); }

  /// New elements that are not cleared.
  [[gnu::noinline]] static Handle allocate(DType dtype, Extents shape, Order order = Order::c) {
    const Index size = checked_size(shape);
    Handle handle(Pool::take(static_cast<std::size_t>(size * size_of(dtype))));
    Block& block = handle.describe(dtype, shape, size);
    default_strides(shape.values, shape.count, order, block.strides);
    block.packed = order == Order::c || has_default_strides(block, Order::c);
    return handle;
  }

  [[gnu::noinline]] static Handle zeros(DType dtype, Extents shape) {
    Handle handle = allocate(dtype, shape);
    std::memset(handle->address, 0, handle->bytes());
    return handle;
  }

  /// Elements that someone else holds: `owner`, which is kept alive, or else the user.
  [[gnu::noinline]] static Handle view(DType dtype, const void* data, Extents shape, const Index* strides,
                                       Handle owner) {
    const Index size = checked_size(shape);
    if (size > 0 && data == nullptr) fail("a tensor of shape ", shape, " cannot borrow a null pointer");
    if (owner && owner->is_view && owner->loan == nullptr) owner = share(owner->owner);  // views of views form no chain
    Handle handle(Pool::take(0));
    Block& block = handle.describe(dtype, shape, size);
    block.address = const_cast<void*>(data);
    block.is_view = true;
    block.owner = std::exchange(owner.block_, nullptr);
    for (int axis = 0; axis < shape.count; ++axis) block.strides[axis] = strides[axis];
    block.packed = has_default_strides(block, Order::c);
    return handle;
  }

  /// One more reference to a block that is already counted.
  static Handle share(Block* block) {
    if (block != nullptr) add_reference(*block);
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

  static Index checked_size(Extents shape) {
    constexpr Index limit = Index{1} << 56U;
    Index size = 1;
    bool empty = false;
    for (int axis = 0; axis < shape.count; ++axis) {
      const Index extent = shape.values[axis];
      if (extent < 0) fail("a tensor cannot have a negative extent: ", shape);
      if (__builtin_mul_overflow(size, std::max<Index>(extent, 1), &size) || size > limit)
        fail("a tensor of shape ", shape, " is too large");
      empty = empty || extent == 0;
    }
    return empty ? 0 : size;
  }

  [[nodiscard]] Block& describe(DType dtype, Extents shape, Index size) const {
    Block& block = *block_;
    block.dtype = dtype;
    block.rank = shape.count;
    block.size = size;
    for (int axis = 0; axis < shape.count; ++axis) block.extents[axis] = shape.values[axis];
    return block;
  }

  // Out of line: inlined, it bloats every expression, and GCC warns of a use after free that cannot happen.
  [[gnu::noinline]] static void release(Block* block) noexcept {
    while (block != nullptr && drop_reference(*block)) {
      if (block->annex != nullptr) Pool::give_back(block->annex);
      if (block->replica != nullptr) block->replica->destroy(block->replica);
      if (block->loan != nullptr) block->loan->end(block->loan);
      Pool::give_back(std::exchange(block, block->owner));
    }
  }

  Block* block_ = nullptr;
};

/// The library's way into the untyped insides of its public types.
struct Access {
  static constexpr auto& handle(auto& leaf) { return leaf.handle_; }
  static constexpr auto& name(auto& named) { return named.name_; }

  /// Wraps a block whose dtype and shape the caller has checked.
  template <class Leaf>
  static constexpr Leaf wrap(Handle handle) {
    return Leaf(std::move(handle));
  }

  template <class T>
  static constexpr T make(auto&&... arguments) {
    return T(std::forward<decltype(arguments)>(arguments)...);
  }

  static void read(const auto& origin, auto&... arguments) { origin.read(arguments...); }

  // What `train` asks of an optimizer.
  static auto trains(auto& optimizer, const Block& weight) -> decltype(optimizer.trains(weight)) {
    return optimizer.trains(weight);
  }
  static auto update(auto& optimizer, const auto& backend, auto gradients)
      -> decltype(optimizer.update(backend, gradients)) {
    return optimizer.update(backend, gradients);
  }
  static auto minimize(auto& optimizer, const auto&... arguments) { return optimizer.minimize(arguments...); }
};

}  // namespace statigrad::detail
