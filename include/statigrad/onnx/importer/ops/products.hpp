#pragma once

#include <cstddef>
#include <map>
#include <string>

#include <statigrad/onnx/importer/operation.hpp>

namespace statigrad::detail::onnx::importer {

inline Value gemm(Operation& op) {
  const Value a = op.flag("transA") ? transpose(op[0]) : op[0];
  const Value y = matmul(a, op.flag("transB") ? transpose(op[1]) : op[1]) * op.real("alpha", 1);
  const double beta = op.real("beta", 1);
  return op.optional(2) && beta != 0 ? add(y, op[2] * beta) : y;
}

inline Value matmul_integer(Operation& op) {
  const auto centred = [&](Index input) {
    const Value x = cast(op[input], DType::float64);
    const Value zero = op.optional(input + 2);
    if (!zero) return x;
    return x - cast(input == 0 && zero.rank() == 1 && x.rank() > 1 ? unsqueeze(zero, 1) : zero, DType::float64);
  };
  return cast(matmul(centred(0), centred(1)), DType::int32);
}

/// The equation stands in the source, so it may hold nothing but what an equation is made of.
inline Value einsum(Operation& op) {
  std::string equation(op.word("equation", ""));
  std::erase(equation, ' ');
  const auto is_letter = [](char each) { return is_lower(each) || is_upper(each); };
  const auto is_term = [&](std::string term) {
    if (const std::size_t dots = term.find("..."); dots != std::string::npos) term.erase(dots, 3);
    return std::ranges::all_of(term, is_letter);
  };
  const std::size_t arrow = equation.find("->");
  std::string rest = equation.substr(0, arrow) + ',';
  std::map<char, Size> extents;
  std::map<char, int> uses;
  Sizes shared;
  for (const Value x : op.inputs) {
    const std::string term = rest.substr(0, rest.find(','));
    if (rest.empty() || !is_term(term)) Operation::refuse("equation", equation);
    rest.erase(0, term.size() + 1);
    require_same_type(op[0], x);
    const Index unnamed = x.rank() - std::ranges::count_if(term, is_letter);
    if (unnamed < 0 || (unnamed > 0 && term.find('.') == std::string::npos)) Operation::refuse("equation", equation);
    for (Index i = 0, axis = 0; i < std::ssize(term); ++i) {
      const char letter = term.data()[i];
      if (letter == '.') {
        shared = broadcast_shape(op.program, shared, x.shape().part(axis, axis + unnamed));
        axis += unnamed;
        i += 2;
      } else {
        extents[letter] = broadcast_shape(op.program, {++uses[letter] > 1 ? extents[letter] : 1}, {x[axis++]})[0];
      }
    }
  }
  std::string output = arrow != std::string::npos ? equation.substr(arrow + 2) : "...";
  for (const auto& [letter, count] : uses) output.append(count == 1 && arrow == std::string::npos ? 1 : 0, letter);
  if (!rest.empty() || !is_term(output)) Operation::refuse("equation", equation);
  Sizes shape;
  for (std::size_t i = 0; i < output.size(); i += output[i] == '.' ? 3U : 1U) {
    if (output[i] != '.' && !extents.contains(output[i])) Operation::refuse("equation", equation);
    shape = shape + (output[i] == '.' ? shared : Sizes{extents[output[i]]});
  }
  Values reals;
  for (const Value x : op.inputs) reals.push_back(as_real(x));
  return cast(call("einsum", '"' + equation + '"', reals, shape), op[0].dtype());
}

inline Value rotary_embedding(Operation& op) {
  const Value given = require_real(op[0]);
  const Index heads = op.integer("num_heads", 0);
  const Value x =
      given.rank() == 4 ? transpose(given, 1, 2) : reshape(given, {given[0], given[1], heads, given[2] / heads});
  const Index declared = op.integer("rotary_embedding_dim", 0);
  const Size turned = declared != 0 ? declared : x[3];
  const bool interleaves = op.flag("interleaved");
  const auto table = [&](Index input) { return unsqueeze(op.optional(3) ? take(op[input], op[3], 0) : op[input], 2); };
  const Value real = narrow(x, 3, 0, turned / 2, interleaves ? 2 : 1);
  const Value imaginary = narrow(x, 3, interleaves ? 1 : turned / 2, turned / 2, interleaves ? 2 : 1);
  const Values pairs{real * table(1) - imaginary * table(2), real * table(2) + imaginary * table(1)};
  const Value front = interleaves ? reshape(stack(pairs, -1), x.shape().with(3, turned)) : concat(pairs, 3);
  const Value y = concat({front, narrow(x, 3, turned, x[3] - turned)}, 3);
  return given.rank() == 4 ? transpose(y, 1, 2) : reshape(y, given.shape());
}

inline Rules product_rules() {
  return {
      {"Det",
       [](Operation& op) {
         return regarded_as("determinant", {op[0]},
                            call("linalg::det", "", {require_real(op[0])}, op[0].shape().part(0, op[0].rank() - 2)));
       }},
      {"Einsum", einsum},
      {"Gemm", gemm},
      {"MatMul", [](Operation& op) { return matmul(op[0], op[1]); }},
      {"MatMulInteger", matmul_integer},
      {"RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace statigrad::detail::onnx::importer
