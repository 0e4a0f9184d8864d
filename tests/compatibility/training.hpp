#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>

#include <statigrad/statigrad.hpp>

#include "journal.hpp"

// A user's program for 0.1, with every kind of state that a checkpoint holds. The samples were written from it, so a
// change that it needs is a broken promise.
namespace compatibility {

namespace sg = statigrad;

/// No bias comes before the norm: its gradient would be rounding noise, which Adam magnifies.
struct Network {
  sg::UnbiasedLinear<3, 4> hidden;
  sg::BatchNorm1d<4> norm;
  sg::Dropout<0.25> dropout;
  sg::Linear<4, 1> head;
  STATIGRAD_LAYER(Network, hidden, norm, dropout, head);

  constexpr auto forward(auto x) const { return head(dropout(norm(hidden(x)))); }
};

/// The other layers with state, for their names and shapes in a file. They never run, which would be slow to compile.
struct Catalogue {
  sg::Sequential<sg::Conv1d<1, 2, 2>, sg::ReLU<>, sg::ConvTranspose1d<2, 1, 2>> signal;
  sg::Sequential<sg::Conv2d<1, 2, 2>, sg::BatchNorm2d<2>, sg::ConvTranspose2d<2, 1, 2>> image;
  sg::Repeat<sg::LayerNorm<2>, 2> repeated;
  std::array<sg::RMSNorm<2>, 2> array;
  sg::GroupNorm<1, 2> group_norm;
  sg::MultiheadAttention<2, 1, {.dropout = 0.5}> attention;
  sg::LSTM<2, 1> lstm;
  sg::GRU<2, 1, {}, double> gru;
  sg::Embedding<3, 2> embedding;
  sg::UnbiasedLinear<2, 3> tied;
  STATIGRAD_LAYER(Catalogue, signal, image, repeated, array, group_norm, attention, lstm, gru, embedding, tied);
};

/// What `save` writes.
struct Models {
  Network network;
  Catalogue catalogue;
  STATIGRAD_LAYER(Models, network, catalogue);
};

/// A user's plugin, with state for each element and a number of its own.
struct AddPrevious {
  static constexpr bool keeps_state = true;
  int calls = 0;

  bool apply(sg::Gradients& gradients) {
    ++calls;
    gradients.for_each([](auto parameter) {
      for (std::size_t i = 0; i < parameter.state.size(); ++i) {
        parameter.state[i] = parameter.gradient[i] += parameter.state[i] / 2;
      }
    });
    return true;
  }
  static void checkpoint(auto& self, auto&& keep) { keep("calls", self.calls); }
};

/// A checkpoint names each plugin's type, so this and the presets have all that come with the library but MPI's.
inline auto long_chain(const Network& network) {
  return sg::chain(sg::Accumulate(2), sg::LogWeights(network, [](const sg::WeightReport& /*report*/) {}),
                   sg::ClipByNorm{0.5}, sg::ClipByValue{0.25}, sg::L1{0.01}, AddPrevious{},
                   sg::adamw({.learning_rate = 0.1}), sg::WarmUp{.steps = 4, .start_factor = 0.5},
                   sg::CosineDecay{.steps = 12}, sg::StepDecay{.step_size = 3, .gamma = 0.5},
                   sg::Schedule{[](sg::Index step) { return step % 2 == 0 ? 1.0 : 0.75; }});
}

inline auto presets() {
  return std::tuple(sg::sgd({.learning_rate = 0.1, .momentum = 0.5, .dampening = 0.25}),
                    sg::adagrad({.learning_rate = 0.1}), sg::rmsprop({.learning_rate = 0.1, .momentum = 0.5}),
                    sg::adam({.learning_rate = 0.1}));
}

inline auto noisy_loader(std::uint64_t seed) {
  sg::Random random(7);
  const auto inputs = sg::Tensor<float, 19, 3>::randn(random);
  const auto targets = sg::Tensor<float, 19, 1>::randn(random);
  const auto add_noise = [](auto x, auto y, sg::Random& noise) {
    x(0, 0) += static_cast<float>(noise.normal());
    return std::tuple(x, y);
  };
  return sg::DataLoader(sg::TensorDataset(inputs, targets), {.batch_size = 7, .shuffle = true, .seed = seed},
                        add_noise);
}

struct Training {
  explicit Training(std::uint64_t seed) : loader(noisy_loader(seed)), random(seed) {
    sg::tie_weights(models.catalogue.tied.weight, models.catalogue.embedding.weight);
    sg::initialize(models, seed);
    // The norms would start from ones and zeros, as if they had been loaded.
    sg::for_each_weight(models.catalogue, [&](const std::string& /*name*/, auto& weight) {
      for (auto& element : weight.value().span()) element = static_cast<float>(random.uniform());
    });
  }

