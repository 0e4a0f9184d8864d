#pragma once

#include <algorithm>
#include <type_traits>
#include <utility>

#include <statigrad/inspect/recorder.hpp>

// An expression in a wrapper that asks for a program of its own, whose steps run through a watcher. So an expression
// without the wrapper pays nothing. A watcher has a static `inspection`, and `int operator()(const WatchedStep<B>&)`,
// which returns `step.perform()`.
namespace statigrad {
namespace detail {

template <class X>
constexpr void refuse_inner_inspection() {
  static_assert(sizeof(X*) == 0, "check_finite, log_values and profiled go around a whole expression, one at a time");
}

template <class X, class Watcher>
struct Inspected : Composite<OperandOf<const X&>> {
  using Wrapped = X;

  Watcher watcher;

  /// The compiler makes a twin of it only as a part of something else.
  constexpr Inspected() { refuse_inner_inspection<X>(); }
  Inspected(const X& x, Watcher how)
      : Composite<OperandOf<const X&>>(std::in_place, operand(x)), watcher(std::move(how)) {}
};

template <class X, class Watcher>
struct Structure<Inspected<X, Watcher>> : Structure<OperandOf<const X&>> {
  static constexpr void record(const auto&... /*unused*/) {}
};

template <class X, class Watcher>
auto inspect([[maybe_unused]] const X& x, [[maybe_unused]] Watcher watcher) {
  static_assert(!has_subgraphs<OperandOf<const X&>>, "an expression that holds an AnyExpr cannot be inspected");
  static_assert(!requires { operand(x).backend; }, "on goes around all else, as in on(gpu, profiled(x, profile))");
  if constexpr (requires { operand(x).watcher; }) {
    refuse_inner_inspection<X>();
    return Invalid{};
  } else if constexpr (has_subgraphs<OperandOf<const X&>> || requires { operand(x).backend; }) {
    return Invalid{};
  } else {
    return Inspected<X, Watcher>(x, std::move(watcher));
  }
}

template <class E, class G, Guess Level, Inspection How>
struct Annotation {
  static constexpr ir::FrozenPlan plan() {
    Recorder<E> recorder(How);
    return compile_plan(trace<E, G, Level>, BackendOf<G>::type::target, &recorder);
  }
  static constexpr List<Site> sites() {
    Recorder<E> recorder(How);
    compile_plan(trace<E, G, Level>, BackendOf<G>::type::target, &recorder);
    return recorder.sites;
  }
};

template <class X, class W, class G, Guess Level>
inline constexpr auto plan_of<Inspected<X, W>, G, Level> =
    ir::trim_plan<Annotation<OperandOf<const X&>, G, Level, W::inspection>::plan>();

template <Backend B>
struct AnnotatedProgram : Executable<B> {
  Table<Site> sites;
  Table<Part> parts;
};

template <class X, class W, class G, Guess Level, class E = OperandOf<const X&>, class B = typename BackendOf<G>::type>
inline constexpr AnnotatedProgram<B> annotated_program{executable_of<B, plan_of<Inspected<X, W>, G, Level>>,
                                                       table_from<Site, Annotation<E, G, Level, W::inspection>::sites>,
                                                       part_table<E>};

template <class X, class W, class G, Guess Level>
inline constexpr const ir::Tables& program_of<Inspected<X, W>, G, Level> = annotated_program<X, W, G, Level>;

/// A step that is about to run.
template <Backend B>
struct WatchedStep {
  Run<B>& run;
  int index;

  [[nodiscard]] const AnnotatedProgram<B>& program() const {
    return static_cast<const AnnotatedProgram<B>&>(run.program());
  }
  [[nodiscard]] const ir::PlanStep& step() const { return program().steps[index]; }

  /// What the step computes, or the one `ahead` of it.
  [[nodiscard]] Table<Site> sites(int ahead = 0) const {
    const auto first_from = [all = program().sites](int wanted) {
      return std::partition_point(all.begin(), all.end(), [&](const Site& site) { return site.step < wanted; });
    };
    const Site* first = first_from(index + ahead);
    return {first, static_cast<int>(first_from(index + ahead + 1) - first)};
  }

  /// Returns the next step.
  [[nodiscard]] int perform() const {
    [[maybe_unused]] const typename B::Scope scope;
    return run.perform(index);
  }
};

template <class Watcher>
class WatchedEvaluation : public Evaluation<> {
 public:
  WatchedEvaluation(Binding& binding, Argument* arguments, const Watcher& watcher)
      : Evaluation({}, binding, arguments), watcher_(watcher) {}

  void execute() {
    run.execute(0, run.program().steps.size, [this](int index) { return watcher_(WatchedStep<Host>{run, index}); });
  }

 private:
  const Watcher& watcher_;
};

template <class X, class Watcher>
struct Evaluator<Inspected<X, Watcher>> {
  Arguments<Inspected<X, Watcher>> arguments;
  WatchedEvaluation<Watcher> evaluation;

  template <class G>
  Evaluator(G /*goal*/, const Inspected<X, Watcher>& expression)
      : arguments(expression),
        evaluation(choose_binding<Inspected<X, Watcher>, G>(arguments.data()), arguments.data(), expression.watcher) {}
};

}  // namespace detail

template <class X, class Watcher>
struct DeepLearning<detail::Inspected<X, Watcher>> {
  using Data = typename DeepLearning<X>::Data;
  using Delta = typename DeepLearning<X>::Delta;

  static auto forward(const detail::Inspected<X, Watcher>& inspected) { return inspected; }
};

}  // namespace statigrad
