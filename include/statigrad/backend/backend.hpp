#pragma once

#include <concepts>

#include <statigrad/backend/launch.hpp>
#include <statigrad/backend/sweep.hpp>
#include <statigrad/plan/tables.hpp>

namespace statigrad::detail {

/// Runs plans. It is a handle that is cheap to copy, and has:
///   target                 what the passes must know of it;
///   build<P>               the Code for the steps of the plan P, of a type that is the same for all plans;
///   allocate(bytes)        Memory, aligned to 64 bytes, which is given back when it is destroyed;
///   launch(code, step, l)  starts a kernel or a map. With epilogues, the next step's Launch may follow as well;
///   launch(code, binding, chain), threads()   with chains: starts the members of one, which was made for that many;
///   copy(to, from, bytes)  starts a copy;
///   read(at), write(at, n) get and set a loop's count or counter, after the steps that were started;
///   sweep(rules, weight)   starts a Sweep, whose rules compute with `Number<T>`;
///   wait()                 throws what a step threw. After it, the host sees what all steps have done;
///   Scope                  what the calling thread holds while it starts steps.
/// Leaves are passed by their host addresses, and the host reads Memory only after `wait`. A back end whose memory is
/// its own has instead
///   place(binding, arguments)   which points the binding at its copies of the leaves, and at the Memory it returns.
template <class B>
concept Backend =
    std::copyable<B> && std::default_initializable<typename B::Scope> &&
    requires(const B backend, const typename B::Code code, const Launch launch, void* address, Index bytes) {
      { B::target } -> std::convertible_to<ir::Target>;
      { backend.allocate(bytes) } -> std::same_as<typename B::Memory>;
      { backend.allocate(bytes).data() } -> std::convertible_to<void*>;
      backend.launch(code, 0, launch);
      backend.copy(address, address, bytes);
      backend.write(address, backend.read(address));
      backend.sweep(Sweep<true, 0>{}, SweptWeight{});
      backend.wait();
      typename B::template Number<float>;
    };

/// A plan's tables, and a back end's code for its steps.
template <Backend B>
struct Executable : ir::Tables {
  typename B::Code code;
};

template <Backend B, const auto& P>
inline constexpr Executable<B> executable_of{ir::tables_of<P>, B::template build<P>};

}  // namespace statigrad::detail
