#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include "gpu/spy.hpp"
#include "support/files.hpp"
#include "support/gradient.hpp"

namespace gpu_cache {

/// Sets an environment variable until the end of the scope.
class Setting {
 public:
  Setting(const char* name, const char* value) : name_(name) {
    if (const char* before = std::getenv(name)) before_.emplace_back(before);
    ::setenv(name, value, 1);
  }
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  ~Setting() { before_.empty() ? ::unsetenv(name_) : ::setenv(name_, before_[0].c_str(), 1); }

 private:
  const char* name_;
  std::vector<std::string> before_;
};

/// How many modules a context that is as new as another process's must compile.
sg::Index compilations() {
  Spy& spy = Spy::make();
  const sg::Tensor<float, 2> x{1, 2};
  REQUIRE(values(sg::predict(sg::on(spy.gpu(), x * x))) == std::vector<float>{1, 4});
  return spy.counts.compilations;
}

TEST_CASE("kernels are compiled once, and again if their file is damaged") {
  const support::ScratchFolder folder;
  const Setting cache("STATIGRAD_CACHE_DIR", "new/cache");
  REQUIRE(compilations() == 1);
  REQUIRE(compilations() == 0);

  const std::string path = std::filesystem::directory_iterator("new/cache")->path();
  const std::string whole = support::contents_of(path);
  std::vector<std::string> damaged{"",   whole.substr(0, 100), whole.substr(0, whole.size() - 1), whole + "x", whole,
                                   whole};
  damaged[4][whole.size() - 9] ^= 1;
  damaged[5][3] ^= 1;
  for (const std::string& contents : damaged) {
    folder.file(path, contents);
    CHECK(compilations() == 1);
    CHECK(compilations() == 0);
  }
}

TEST_CASE("an entry serves only its own toolchain and text") {
  using sg::detail::gpu::CacheEntry;
  const support::ScratchFolder folder;
  const std::string binary("a\0b", 3);
  CacheEntry(".", "compiler 1", "text").write(binary);
  CHECK(CacheEntry(".", "compiler 1", "text").read() == binary);
  CHECK(!CacheEntry(".", "compiler 2", "text").read());
  CHECK(!CacheEntry(".", "compiler 1", "other").read());
}

TEST_CASE("a cache that cannot be written, or is turned off, only costs time") {
  const support::ScratchFolder folder;
  folder.file("file", "");
  for (const char* place : {"file/cache", ""}) {
    const Setting cache("STATIGRAD_CACHE_DIR", place);
    CHECK(compilations() == 1);
    CHECK(compilations() == 1);
  }
}

TEST_CASE("a name that is no device's is refused") {
  for (const char* name : {"gpu", "cuda:", "opencl:-1", "opencl:0x", ":0", "opencl:99999999999"})
    CHECK_THROWS_WITH(sg::Gpu(name), ContainsSubstring("is no device's name"));
  CHECK_THROWS_WITH(sg::Gpu("opencl:999"), ContainsSubstring("OpenCL, which needs"));
}

}  // namespace gpu_cache
