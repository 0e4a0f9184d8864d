#include <cstdint>
#include <filesystem>
#include <optional>
#include <vector>

#include <statigrad/dlpack.hpp>
#include <statigrad/tensorboard.hpp>

#include "support/files.hpp"
#include "support/gradient.hpp"

namespace {

/// Another library's matrix [2, 3] in column-major order, which starts at its second element.
template <class Managed = DLManagedTensor>
struct Foreign {
  double elements[7] = {0, 1, 4, 2, 5, 3, 6};
  std::int64_t shape[2] = {2, 3};
  std::int64_t strides[2] = {1, 2};
  int deletions = 0;
  Managed managed{};

  Foreign() {
    managed.dl_tensor = {elements, {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, shape, strides, sizeof(double)};
    managed.manager_ctx = this;
    managed.deleter = [](Managed* own) { ++static_cast<Foreign*>(own->manager_ctx)->deletions; };
  }
};

/// The fields of DLManagedTensorVersioned, which the installed header may lack.
struct Versioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(Versioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};

using Matrix = sg::Tensor<double, batch, 3>;

}  // namespace

TEST_CASE("from_dlpack shares the elements, and keeps them until their last view is gone") {
  Foreign foreign;
  {
    std::optional matrix = sg::from_dlpack<Matrix>(&foreign.managed);
    CHECK(matrix->data() == foreign.elements + 1);
    CHECK(values(sg::predict(2 * *matrix)) == std::vector<double>{2, 4, 6, 8, 10, 12});
    const auto element = matrix->slice<0>(1, 2).slice<1>(2, 3);
    matrix.reset();
    CHECK(foreign.deletions == 0);
    CHECK(element(0, 0) == 6);
  }
  CHECK(foreign.deletions == 1);

  foreign.managed.dl_tensor.strides = nullptr;
  CHECK(values(sg::from_dlpack<Matrix>(foreign.managed.dl_tensor)) == std::vector<double>{1, 4, 2, 5, 3, 6});
  CHECK(foreign.deletions == 1);
}

TEST_CASE("from_dlpack says what does not fit, and leaves the tensor to the caller") {
  Foreign foreign;
  DLManagedTensor* given = &foreign.managed;
  CHECK_THROWS_WITH((sg::from_dlpack<sg::Tensor<float, 2, 3>>(given)),
                    ContainsSubstring("are float64, but float was asked for"));
  CHECK_THROWS_WITH((sg::from_dlpack<sg::Tensor<double, 3, 2>>(given)),
                    ContainsSubstring("is [2, 3], but [3, 2] was asked for"));
  given->dl_tensor.byte_offset = 4;
  CHECK_THROWS_WITH(sg::from_dlpack<Matrix>(given), ContainsSubstring("not aligned"));
  given->dl_tensor.device.device_type = kDLCUDA;
  CHECK_THROWS_WITH(sg::from_dlpack<Matrix>(given), ContainsSubstring("move it to the host"));
  CHECK(foreign.deletions == 0);

  Foreign<Versioned> newer;
  newer.managed.version = {2, 0};
  CHECK_THROWS_WITH(sg::from_dlpack<Matrix>(&newer.managed), ContainsSubstring("version 2"));
  newer.managed.version = {1, 1};
  newer.managed.flags = 1;
  CHECK_THROWS_WITH(sg::from_dlpack<Matrix>(&newer.managed), ContainsSubstring("read-only"));
  Versioned* lent = sg::to_dlpack<Versioned>(sg::from_dlpack<sg::Tensor<const double, 2, 3>>(&newer.managed));
  CHECK(lent->flags == 1);
  CHECK(newer.deletions == 0);
  lent->deleter(lent);
  CHECK(newer.deletions == 1);
}

TEST_CASE("to_dlpack shares a weight") {
  const sg::Weight<float, 4, 2> weight;
  DLManagedTensor* lent = sg::to_dlpack(weight);
  const DLTensor& tensor = lent->dl_tensor;
  CHECK(tensor.data == weight.data());
  CHECK(std::vector(tensor.shape, tensor.shape + tensor.ndim) == std::vector<std::int64_t>{4, 2});
  CHECK(std::vector(tensor.strides, tensor.strides + tensor.ndim) == std::vector<std::int64_t>{2, 1});
  CHECK((tensor.dtype.code == kDLFloat && tensor.dtype.bits == 32 && tensor.device.device_type == kDLCPU));
  lent->deleter(lent);
}

TEST_CASE("a SummaryWriter has a file of its own, and refuses what TensorBoard could not read") {
  const support::ScratchFolder folder;
  const sg::SummaryWriter first(".");
  const sg::SummaryWriter second(".");
  CHECK(folder.file_count() == 2);
  CHECK_THROWS_WITH(first.add_scalar("\xff", 1, 0), ContainsSubstring("not valid UTF-8"));
  CHECK_THROWS_WITH(sg::SummaryWriter(folder.file("taken", "x")), ContainsSubstring("taken: cannot create the folder"));
}
