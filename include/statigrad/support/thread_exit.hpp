#pragma once

namespace statigrad::detail {

/// Has `Close()` called when this thread ends. Returns false if that has happened already, as it has where the
/// destructor of a global uses the library. Nothing may be kept for the thread then.
template <void (*Close)() noexcept>
bool close_at_thread_exit() {
  static thread_local constinit bool has_closed = false;
  struct Closer {
    ~Closer() {
      has_closed = true;
      Close();
    }
  };
  if (has_closed) return false;
  static thread_local const Closer closer;
  return true;
}

}  // namespace statigrad::detail