  /// Calls `visit` with all the parts of a checkpoint.
  void with_parts(auto visit) {
    auto& [sgd, adagrad, rmsprop, adam] = others;
    visit(models, points[0], points[1], points[2], points[3], losses, optimizer, sgd, adagrad, rmsprop, adam, loader,
          random, steps, last_loss, hash, is_odd);
  }

  void run(int count) {
    for (const int last = steps + count; steps < last;) {
      for (auto [x, y] : loader) {
        // The head joins the optimizer first, so that their orders and counts of steps differ.
        sg::freeze(models.network.hidden, steps < 2);
        last_loss = sg::train(sg::mse_loss(models.network(x), y), optimizer).item();
        losses(steps) = static_cast<float>(last_loss);
        optimizer.get<sg::LearningRate>().value *= 0.9;
        models.network.dropout.p = models.network.dropout.p.item() * 0.9F;
        std::apply([&, point = points.begin()](auto&... each) mutable { (descend(*point++, each), ...); }, others);
        hash = random() | std::uint64_t{1} << 63U;
        is_odd = !is_odd;
        if (++steps == last) break;
      }
    }
  }

  void descend(const sg::Weight<double, 2>& point, auto& preset) {
    preset.step(point, sg::Tensor<double, 2>::randn(random));
    preset.template get<sg::LearningRate>().value *= 0.9;
  }

  /// What a file of `save` holds.
  [[nodiscard]] Journal weights() const {
    Journal journal;
    sg::for_each_weight(models, [&](const std::string& name, const auto& weight) { note(journal, name, weight); });
    note(journal, "running_mean", models.network.norm.running_mean);
    note(journal, "running_var", models.network.norm.running_var);
    note(journal, "num_batches_tracked", models.network.norm.num_batches_tracked);
    return journal;
  }

  /// The rest of a checkpoint, such as Adam's moments, shows only in how training goes on.
  [[nodiscard]] Journal state() const {
    Journal journal = weights();
    for (const auto& point : points) note(journal, "points", point);
    note(journal, "losses", losses);
    journal["dropout.p"] = {models.network.dropout.p.item()};
    journal["learning_rate"] = {optimizer.get<sg::LearningRate>().value};
    journal["last_loss"] = {last_loss};
    const auto count = [&](auto... n) { (journal["counts"].push_back(static_cast<double>(n)), ...); };
    count(steps, is_odd, hash >> 32U, hash & 0xffff'ffffU, loader.epoch(), optimizer.get<AddPrevious>().calls);
    std::apply([&](const auto&... each) { count(optimizer.steps(), each.steps()...); }, others);
    return journal;
  }

  Models models;
  std::array<sg::Weight<double, 2>, 4> points;
  sg::Tensor<float, 16> losses = sg::Tensor<float, 16>::zeros();
  decltype(long_chain(models.network)) optimizer = long_chain(models.network);
  decltype(presets()) others = presets();
  decltype(noisy_loader(0)) loader;
  sg::Random random;
  int steps = 0;
  double last_loss = 0;
  std::uint64_t hash = 0;
  bool is_odd = false;
};

/// Training stops within an epoch, within an accumulation and within the warm-up.
inline constexpr int steps_before = 5;
inline constexpr int steps_after = 9;

}  // namespace compatibility
