#pragma once

#include <string>
#include <string_view>
#include <utility>

#include <statigrad/io/named_array.hpp>
#include <statigrad/io/state.hpp>

namespace statigrad::detail::io {

/// A file's tensors, under the model's names for them.
struct Offered {
  const List<NamedArray>& tensors;
  List<std::string> renamed;  ///< Holds the names, if they are not the file's.
  NameIndex index;

  [[nodiscard]] const NamedArray* find(std::string_view name) const {
    const int position = index.find(name);
    return position >= 0 ? &tensors[position] : nullptr;
  }
};

/// Whether an array takes its sizes from a file: a weight that has none, or a tensor whose run-time extents are all 0.
/// An optimizer's state could not follow, so it must not be in training.
inline bool awaits_sizes(const StateEntry& entry) {
  const Block& block = *entry.handle;
  if (entry.declared.axes == nullptr || block.is_view || block.owner != nullptr || settings_of(block).trainers > 0)
    return false;
  if (entry.role == Role::weight) return settings_of(block).lacks_sizes;
  for (int axis = 0; axis < block.rank; ++axis) {
    if (!entry.declared.axes[axis].is_static && block.extents[axis] != 0) return false;
  }
  return true;
}

/// Gives arrays the sizes that they await, where a file's fit their types, and takes them back unless the load
/// succeeds.
class Sizing {
 public:
  [[gnu::cold]] Sizing(const State& state, const Offered& offered) : Sizing() {
    for (const StateEntry& entry : state) {
      const NamedArray* match = offered.find(entry.name);
      if (match == nullptr || !awaits_sizes(entry)) continue;
      const Extents shape = match->array.shape();
      if (shape.count != entry.handle->rank || !fits_names(entry.declared.axes, shape)) continue;
      sized_.push({static_cast<int>(&entry - state.items), &*entry.handle, *entry.handle,
                   settings_of(*entry.handle).lacks_sizes});
      give_sizes(*entry.handle, shape);
    }
    for (const Sized& sized : sized_) {
      for (const StateEntry& other : state) {
        if (other.layer == state[sized.entry].layer && other.declared.axes != nullptr && !awaits_sizes(other))
          require_equal_names(state[sized.entry], other);
      }
    }
  }
  Sizing(const Sizing&) = delete;
  Sizing& operator=(const Sizing&) = delete;

  [[gnu::cold]] ~Sizing() {
    for (const auto& [entry, target, before, lacked_sizes] : sized_) {
      Block& block = *target;
      if (block.owner == nullptr) continue;
      own_settings(block).lacks_sizes = lacked_sizes;
      const Handle storage = Handle::share(std::exchange(block.owner, nullptr));
      drop_reference(*storage);
      take_layout(block, before);
    }
  }

  void commit() { sized_.size = 0; }

 private:
  struct Sized {
    int entry;
    Block* target;
    Block before;
    bool lacked_sizes;
  };

  // Once this has run, the destructor does too, even if the other constructor throws.
  Sizing() = default;

  /// A layer in which one name had two sizes could not be called.
  [[gnu::cold]] static void require_equal_names(const StateEntry& a, const StateEntry& b) {
    for (int i = 0; i < a.handle->rank; ++i) {
      for (int j = 0; j < b.handle->rank && a.declared.axes[i].is_named(); ++j) {
        const Dim& first = a.declared.axes[i].dim;
        const Dim& second = b.declared.axes[j].dim;
        if (first.names != second.names || a.handle->extents[i] / first.factor == b.handle->extents[j] / second.factor)
          continue;
        fail("it does not fit the model; the extent \"", first.names.data(), "\" must be the same throughout; got ",
             a.handle->shape(), " in ", excerpt(a.name), " and ", b.handle->shape(), " in ", excerpt(b.name));
      }
    }
  }

  List<Sized> sized_;
};

}  // namespace statigrad::detail::io
