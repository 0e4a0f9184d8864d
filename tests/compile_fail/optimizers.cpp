#include <statigrad/optim/presets.hpp>

namespace sg = statigrad;

// case: a chain without a learning rate would train at a rate of 1
// error: an optimizer needs a LearningRate
void no_learning_rate() {
#ifdef MISTAKE
  const auto optimizer = sg::chain(sg::Adam{});
#else
  const auto optimizer = sg::chain(sg::Adam{}, sg::LearningRate{1e-3});
#endif
}

// case: a plugin that is not in the chain
// error: get: the optimizer must have exactly one plugin of this type
void absent_plugin() {
  auto optimizer = sg::sgd();
#ifdef MISTAKE
  (void)optimizer.get<sg::Adam>();
#else
  (void)optimizer.get<sg::Momentum>();
#endif
}
