// Writes ONNX files, with inputs and their predictions, and a log, for tests/oracle/readers.py: writer FOLDER

#include <cstdint>
#include <filesystem>
#include <string>
#include <tuple>

#include <statigrad/io/npy.hpp>
#include <statigrad/onnx.hpp>
#include <statigrad/tensorboard.hpp>

#include "support/skip_network.hpp"

namespace sg = statigrad;

constexpr auto batch = sg::dim<"batch">;
constexpr auto length = sg::dim<"length">;

template <class T, auto... E>
sg::Tensor<T, E...> random(std::uint64_t seed, auto... extents) {
  sg::Random numbers(seed);
  auto x = sg::Tensor<T, E...>::zeros(extents...);
  for (sg::Index i = 0; i < x.size(); ++i)
    x.data()[i] = static_cast<T>(numbers.uniform(std::is_integral_v<T> ? 0 : -3, 3));
  return x;
}

/// Writes NAME.RUN.input.N.npy and NAME.RUN.output.N.npy.
void write_run(const std::string& name, const auto& model, const auto&... inputs) {
  const auto write = [&](const char* role, const auto&... arrays) {
    int position = 0;
    (sg::save_npy(arrays, name + role + std::to_string(position++) + ".npy"), ...);
  };
  write(".input.", inputs...);
  const auto outputs = sg::predict(model(inputs...));
  if constexpr (requires { outputs.data(); }) {
    write(".output.", outputs);
  } else {
    std::apply([&](const auto&... each) { write(".output.", each...); }, outputs);
  }
}

/// `draw(size)` gives the inputs. The file is run at other sizes than it is written with.
void write_model(const std::string& name, const auto& model, const auto& draw) {
  std::apply([&](const auto&... x) { sg::save_onnx(model, name + ".onnx", x...); }, draw(2));
  for (const int size : {1, 3})
    std::apply([&](const auto&... x) { write_run(name + "." + std::to_string(size), model, x...); }, draw(size));
}

/// Forces are the gradient of an energy of pairs.
struct Forces {
  sg::Sequential<sg::Linear<3, 8, double>, sg::Tanh<>, sg::Linear<8, 1, double>> pair;
  STATIGRAD_LAYER(Forces, pair);

  constexpr auto forward(auto positions, auto from, auto to) const {
    const auto energy = [&](auto x) { return pair(sg::index_select<0>(x, from) - sg::index_select<0>(x, to)); };
    return std::tuple{sg::sum(energy(positions)), -sg::grad_of(energy)(positions)};
  }
};

/// A scan and its derivative, a loop that decides when to stop, and a branch.
struct Rollout {
  sg::Linear<4, 4> cell, other;
  STATIGRAD_LAYER(Rollout, cell, other);

  constexpr auto forward(auto first, auto controls) const {
    const auto states = [&](auto start) {
      const auto step = [&](auto h, auto u) { return std::tuple{sg::tanh(cell(h) + u), sg::sum(h * u)}; };
      return std::get<1>(sg::scan(step, start, controls));
    };
    const auto halved = [](auto start) {
      return sg::while_loop<20>([](auto x) { return sg::max(sg::abs(x)) > 0.2; }, [](auto x) { return x / 2; }, start);
    };
    return std::tuple{states(first), sg::grad_of(states)(first), halved(first), sg::grad_of(halved)(first),
                      sg::cond(sg::size<0>(controls) > 2, cell, other, first)};
  }
};

/// Its weights have 16 bits, two are tied, and one has the name of the graph's input.
struct Decoder {
  sg::Embedding<3, 8, {}, sg::bfloat16> tokens;
  sg::Weight<float, 8> input;
  sg::UnbiasedLinear<8, 3, sg::bfloat16> head;
  STATIGRAD_LAYER(Decoder, tokens, input, head);

  constexpr auto forward(auto ids) const {
    const auto x = tokens(ids) + input;
    return sg::softmax<-1>(head(sg::scaled_dot_product_attention<{.is_causal = true}>(x, x, x)));
  }
};

void write_with_external_data(const sg::Linear<3, 2>& layer) {
  namespace exporter = sg::detail::onnx::exporter;
  const auto x = random<float, batch, 3>(0, 2);
  exporter::save_call(layer, "external.onnx", {.most_weight_bytes = 0}, x);
  write_run("external.2", layer, x);
}

void write_log() {
  sg::Weight<float, 2> weight{3, -4};
  const sg::SummaryWriter writer("runs/first");
  auto optimizer = sg::chain(sg::LogWeights(weight, writer), sg::sgd({.learning_rate = 0.25}));
  for (int step = 0; step < 3; ++step)
    writer.add_scalar("lösung/loss", sg::train(sg::sum(weight * weight), optimizer).item(), step);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  std::filesystem::current_path(argv[1]);
  write_model("images", SkipNetwork<4>{}, [](int size) {
    return std::tuple{random<float, batch, 3, sg::dim<"height">, sg::dim<"width">>(1, size, 2 * size, 8 - 2 * size)};
  });
  write_model("forces", Forces{}, [](int size) {
    constexpr auto pairs = sg::dim<"pairs">;
    return std::tuple{random<double, sg::dim<"atoms">, 3>(2, size + 2), random<std::int64_t, pairs>(3, 5 * size),
                      random<std::int64_t, pairs>(4, 5 * size)};
  });
  write_model("rollout", Rollout{},
              [](int size) { return std::tuple{random<float, 4>(5), random<float, length, 4>(6, 3 * size - 3)}; });
  Decoder decoder;
  sg::tie_weights(decoder.head.weight, decoder.tokens.weight);
  write_model("decoder", decoder,
              [](int size) { return std::tuple{random<std::int64_t, batch, length>(7, size, size + 2)}; });
  const sg::Sequential<sg::Linear<3, 4>, sg::BatchNorm1d<4>, sg::Tanh<>> energy;
  write_model("slopes", sg::grad_of(energy), [](int size) { return std::tuple{random<float, batch, 3>(8, size)}; });
  write_with_external_data({});
  write_log();
}
