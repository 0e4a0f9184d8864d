// The code of docs/onnx.md, and that on DLPack in docs/embedding.md and on TensorBoard in docs/training.md.

#include <filesystem>

#include <Closure.hpp>
#include <statigrad/dlpack.hpp>
#include <statigrad/onnx.hpp>
#include <statigrad/tensorboard.hpp>

#include "support/files.hpp"
#include "support/gradient.hpp"

TEST_CASE("the manual imports a model, exports it, shares its tensors and logs its training") {
  const auto path = std::filesystem::absolute("examples/neighbours/closure.onnx");
  const support::ScratchFolder folder;

  const auto closure = sg::load_model<Closure>(path);
  const auto state = Closure::State::zeros(100);  // a Tensor<double, dim<"batch">, 3>
  const auto flux = sg::predict(closure(state));
  const auto slopes = sg::predict(sg::grad_of(closure)(state));
  CHECK_THAT(flux(99, 0), WithinAbs(0.15958850773187205, 1e-12));  // PyTorch's
  CHECK(values(slopes) == values(std::get<0>(sg::grad(closure(state), state))));

  sg::save_onnx(closure, "again.onnx", state);
  sg::save_onnx(sg::grad_of(closure), "gradient.onnx", state);
  CHECK(std::filesystem::file_size("gradient.onnx") > std::filesystem::file_size("again.onnx"));
  CHECK_THROWS_WITH(sg::save_onnx(closure, "absent/again.onnx", state), ContainsSubstring("absent/again.onnx: cannot"));

  DLManagedTensor* lent = sg::to_dlpack(flux);
  const auto view = sg::from_dlpack<sg::Tensor<double, batch, 2>>(lent);  // calls the deleter in the end
  CHECK(view.data() == flux.data());

  const auto& model = closure;
  const auto loss = sg::mse_loss(model(state), 2 * flux);
  const sg::SummaryWriter writer("runs/first");
  auto optimizer = sg::chain(sg::LogWeights(model, writer, 100), sg::adam());
  for (int step = 0; step < 200; ++step) writer.add_scalar("loss", sg::train(loss, optimizer).item(), step);
  CHECK(std::filesystem::directory_iterator("runs/first")->file_size() > 200 * 30 + 2 * 60 * 50);
}
