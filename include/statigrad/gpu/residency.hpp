#pragma once

#include <mutex>
#include <new>

#include <statigrad/gpu/context.hpp>
#include <statigrad/tensor/pool.hpp>

namespace statigrad::detail::gpu {

/// The elements of a block's storage on a device. They count from when the device uses them until the host does.
class Resident : Replica {
 public:
  /// Whether the device is to use its own copy of the block, and need not be sent one for each evaluation.
  static bool holds(const Block& block) {
    const Block& storage = block.storage();
    const auto* own = static_cast<Resident*>(storage.replica);
    return own != nullptr && (own->stays_ || own->is_newer_);
  }

  /// Makes it so from now on, unless the block borrows memory, which its owner may change at any time.
  static void keep(Context& context, const Block& block) {
    if (!block.storage().is_view) of(context, block.storage()).stays_ = true;
  }

  /// The device's address of the block's first element. The storage is sent there if it is not there.
  static void* read(Context& context, const Block& block) { return lend(context, block, true); }

  static void* write(Context& context, const Block& block) {
    void* address = read(context, block);
    note_write(block);
    return address;
  }

  /// Says that a block which has been read is written too.
  static void note_write(const Block& block) { static_cast<Resident*>(block.storage().replica)->is_newer_ = true; }

  /// As `write`, for a new block of which the device writes all, so that nothing is sent.
  static void* fill(Context& context, const Block& block) {
    void* address = lend(context, block, false);
    note_write(block);
    return address;
  }

  /// Brings back a block that has been written and is not kept, since its owner may hold a pointer into it.
  static void end_visit(const Block& block) {
    if (!static_cast<Resident*>(block.storage().replica)->stays_) bring_back(block.storage());
  }

 private:
  Resident(Context& context, Block* home) : Replica{bring_back, dispose}, context_(&context), home_(home) {}

  static Resident& of(Context& context, Block& storage) {
    if (storage.replica == nullptr) {
      Block* home = Pool::take(sizeof(Resident));
      storage.replica = new (home->address) Resident(context, home);
    }
    auto& own = *static_cast<Resident*>(storage.replica);
    if (own.context_ != &context) {
      bring_back(storage);
      own.memory_ = {};
      own.context_ = &context;
    }
    return own;
  }

  static void* lend(Context& context, const Block& block, bool uploads) {
    Block& storage = block.storage();
    Resident& own = of(context, storage);
    if (!storage.is_on_device() || !holds(storage)) {
      const auto bytes = static_cast<Index>(storage.bytes());
      if (own.memory_.data() == nullptr) own.memory_ = context.queue.allocate(bytes);
      if (uploads) context.queue.upload(own.memory_.data(), storage.address, bytes);
      __atomic_store_n(&storage.is_lent, true, __ATOMIC_RELEASE);
    }
    return advanced(own.memory_.data(), std::bit_cast<Index>(block.address) - std::bit_cast<Index>(storage.address));
  }

  /// The host may write through the pointer that it gets, so the device's copy no longer counts after this.
  static void bring_back(Block& storage) {
    auto& own = *static_cast<Resident*>(storage.replica);
    const std::lock_guard lock(own.context_->mutex);
    if (own.is_newer_)
      own.context_->queue.download(storage.address, own.memory_.data(), static_cast<Index>(storage.bytes()));
    own.is_newer_ = false;
    if (!own.stays_ && own.context_->jobs == 0) own.memory_ = {};  // A job may still read it.
    __atomic_store_n(&storage.is_lent, false, __ATOMIC_RELEASE);
  }

  static void dispose(Replica* replica) noexcept {
    auto* own = static_cast<Resident*>(replica);
    Block* home = own->home_;
    const std::lock_guard lock(own->context_->mutex);
    own->~Resident();
    Pool::give_back(home);
  }

  Context* context_;
  Block* home_;  // where this object lies
  Queue::Memory memory_;
  bool stays_ = false;
  bool is_newer_ = false;
};

}  // namespace statigrad::detail::gpu
