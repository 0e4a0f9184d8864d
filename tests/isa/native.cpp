#include "model.hpp"

std::vector<float> isa::train_natively(Model& model) {
  check_product<11>();
  return train(model);
}
