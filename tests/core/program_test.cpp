// What the compiler makes of an expression: the plans, short runs, and the offsets of buffers.
#include <initializer_list>
#include <string_view>
#include <tuple>

#include "support/gradient.hpp"

namespace {

namespace detail = sg::detail;
namespace ir = detail::ir;

using Names = std::initializer_list<std::string_view>;

/// Whether the live nodes of the training program, less its leaves, constants and views, are these ops in this order.
template <class E>
constexpr bool has_ops(Names expected) {
  ir::Graph graph;
  detail::List<ir::Node*> results;
  for (const ir::Request& request : detail::trace<E, detail::Training>(graph)) results.push(request.node);
  const detail::List<int> uses = ir::count_uses(graph, results);
  const auto* next = expected.begin();
  for (const ir::Node* node : graph.nodes) {
    const ir::Form form = node->kind->form;
    if (uses[node->id] == 0 || form == ir::Form::input || form == ir::Form::constant || form == ir::Form::view)
      continue;
    if (next == expected.end() || *next++ != node->kind->name) return false;
  }
  return next == expected.end();
}

template <class E, class Goal = detail::Training>
constexpr const auto& plan = detail::plan_of<E, Goal, detail::Guess::all_nodes>;

constexpr bool is_gradient(const auto& program, int result, int leaf, std::initializer_list<sg::Index> shape) {
  const ir::Result& entry = program.results[result];
  bool matches =
      entry.purpose == ir::Purpose::gradient && entry.leaf == leaf && entry.extents.count == std::ssize(shape);
  for (int axis = 0; const sg::Index extent : shape)
    matches = matches && program.sizes[entry.extents.first + axis++] == extent;
  return matches;
}

constexpr int count_steps(const auto& program, auto counts) {
  int count = 0;
  for (int i = 0; i < program.steps.size; ++i) count += counts(program.steps[i]) ? 1 : 0;
  return count;
}

constexpr int steps_named(const auto& program, std::string_view name) {
  return count_steps(program, [&](const ir::PlanStep& step) { return step.name == name; });
}

/// How many buffers take space of their own.
constexpr int own_buffers(const auto& program) {
  int count = 0;
  for (int i = 0; i < program.buffers.size; ++i) count += program.buffers[i].first_step >= 0 ? 1 : 0;
  return count;
}

using Input = sg::Tensor<float, batch, 3>;
using Loss = decltype(sg::sum(sg::tanh(sg::linear(Input(), sg::Weight<float, 5, 3>(), sg::Weight<float, 5>()))));

// Forward: matmul, add, tanh, sum. Backward: the slope, the bias's sum, the weight's matmul, and none for the input.
static_assert(has_ops<Loss>({"matmul", "add", "tanh", "sum", "tanh_slope", "sum", "matmul"}));
static_assert(plan<Loss>.results.size == 3, "the loss and two gradients: nobody asked for that of leaf 0, the input");
static_assert(is_gradient(plan<Loss>, 1, 1, {5, 3}));
static_assert(is_gradient(plan<Loss>, 2, 2, {5}));

using InputGoal = detail::GoalFor<Input>;
static_assert(plan<Loss, InputGoal>.results.size == 2 && plan<Loss, InputGoal>.results[1].leaf == 0);
static_assert(plan<Loss, detail::Prediction>.results.size == 1 &&
              steps_named(plan<Loss, detail::Prediction>, "matmul") == 1);

// A chain of pointwise ops and broadcasts is one loop, with no buffer but its result.
using Chain = decltype(sg::sigmoid(sg::exp(Input()) * sg::Tensor<float, 3>() - Input()) + Input());
static_assert(plan<Chain>.steps.size == 1 && own_buffers(plan<Chain>) == 1);

// Transposes and reshapes cost no step, and a bias and activation are an epilogue that works in place.
using Mlp = sg::Sequential<sg::Flatten<>, sg::Linear<6, 8>, sg::ReLU<>, sg::Linear<8, 2>>;
using MlpOutput = decltype(Mlp()(sg::Tensor<float, batch, 2, 3>()));
constexpr const auto& mlp = plan<MlpOutput, detail::Prediction>;
static_assert(mlp.steps.size == 4 && mlp.steps[0].has_epilogue && mlp.steps[2].has_epilogue && own_buffers(mlp) == 2);
static_assert(steps_named(plan<decltype(sg::mse_loss(MlpOutput(), sg::Tensor<float, batch, 2>()))>, "copy") == 0);

// Channels stay last from the first convolution to the last, forward and backward: only the input is transposed.
template <int Width>
using Convolutions =
    sg::Sequential<sg::Conv2d<3, Width, 3>, sg::ReLU<>, sg::MaxPool2d<2>, sg::Conv2d<Width, 16, 3>, sg::Tanh<>>;
using Images = sg::Tensor<float, batch, 3, 12, 12>;
static_assert(steps_named(plan<decltype(sg::sum(Convolutions<16>()(Images())))>, "copy") == 1);

// Convolutions of few channels keep them first, and so transpose nothing.
using Narrow = sg::Sequential<sg::Conv2d<3, 4, 3>, sg::Tanh<>, sg::Conv2d<4, 5, 3>, sg::Tanh<>>;
static_assert(steps_named(plan<decltype(sg::sum(Narrow()(Images())))>, "copy") == 0);

// In predict, batch norm and the activation are the convolution's epilogue: no other step touches the image.
using Normalized = sg::Sequential<sg::Conv2d<1, 4, 3, {.bias = false}>, sg::BatchNorm2d<4>, sg::ReLU<>>;
constexpr const auto& folded = plan<decltype(Normalized()(sg::Tensor<float, batch, 1, 3, 3>())), detail::Prediction>;
static_assert(folded.steps[folded.steps.size - 2].has_epilogue && steps_named(folded, "conv2d") == 1 &&
              std::string_view(folded.steps[folded.steps.size - 1].name) == "relu");

// The value and the gradient of a function share its forward pass. The sum of the last layer's outputs needs no product
// of its own: it is the sum of that layer's inputs times their gradients.
constexpr auto energy = [](auto x, const auto& model) { return sg::sum(model(x)); };
constexpr auto energy_and_force = [](auto x, const auto& model) {
  return std::tuple{energy(x, model), sg::grad_of(energy)(x, model)};
};
using Both = decltype(detail::call(detail::hold(energy_and_force), sg::Tensor<float, batch, 6>(), Mlp()));
static_assert(steps_named(plan<detail::OperandOf<Both>, detail::Prediction>, "matmul") == 3);

// Attention is one kernel each way, and stores no scores.
using Heads = sg::Weight<float, 2, 100, 3>;
constexpr const auto& attention = plan<decltype(sg::scaled_dot_product_attention(Heads(), Heads(), Heads()))>;
static_assert(steps_named(attention, "attention") == 1 && steps_named(attention, "attention_backward") == 1 &&
              steps_named(attention, "matmul") == 0);

// Only a few steps on small extents are run without a binding. A named extent must then turn out to be 1.
template <class... X>
constexpr bool is_short = detail::HasShortPrediction<decltype(Mlp()(X()...))>;
static_assert(is_short<sg::Tensor<float, 1, 6>> && is_short<sg::Tensor<float, batch, 6>>);
static_assert(!is_short<sg::Tensor<float, 1000, 6>>);

}  // namespace

