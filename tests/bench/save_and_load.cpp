// A program that only saves and loads a model. footprint.py measures its compile time.
#include <statigrad/io.hpp>
#include <statigrad/statigrad.hpp>

namespace sg = statigrad;

int main(int count, char** arguments) {
  if (count != 2) return 1;
  sg::Sequential<sg::Linear<784, 128>, sg::ReLU<>, sg::Linear<128, 10>> model;
  sg::save(model, arguments[1]);
  sg::load(model, arguments[1]);
}
