#pragma once

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

#include <statigrad/inspect/format.hpp>
#include <statigrad/inspect/inspected.hpp>
#include <statigrad/support/deferred.hpp>

namespace statigrad {

/// The time that one op has taken, or several that run as one fused loop.
struct ProfileEntry {
  std::string ops;    ///< "linear, relu"
  std::string layer;  ///< That of the first of them.
  bool is_backward = false;
  Index calls = 0;  ///< Of kernels.
  double seconds = 0;
};

namespace detail {
struct Stopwatch;
}

/// Adds up the time per op of the evaluations that are `profiled` with it.
class Profile {
 public:
  /// The slowest first.
  [[nodiscard]] const std::vector<ProfileEntry>& entries() const { return entries_; }

  /// The entries as a table.
  template <class Unused = void>
  [[nodiscard]] std::string text() const {
    const auto fixed = [](int digits, double number) {
      char letters[40];
      std::snprintf(letters, sizeof letters, "%.*f", digits, number);
      return std::string(letters);
    };
    double total = 0;
    for (const ProfileEntry& entry : entries_) total += entry.seconds;
    detail::Deferred<std::vector<std::string>, Unused> cells{"ms", "%", "calls", "pass", "ops", "layer"};
    for (const ProfileEntry& entry : entries_) {
      cells.insert(cells.end(),
                   {fixed(3, 1e3 * entry.seconds), fixed(1, total > 0 ? 100 * entry.seconds / total : 0),
                    std::to_string(entry.calls), entry.is_backward ? "backward" : "forward", entry.ops, entry.layer});
    }
    return detail::tabulate("rrrlll", cells);
  }

 private:
  friend detail::Stopwatch;

  std::vector<ProfileEntry> entries_;
};

namespace detail {

struct Stopwatch {
  static constexpr Inspection inspection = Inspection::nothing_more;

  Profile* profile;

  int operator()(const auto& step) const {
    const double start = now();
    const int next = step.perform();
    const double seconds = now() - start;

    auto entry = entry_for(step, step.step().has_epilogue && next == step.index + 2);
    ++entry->calls;
    entry->seconds += seconds;
    for (; entry != profile->entries_.begin() && entry[-1].seconds < entry->seconds; --entry)
      std::iter_swap(entry - 1, entry);
    return next;
  }

 private:
  // <chrono> would cost every user more compile time than all of this.
  static double now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC, &time);
    return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
  }

  template <class Step>
  auto entry_for(const Step& step, bool has_epilogue) const {
    ProfileEntry wanted{step.step().name, {}};
    if (const auto own = step.sites(); own.size > 0) {
      std::string ops = ", ";
      for (const Site& site : Table<Site>(own.items, own.size + (has_epilogue ? step.sites(1).size : 0))) {
        const std::string item = std::string(site.origin.op) + ", ";
        if (ops.find(", " + item) == std::string::npos) ops += item;
      }
      wanted = {ops.substr(2, ops.size() - 4), label_of(step.program().parts, own[0].origin.layer),
                own[own.size - 1].origin.is_backward};
    }
    if constexpr (requires { step.is_on_host(); }) wanted.ops += step.is_on_host() ? " (on the host)" : "";
    auto& entries = profile->entries_;
    const auto known = std::find_if(entries.begin(), entries.end(), [&](const ProfileEntry& entry) {
      return entry.ops == wanted.ops && entry.layer == wanted.layer && entry.is_backward == wanted.is_backward;
    });
    return known != entries.end() ? known : entries.insert(entries.end(), wanted);
  }
};

}  // namespace detail

/// `x` for predict, grad or train, which then add the time of each op to `profile`. Ops are fused as they always are.
template <Differentiable X>
auto profiled(const X& x, Profile& profile) {
  return detail::inspect(x, detail::Stopwatch{&profile});
}

}  // namespace statigrad
