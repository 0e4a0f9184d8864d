#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <string>
#include <vector>

#include <statigrad/backend/gpu/module.hpp>
#include <statigrad/backend/gpu/text/term.hpp>

namespace statigrad::detail::gpu {

/// For each `kept` position, combines terms over all `reduced` positions. Threads, and for long reductions groups, each
/// take some of them, and their totals are combined in an order that depends on the two counts alone.
class Reduction {
 public:
  struct Total {
    DType dtype;
    std::string identity;
    Formula combine;
    std::string term;
    std::string target;
  };

  struct Text {
    bool is_reduced_inside = false;  ///< Whether neighbours in memory differ in `reduced`, and not in `kept`.
    std::string at_kept;             ///< Statements that need only `kept`.
    std::string at_term;
    std::vector<Total> totals;
  };

  static Total sum(DType dtype, const char* term, const char* target) {
    return {dtype, "0", [](const Term* x) { return x[0] + x[1]; }, term, target};
  }

  Reduction(Module& module, KernelText kernel, const Text& text)
      : kernel_(module.add(complete(std::move(kernel), text))),
        is_reduced_inside_(text.is_reduced_inside),
        totals_(std::ssize(text.totals)) {}

  void start(Queue& queue, const Launch& launch, Index kept, Index reduced) const {
    constexpr Index ample_groups = 1024, few_terms = 32, most_terms = 1024;
    if (kept == 0) return;
    const Index lanes = lanes_for(kept, reduced);
    const Index groups = divide_up(kept, group_size / lanes);
    const Index terms = divide_up(reduced, lanes);
    const Index parts =
        std::max({Index{1}, std::min(terms / few_terms, ample_groups / groups), divide_up(terms, most_terms)});
    const Index pitch = parts > 1 ? parts * kept : 0;
    const Queue::Memory partial = queue.allocate(totals_ * pitch * Index{sizeof(Index)});
    kernel_.start(queue, groups * parts, launch, {partial.data()}, {kept, reduced, lanes, parts, pitch, 0});
    if (parts == 1) return;
    const Index last_lanes = lanes_for(kept, parts);
    kernel_.start(queue, divide_up(kept, group_size / last_lanes), launch, {partial.data()},
                  {kept, parts, last_lanes, 1, pitch, 1});
  }

 private:
  static Index power_of_two_from(Index count) {
    return static_cast<Index>(std::bit_ceil(static_cast<std::size_t>(count)));
  }

  /// How many threads of a group share a kept position. Up to 32 neighbours read neighbouring elements.
  [[nodiscard]] Index lanes_for(Index kept, Index reduced) const {
    const Index wanted = power_of_two_from(reduced / 8);
    if (is_reduced_inside_) return std::clamp(wanted, std::min<Index>(32, power_of_two_from(reduced)), group_size);
    return std::min(wanted, group_size / std::min<Index>(32, power_of_two_from(kept)));
  }

  static KernelText complete(KernelText kernel, const Text& text) {
    const auto for_totals = [&](const auto& write) {
      for (Index i = 0; const Total& total : text.totals) write(total, joined(i++), type_text(total.dtype));
    };
    const auto combine = [&](const Total& total, const std::string& into, const std::string& term) {
      Statements code("w");
      const Term inputs[] = {{into, total.dtype, code}, {"operand", total.dtype, code}};
      const Term result = total.combine(inputs);
      kernel.add("{\nconst ", type_text(total.dtype), " operand = ", term, ";\n", code.text, into, " = ", result.text,
                 ";\n}\n");
    };
    kernel.buffer("partials", "i64");
    kernel.numbers({"kept_count", "reduced_count", "lanes", "parts", "pitch", "reads_parts"});
    kernel.add("const int rows = 256 / (int)lanes;\n",
               text.is_reduced_inside ? R"(
      const int lane = THREAD % (int)lanes;
      const int spacing = 1;
      const i64 kept = GROUP / parts * rows + THREAD / (int)lanes;
    )"
                                      : R"(
      const int lane = THREAD / rows;
      const int spacing = rows;
      const i64 kept = GROUP / parts * rows + THREAD % rows;
    )",
               text.at_kept);
    for_totals([&](const Total& total, const std::string& n, const char* type) {
      kernel.add("SHARED ", type, " totals", n, "[256];\n", type, " total", n, " = (", type, ")(", total.identity,
                 ");\n");
      kernel.add("GLOBAL ", type, "* const partial", n, " = (GLOBAL ", type, "*)(partials + ", n, " * pitch);\n");
    });
    kernel.add(R"(
      const i64 end = kept < kept_count ? reduced_count : 0;
      for (i64 reduced = GROUP % parts * lanes + lane; reduced < end; reduced += parts * lanes) {
        if (reads_parts) {
    )");
    for_totals([&](const Total& total, const std::string& n, const char* /*type*/) {
      combine(total, "total" + n, "partial" + n + "[reduced * kept_count + kept]");
    });
    kernel.add("} else {\n", text.at_term);
    for_totals([&](const Total& total, const std::string& n, const char*) { combine(total, "total" + n, total.term); });
    kernel.add("}\n}\n");
    for_totals([&](const Total&, const std::string& n, const char*) {
      kernel.add("totals", n, "[THREAD] = total", n, ";\n");
    });
    kernel.add(R"(
      for (int reach = 128; reach > 0; reach /= 2) {
        BARRIER;
        if (reach < lanes && lane < reach) {
    )");
    for_totals([&](const Total& total, const std::string& n, const char* /*type*/) {
      combine(total, "totals" + n + "[THREAD]", "totals" + n + "[THREAD + reach * spacing]");
    });
    kernel.add("}\n}\nif (lane == 0 && kept < kept_count) {\n");
    for_totals([&](const Total& total, const std::string& n, const char* /*type*/) {
      kernel.add("if (parts > 1) partial", n, "[GROUP % parts * kept_count + kept] = totals", n, "[THREAD];\n");
      kernel.add("else ", total.target, " = totals", n, "[THREAD];\n");
    });
    kernel.add("}\n");
    return kernel;
  }

  const Kernel& kernel_;
  bool is_reduced_inside_;
  Index totals_;
};

}  // namespace statigrad::detail::gpu
