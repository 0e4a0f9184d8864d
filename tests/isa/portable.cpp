// Prints the bytes of the chosen vectors, and the losses of training in this file or, with an argument, in the other.
#include <cstdio>
#include <exception>

#include "model.hpp"

std::vector<float> isa::train_portably(Model& model) {
  check_product<13>();
  return train(model);
}

int main(int argc, char** /*argv*/) try {
  isa::Model model;
  statigrad::initialize(model, 1);
  std::printf("%d", STATIGRAD_CHOSEN(vector_bytes));
  for (const float loss : argc > 1 ? isa::train_natively(model) : isa::train_portably(model)) {
    std::printf(" %.9g", static_cast<double>(loss));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
