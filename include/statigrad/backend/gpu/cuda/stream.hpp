#pragma once

#include <algorithm>
#include <list>
#include <memory>
#include <optional>
#include <vector>

#include <statigrad/backend/gpu/cuda/cublas.hpp>
#include <statigrad/backend/gpu/device.hpp>

namespace statigrad::detail::gpu {

/// Starts commands. A sequence of kernels that comes a second time becomes a graph, which is then replayed with the
/// arguments that have changed. The stream's context must be current.
class CudaStream {
 public:
  void* handle = nullptr;
  std::optional<Cublas> blas;

  CudaStream() { api_.call(api_.create_stream, &handle, CudaApi::stream_non_blocking); }

  void start(const Commands& commands) {
    constexpr std::size_t fewest_commands = 3;
    constexpr std::size_t most_sequences = 32;
    if (commands.list.size() < fewest_commands) return start_each(commands);
    const auto known = std::find_if(sequences_.begin(), sequences_.end(),
                                    [&](const Sequence& sequence) { return are_alike(sequence.commands, commands); });
    if (known == sequences_.end()) {
      if (sequences_.size() == most_sequences) sequences_.pop_back();
      sequences_.push_front({commands});
      return start_each(commands);
    }
    sequences_.splice(sequences_.begin(), sequences_, known);
    try {
      known->instance ? update(*known, commands) : instantiate(*known, commands);
    } catch (...) {
      sequences_.pop_front();  // It may hold some old arguments and some new.
      throw;
    }
    known->commands = commands;
    api_.call(api_.launch_graph, known->instance.get(), handle);
  }

 private:
  using Owner = std::unique_ptr<void, int (*)(void*)>;

  struct Sequence {
    Commands commands;
    Owner graph{nullptr, nullptr};  ///< An instance is updated through the nodes of its graph.
    Owner instance{nullptr, nullptr};
    std::vector<void*> nodes{};
  };

  /// cuBLAS chooses its kernels by its arguments, so those cannot be updated.
  static bool are_alike(const Commands& a, const Commands& b) {
    return std::equal(a.list.begin(), a.list.end(), b.list.begin(), b.list.end(),
                      [](const Command& x, const Command& y) { return x.kernel == y.kernel && x.gemm == y.gemm; });
  }

  /// It is valid until the next is made. The driver copies the arguments.
  CudaApi::KernelNode node_of(const Commands& commands, const Command& command) {
    pointers_.clear();
    for (const std::uint64_t& argument : commands.arguments_of(command))
      pointers_.push_back(const_cast<std::uint64_t*>(&argument));
    return {command.kernel, {static_cast<unsigned>(command.groups), 1, 1}, {group_size, 1, 1}, 0, pointers_.data()};
  }

  void start_each(const Commands& commands) {
    for (const Command& command : commands.list) {
      if (command.gemm) {
        blas->start(*command.gemm);
      } else {
        const CudaApi::KernelNode node = node_of(commands, command);
        api_.call(api_.launch, node.function, node.grid[0], 1U, 1U, node.block[0], 1U, 1U, 0U, handle, node.arguments,
                  nullptr);
      }
    }
  }

  Owner capture(const Gemm& gemm) {
    void* graph = nullptr;
    api_.call(api_.begin_capture, handle, CudaApi::capture_thread_local);
    try {
      blas->start(gemm);
    } catch (...) {
      if (api_.end_capture(handle, &graph) == 0) api_.destroy_graph(graph);
      throw;
    }
    api_.call(api_.end_capture, handle, &graph);
    return {graph, api_.destroy_graph.address};
  }

  void instantiate(Sequence& sequence, const Commands& commands) {
    void* graph = nullptr;
    api_.call(api_.create_graph, &graph, 0U);
    sequence.graph = {graph, api_.destroy_graph.address};
    for (const Command& command : commands.list) {
      const std::size_t dependencies = sequence.nodes.empty() ? 0 : 1;
      void* const* previous = dependencies > 0 ? &sequence.nodes.back() : nullptr;
      void* added = nullptr;
      if (command.gemm) {
        api_.call(api_.add_child_node, &added, graph, previous, dependencies, capture(*command.gemm).get());
      } else {
        const CudaApi::KernelNode node = node_of(commands, command);
        api_.call(api_.add_kernel_node, &added, graph, previous, dependencies, &node);
      }
      sequence.nodes.push_back(added);
    }
    void* instance = nullptr;
    api_.call(api_.instantiate, &instance, graph, 0ULL);
    sequence.instance = {instance, api_.destroy_instance.address};
  }

  void update(const Sequence& sequence, const Commands& commands) {
    for (std::size_t i = 0; i < commands.list.size(); ++i) {
      const Command& before = sequence.commands.list[i];
      const Command& now = commands.list[i];
      if (now.groups == before.groups &&
          std::ranges::equal(commands.arguments_of(now), sequence.commands.arguments_of(before))) {
        continue;
      }
      const CudaApi::KernelNode node = node_of(commands, now);
      api_.call(api_.update_kernel_node, sequence.instance.get(), sequence.nodes[i], &node);
    }
  }

  const CudaApi& api_ = CudaApi::get();
  std::list<Sequence> sequences_;  // the most recent first
  std::vector<void*> pointers_;
};

}  // namespace statigrad::detail::gpu
