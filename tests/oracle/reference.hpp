#pragma once

#include <cfenv>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <initializer_list>
#include <sstream>
#include <string>
#include <tuple>
#include <vector>

#include <statigrad/fft.hpp>
#include <statigrad/linalg.hpp>
#include <statigrad/statigrad.hpp>

#if defined(TEST_ON_GPU)
#include "gpu/tested.hpp"
#endif
#if defined(TEST_ONNX)
#include "onnx_checks/exporting.hpp"
#endif

namespace sg = statigrad;

// What the programs that oracle.py writes have in common. Little of it is a template, so that they compile quickly.
namespace oracle {

/// With TEST_ON_GPU an expression runs there, unless it holds an AnyExpr.
template <class X>
auto placed(const X& x) {
#if defined(TEST_ON_GPU)
  if constexpr (!sg::detail::has_subgraphs<sg::detail::OperandOf<const X&>>) {
    return sg::on(tested_gpu(), x);
  } else {
    return x;
  }
#else
  return x;
#endif
}

/// The inputs of one configuration, and what PyTorch made of them.
class Reference {
 public:
  /// Each line of the file is an array: its configuration's number, name, element type, rank, extents and elements.
  /// An array `packed.NAME` keeps that input in C order, and `tolerance.NAME` is an absolute bound for that result.
  Reference(const std::string& path, int number, sg::Order order) : path_(path), order_(order) {
    std::ifstream file(path);
    for (std::string line; std::getline(file, line);) {
      if (std::atoi(line.c_str()) == number) arrays_.push_back(parse(line));
    }
  }

  template <class T, auto... E>
  sg::Tensor<T, E...> input(const std::string& name) {
    return sg::detail::Access::wrap<sg::Tensor<T, E...>>(read(name, sg::detail::dtype_of<T>));
  }

  /// Gives a layer the state of its twin in PyTorch.
  void load(auto& layer) {
    for_each_array(layer, "before", [&](const Array& array, Block& block) { write(array, block); });
  }

  /// Compares a layer's state, such as running statistics, after it has been used.
  void check_state(const auto& layer) { check(layer, "after"); }

  void check_prediction(const auto& output) {
    check(sg::predict(placed(output)), "output");
#if defined(TEST_ONNX)
    write_onnx<sg::detail::Prediction>(path_, output, "output");
#endif
  }

  void check_each(const auto& tuple, std::initializer_list<const char*> names) {
    const auto* name = names.begin();
    std::apply([&](const auto&... tensors) { (check(tensors, *name++), ...); }, tuple);
  }

  /// One program gives the output times a random incoming gradient, and the gradient of that for each variable.
  template <class Y>
  void check_gradients(const Y& output, const auto&... variables) {
    using Data = typename sg::DeepLearning<Y>::Data;
    const auto incoming = sg::detail::Access::wrap<Data>(read("incoming", sg::detail::dtype_of<sg::ElementOf<Y>>));
    const auto compare_all = [&](const auto& weighted, const auto&... gradients) {
      check(weighted, "weighted_output");
      int position = 0;
      (check(gradients, "gradient." + std::to_string(position++)), ...);
    };
    std::apply(compare_all, sg::value_and_grad(placed(output * incoming), variables...));
#if defined(TEST_ONNX)
    write_onnx<AllGradients>(path_, output * incoming, "weighted_output", variables...);
#endif
  }

  /// The differences found so far.
  [[nodiscard]] const std::string& mismatches() const { return faults_; }

  /// Empty if all of PyTorch's arrays have been met, and matched.
  [[nodiscard]] std::string faults() const {
    std::string text = arrays_.empty() ? "there is no reference\n" : faults_;
    for (const Array& array : arrays_) {
      if (!array.is_met) text += array.name + ": there is no such array\n";
    }
    return text;
  }

 private:
  using Block = sg::detail::Block;

  struct Array {
    std::string name;
    std::string type;
    std::vector<sg::Index> extents;
    std::vector<double> elements;
    bool is_met = false;

    [[nodiscard]] sg::detail::Extents shape() const { return {extents.data(), static_cast<int>(extents.size())}; }
  };

  static Array parse(const std::string& line) {
    std::istringstream words(line);
    Array array;
    int number = 0;
    std::size_t rank = 0;
    words >> number >> array.name >> array.type >> rank;
    array.extents.resize(rank);
    for (sg::Index& extent : array.extents) words >> extent;
    for (std::string word; words >> word;) array.elements.push_back(std::strtod(word.c_str(), nullptr));
    return array;
  }

  Array* meet(const std::string& name) {
    for (Array& array : arrays_) {
      if (array.name != name) continue;
      array.is_met = true;
      return &array;
    }
    return nullptr;
  }

  /// Calls `visit(element)` for each element of the block, in C order.
  static void for_each_element(const Block& block, auto visit) {
    using Types = sg::detail::ElementTypes;
    boost::mp11::mp_with_index<boost::mp11::mp_size<Types>>(static_cast<std::size_t>(block.dtype), [&](auto type) {
      auto* elements = static_cast<boost::mp11::mp_at<Types, decltype(type)>*>(block.data());
      for (sg::Index i = 0; i < block.size; ++i) visit(elements[sg::detail::offset_at(block, i)]);
    });
  }

