#include <string>

#include <statigrad/io/named_tensors.hpp>

#include "lbfgs/problems.hpp"
#include "support/catch.hpp"

namespace against_torch {

using namespace problems;

/// tests/oracle/lbfgs.py writes the file.
template <class Tensor>
Tensor recorded(const std::string& name) {
  return sg::load_tensor<Tensor>("tests/lbfgs/samples/torch.safetensors", name);
}

void check_iterates(const std::string& name, const auto& model, const auto& loss, sg::LBFGS<> optimizer) {
  const auto rows = recorded<sg::Tensor<double, 6, sg::dynamic>>(name);
  for (int step = 0; step < 6; ++step) {
    INFO(name << ", step " << step);
    CHECK_THAT(sg::train(loss, optimizer).item(), WithinAbs(rows(step, 0), 1e-8));
    CHECK(optimizer.iterations() == static_cast<sg::Index>(rows(step, 1)));
    CHECK(optimizer.evaluations() == static_cast<sg::Index>(rows(step, 2)));
    const Eigen::VectorXd expected = sg::as_eigen(rows).row(step).tail(rows.extent(1) - 3);
    CHECK((sg::parameters_to_vector(model) - expected).template lpNorm<Eigen::Infinity>() < 1e-8);
  }
  CHECK(optimizer.steps() == 6);
}

void check(const std::string& recipe, const sg::detail::LBFGSOptions& options) {
  const Point point = far_start();
  check_iterates("rosenbrock." + recipe, point, rosenbrock(point), sg::lbfgs(options));

  Network model;
  sg::vector_to_parameters(sg::as_eigen(recorded<sg::Tensor<double, 32>>("start")), model);
  const auto loss = sg::mse_loss(model(recorded<Inputs>("x")), recorded<Targets>("y"));
  check_iterates("regression." + recipe, model, loss, sg::lbfgs(options));
}

TEST_CASE("lbfgs takes the steps of torch.optim.LBFGS, with as many evaluations") {
  check("short", {.max_iter = 5});
  check("forgetful", {.max_iter = 6, .max_eval = 30, .history_size = 2});
  check("timid", {.learning_rate = 0.002, .max_iter = 3, .max_eval = 12});
  check("bold", {.learning_rate = 40, .max_iter = 3, .max_eval = 25});
  check("tolerant", {.tolerance_grad = 0.05, .tolerance_change = 0.01});
  check("fixed", {.learning_rate = 0.3, .max_iter = 4, .line_search_fn = sg::LineSearch::none});
}

}  // namespace against_torch