TEST_CASE("a short program gives what the general executor gives, and leaves a strided operand to it") {
  const Mlp model;
  sg::Tensor<float, 6, 3> columns;
  randomize(1, columns);
  const auto strided = columns.permute<1, 0>();
  const auto packed = strided.clone();
  const auto general = values(sg::predict(model(sg::Tensor<float, batch, 6>(packed))));
  CHECK(values(sg::predict(model(packed))) == general);
  CHECK(values(sg::predict(model(strided))) == general);
}

TEST_CASE("a named extent of 1 gives what any other gives, and is checked alike") {
  using Rows = sg::Tensor<float, batch, 6>;
  const Mlp model;
  const Rows two = Rows::ones(2);
  const Rows one = Rows::ones(1);
  const auto general = sg::predict(model(two));
  const auto row = sg::predict(model(one));
  REQUIRE(row.extent(0) == 1);
  REQUIRE(2 * row.size() == general.size());
  for (sg::Index i = 0; i < row.size(); ++i) CHECK(std::abs(row.data()[i] - general.data()[i]) < 1e-5F);
  CHECK(sg::predict(model(Rows::ones(0))).size() == 0);
  CHECK_THROWS_AS(sg::predict(one + two), sg::Error);
  CHECK_THROWS_AS(sg::predict(two + one), sg::Error);
  CHECK_THROWS_AS(sg::predict(sg::reshape<2, 6>(one)), sg::Error);
}

TEST_CASE("buffers that live at the same time never overlap, and others share space") {
  sg::Random random(1);
  for (int round = 0; round < 200; ++round) {
    constexpr int count = 30;
    ir::Buffer buffers[count];
    sg::Index bytes[count];
    sg::Index offsets[count];
    int sorted[count];
    sg::Index unshared = 0;
    for (int i = 0; i < count; ++i) {
      buffers[i].first_step = static_cast<int>(random.below(40));
      buffers[i].last_step = buffers[i].first_step + static_cast<int>(random.below(8));
      unshared += bytes[i] = random.below(5000);
    }
    const sg::Index total = ir::assign_offsets(buffers, count, bytes, offsets, sorted);
    bool is_sound = true;
    for (int i = 0; i < count; ++i) {
      is_sound = is_sound && offsets[i] % 64 == 0 && offsets[i] + bytes[i] <= total;
      for (int j = 0; j < i; ++j) {
        const bool meet_in_time =
            buffers[i].first_step <= buffers[j].last_step && buffers[j].first_step <= buffers[i].last_step;
        const bool meet_in_space =
            std::max(offsets[i], offsets[j]) < std::min(offsets[i] + bytes[i], offsets[j] + bytes[j]);
        is_sound = is_sound && !(meet_in_time && meet_in_space);
      }
    }
    REQUIRE(is_sound);
    REQUIRE(total < unshared);
  }
}