  /// Notes a fault first, so that it cannot pass for an error of the library's.
  void require_alike(const Array& array, const Block& block) {
    const char* type = sg::detail::name_of(block.dtype);
    if (array.type == type && array.extents == std::vector(block.extents, block.extents + block.rank)) return;
    faults_ += array.name + ": the type or the shape is wrong\n";
    sg::detail::fail(array.name, ": got ", type, block.shape(), ", not ", array.type, array.shape());
  }

  void write(const Array& array, const Block& block) {
    require_alike(array, block);
    for_each_element(
        block, [next = array.elements.data()]<class T>(T& element) mutable { element = static_cast<T>(*next++); });
  }

  sg::detail::Handle read(const std::string& name, sg::detail::DType dtype) {
    const Array* array = meet(name);
    if (array == nullptr) sg::detail::fail(name, ": there is no such reference");
    const sg::Order order = meet("packed." + name) != nullptr ? sg::Order::c : order_;
    sg::detail::Handle handle = sg::detail::Handle::zeros(dtype, array->shape()).clone(order);
    write(*array, *handle);
    return handle;
  }

  /// Calls `visit(array, block)` for each leaf of a tensor or a model that PyTorch has too.
  void for_each_array(auto& model, const std::string& path, auto visit) {
    const auto visit_leaf = [&](const std::string& name, auto& leaf) {
      if (const Array* array = meet(name)) visit(*array, *sg::detail::Access::handle(leaf));
    };
    sg::detail::for_each_named_leaf(model, visit_leaf, path);
  }

  void check(const auto& model, const std::string& path) {
    for_each_array(model, path, [&](const Array& array, const Block& block) { compare(array, block); });
  }

  /// It tests the bits first, since under -ffast-math a comparison may let NaN pass.
  static bool agrees(double actual, double expected, double bound) {
    using sg::detail::is_finite, sg::detail::is_nan;
    if (is_nan(actual) || is_nan(expected)) return is_nan(actual) && is_nan(expected);
    return is_finite(actual) && is_finite(expected) ? std::abs(actual - expected) <= bound : actual == expected;
  }

  /// A sum that cancels keeps the rounding errors of its terms, so the bound also grows with a typical element.
  void compare(const Array& array, const Block& block) {
    require_alike(array, block);
    const Array* given = meet("tolerance." + array.name);
    if (given != nullptr && sg::detail::is_infinite(given->elements.at(0))) return;
    std::vector<double> actual;
    for_each_element(block, [&](auto element) { actual.push_back(static_cast<double>(element)); });
    double typical = 0;
    for (const double expected : array.elements)
      typical += sg::detail::is_finite(expected) ? std::abs(expected) / static_cast<double>(block.size) : 0;
    const double tolerance = array.type == "float" ? 1e-5 : array.type == "double" ? 1e-11 : 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double expected = array.elements[i];
      const double usual =
          sg::detail::is_finite(expected) ? tolerance * (std::abs(expected) + std::max(typical, 1.0)) : 0;
      const double bound = given != nullptr ? given->elements.at(0) : usual;
      if (agrees(actual[i], expected, bound)) continue;
      std::ostringstream fault;
      fault.precision(13);
      fault << array.name << ": element " << i << " is " << actual[i] << ", not " << expected << '\n';
      faults_ += fault.str();
      return;
    }
  }

  std::string path_;
  sg::Order order_;
  std::vector<Array> arrays_;
  std::string faults_;
};

/// The same expression as an AnyExpr.
template <class X>
auto erase(const X& x) {
  return [&]<auto... E>(sg::Shape<E...>) { return sg::AnyExpr<sg::ElementOf<X>, E...>(x); }(sg::ShapeOf<X>{});
}

/// A matrix for each of `x`: a small Gram matrix, plus the numbers from 1 on a diagonal, which keep eigenvalues apart.
constexpr auto definite(const auto& x) {
  return sg::share(sg::tanh(x), [](auto t) {
    const auto gram = sg::matmul(t, sg::transpose(t));
    const auto numbers = sg::cumsum<-1>(sg::ones_like(gram));
    const auto terms = sg::unsqueeze<-1>(sg::sum<-1>(sg::ones_like(t)));
    return gram / (1 + 2 * terms) + sg::where(numbers == sg::transpose(numbers), numbers, 0);
  });
}

/// Runs a configuration on packed operands and again on strided ones, and says what differs from PyTorch.
inline std::string faults_of(void (*configuration)(Reference&), const std::string& path, int number) {
  for (const sg::Order order : {sg::Order::c, sg::Order::fortran}) {
    Reference reference(path, number, order);
    try {
#if defined(ORACLE_TRAPS)
      feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
#endif
      configuration(reference);
    } catch (const std::exception& error) {
      return reference.mismatches() + "it throws: " + error.what();
    }
    if (std::string faults = reference.faults(); !faults.empty()) return faults;
  }
  return "";
}

}  // namespace oracle
