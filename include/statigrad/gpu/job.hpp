#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include <statigrad/gpu/job_lists.hpp>

namespace statigrad::detail::gpu {

/// Thrown once the host learns that a kernel has met a value that it must refuse. It never reaches a user.
struct Fault {};

/// One evaluation on a device, and the update after it. It holds the context's mutex.
class Job {
 public:
  Context& context;
  Index steps_on_host = 0;
  /// Queues what must happen together with the change of the weights, or not at all.
  std::function<void()> join_update;

  Job(Context& where, bool allows_tf32)
      : context(where), lock_(where.mutex), allows_tf32_(allows_tf32), lists_(JobLists::take(where)) {
    ++context.jobs;
  }
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job() {
    --context.jobs;
    lists_.give_back();
  }

  [[nodiscard]] Queue::Memory place(Binding& binding, Code code, Argument* arguments) {
    static_cast<void>(context.queue.take_fault());  // of a job that ended early
    binding_ = &binding;
    program_ = &context.program(binding.program, code);
    Queue::Memory workspace = context.queue.allocate(binding.workspace_bytes);
    lists_.leaves.place(context, *program_, binding, arguments);
    binding.workspace = static_cast<std::byte*>(workspace.data());
    return workspace;
  }

  /// A kernel only raises a flag. After this, the steps that check run on the host, which throws with the details.
  void check_on_host() { checks_on_host_ = true; }

  void launch(const StepCode& code, int index, const Launch& launch) {
    const Program::Step& step = program_->steps.data()[index];
    const ir::Range operands = binding_->program.steps[index].operands;
    if (!code.has_kernel || (checks_on_host_ && code.on_host != nullptr) ||
        (code.is_too_large != nullptr && code.is_too_large(launch))) {
      ++steps_on_host;
      run_with_copies(code, operands, launch);
    } else {
      context.queue.allows_tf32 = allows_tf32_;
      step.start(context.queue, launch);
    }
    if (!program_->has_loops) return;
    for (int operand = operands.first; operand < operands.first + operands.count; ++operand) {
      if (binding_->program.operands[operand].is_written) forget(region_of(operand));
    }
    for (const auto& [operand, size, constant] : step.known)
      lists_.known.emplace_back(launch.operands[operand], size >= 0 ? launch.sizes[size] : constant);
  }

  void copy(void* to, const void* from, Index bytes) {
    forget({to, bytes});
    context.copy(to, from, bytes);
  }

  /// It waits for the device only for a number that the device has computed.
  [[nodiscard]] Index read(const void* integer) {
    for (const auto& [address, value] : lists_.known) {
      if (address == integer) return value;
    }
    require_no_fault();
    Index value = 0;
    context.queue.download(&value, integer, sizeof value);
    return value;
  }

  void write(void* counter, Index value) {
    forget({counter, sizeof value});
    lists_.known.emplace_back(counter, value);
    if (std::ranges::any_of(program_->counters, [&](int operand) { return binding_->pointers[operand] == counter; }))
      context.utility(Utility::fill, DType::int64).start(context.queue, 1, {}, {counter, counter}, {1, value});
  }

  [[nodiscard]] Sweeps& sweeps() { return lists_.sweeps; }

  void wait() {
    require_no_fault();
    if (lists_.sweeps.are_last()) join_update();
    lists_.sweeps.start(context);
  }

 private:
  void require_no_fault() {
    if (context.queue.take_fault()) throw Fault{};
  }

  void forget(Region written) {
    std::erase_if(lists_.known, [&](const auto& known) { return written.holds(known.first); });
  }

  /// The whole buffer in which an operand lies.
  [[nodiscard]] Region region_of(int operand) const {
    const int buffer = binding_->program.operands[operand].buffer;
    if (buffer < binding_->program.leaf_count) return lists_.leaves.region(buffer);
    return {advanced(binding_->pointers[operand], -binding_->operand_offsets[operand]), binding_->bytes_of(buffer)};
  }

  /// Runs a step on the host. A step may write only a part of a buffer, so all of its buffers are fetched.
  void run_with_copies(const StepCode& code, ir::Range operands, const Launch& launch) {
    require_no_fault();
    const Table<ir::BufferRef>& all = binding_->program.operands;
    std::map<int, Handle> copies;
    std::vector<void*> pointers;
    for (int operand = operands.first; operand < operands.first + operands.count; ++operand) {
      const Region region = region_of(operand);
      Handle& copy = copies[all[operand].buffer];
      if (!copy) {
        copy = Handle::allocate(DType::uint8, {&region.bytes, 1});
        context.queue.download(copy->address, region.begin, region.bytes);
      }
      pointers.push_back(advanced(copy->address, region.offset_of(binding_->pointers[operand])));
    }
    {
      const Unlocked scope(lock_);
      code.on_host({pointers.data(), launch.sizes});
    }
    for (int operand = operands.first; operand < operands.first + operands.count; ++operand) {
      const Region region = region_of(operand);
      if (all[operand].is_written)
        context.queue.upload(region.begin, copies[all[operand].buffer]->address, region.bytes);
    }
  }

  /// A user's kernel may read a tensor that is on the device, and from any of the host's threads.
  struct Unlocked {
    std::unique_lock<std::recursive_mutex>& lock;

    explicit Unlocked(std::unique_lock<std::recursive_mutex>& held) : lock(held) { lock.unlock(); }
    Unlocked(const Unlocked&) = delete;
    Unlocked& operator=(const Unlocked&) = delete;
    ~Unlocked() { lock.lock(); }
  };

  std::unique_lock<std::recursive_mutex> lock_;
  bool allows_tf32_;
  JobLists& lists_;
  Binding* binding_ = nullptr;
  const Program* program_ = nullptr;
  bool checks_on_host_ = false;
};

}  // namespace statigrad::detail::gpu
