#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <vector>

#include <statigrad/backend/binding.hpp>
#include <statigrad/eval/shared_memory.hpp>
#include <statigrad/gpu/residency.hpp>

namespace statigrad::detail::gpu {

/// Bytes of a device's memory.
struct Region {
  void* begin = nullptr;
  Index bytes = 0;

  [[nodiscard]] Index offset_of(const void* address) const {
    return std::bit_cast<Index>(address) - std::bit_cast<Index>(begin);
  }
  [[nodiscard]] bool holds(const void* address) const { return offset_of(address) >= 0 && offset_of(address) < bytes; }
};

/// The leaves of one evaluation on the device. Those that are not resident travel together, in one copy.
class Leaves {
 public:
  /// Sets the binding's addresses of the leaves that the program uses.
  void place(Context& context, const Program& program, Binding& binding, Argument* arguments) {
    const int count = binding.program.leaf_count;
    regions_.assign(static_cast<std::size_t>(count), {});
    staged_.clear();
    travellers_.clear();
    for (int leaf = 0; leaf < count; ++leaf) {
      binding.bases[leaf] = nullptr;
      if (!program.uses(leaf)) continue;
      const Block* block = arguments[leaf].block;
      if (block == nullptr) {
        std::memcpy(stage(leaf, sizeof(Index), 0), &arguments[leaf].bits, sizeof(Index));
      } else {
        binding.bases[leaf] = place_array(context, leaf, *block, binding.program.buffers[leaf].keeps_strides);
      }
    }
    if (travellers_.empty()) return;
    void* all = hold(context, std::ssize(staged_));
    context.queue.upload(all, staged_.data(), std::ssize(staged_));
    for (const auto& [leaf, offset, first] : travellers_) {
      regions_.data()[leaf].begin = advanced(all, offset);
      binding.bases[leaf] = advanced(all, offset + first);
    }
  }

  [[nodiscard]] Region region(int leaf) const { return regions_.data()[leaf]; }

  /// In reverse, so that the next evaluation gets the same addresses, and a graph needs no update.
  void release() noexcept {
    while (!held_.empty()) held_.pop_back();
  }

 private:
  struct Traveller {
    int leaf;
    Index offset;  ///< Among the staged bytes.
    Index first;   ///< From there to its first element.
  };

  void* hold(Context& context, Index bytes) { return held_.emplace_back(context.queue.allocate(bytes)).data(); }

  std::byte* stage(int leaf, Index bytes, Index first) {
    constexpr Index alignment = 256;
    const Index offset = divide_up(std::ssize(staged_), alignment) * alignment;
    staged_.resize(static_cast<std::size_t>(offset + std::max<Index>(bytes, 1)));
    travellers_.push_back({leaf, offset, first});
    regions_.data()[leaf].bytes = bytes;
    return staged_.data() + offset;
  }

  /// Gives the address of the first element, or null if that is not yet known.
  void* place_array(Context& context, int leaf, const Block& block, bool keeps_strides) {
    constexpr Index large = Index{1} << 16U;
    const bool must_pack = !block.packed && !keeps_strides;
    const AddressRange range(block);
    const Index bytes = must_pack ? static_cast<Index>(block.bytes()) : range.end - range.begin;
    const Index first = must_pack ? 0 : std::bit_cast<Index>(block.address) - range.begin;
    Region& own = regions_.data()[leaf];
    if (Resident::holds(block)) {
      void* elements = Resident::read(context, block);
      own = {must_pack ? pack(context, block, elements) : advanced(elements, -first), bytes};
    } else if (must_pack) {
      copy_elements(block, packed_like(block, stage(leaf, bytes, 0)));
    } else if (bytes < large || block.storage().is_view) {  // CUDA would read borrowed memory later if that is pinned.
      std::copy_n(static_cast<const std::byte*>(block.address) - first, bytes, stage(leaf, bytes, first));
    } else {
      own = {hold(context, bytes), bytes};
      context.queue.upload(own.begin, advanced(block.address, -first), bytes);
    }
    return own.begin != nullptr ? advanced(own.begin, first) : nullptr;
  }

  void* pack(Context& context, const Block& block, void* elements) {
    const std::array buffers{hold(context, static_cast<Index>(block.bytes())), elements};
    std::array<Index, 1 + 2 * max_rank> numbers{block.size};
    for (int i = 0; i < max_rank; ++i) {
      const int axis = block.rank - 1 - i;
      numbers.data()[1 + 2 * i] = axis >= 0 ? block.extents[axis] : 1;
      numbers.data()[2 + 2 * i] = axis >= 0 ? block.strides[axis] : 0;
    }
    context.utility(Utility::pack, block.dtype).start(context.queue, groups_for(block.size), {}, buffers, numbers);
    return buffers[0];
  }

  std::vector<Region> regions_;
  std::vector<std::byte> staged_;
  std::vector<Traveller> travellers_;
  std::vector<Queue::Memory> held_;
};

}  // namespace statigrad::detail::gpu
