#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <string>

#include <statigrad/io/npy.hpp>

#include "io/common.hpp"

namespace fs = std::filesystem;

namespace {

/// Saves 40 kB in a process that may write only 1 kB, and returns its wait status.
int save_without_room(void (*on_signal)(int)) {
  const pid_t child = ::fork();
  if (child == 0) {
    const rlimit small{1000, 1000};
    const rlimit none{0, 0};
    ::setrlimit(RLIMIT_FSIZE, &small);
    ::setrlimit(RLIMIT_CORE, &none);
    std::signal(SIGXFSZ, on_signal);
    try {
      sg::save_npy(sg::Tensor<float, 10000>(), "x.npy");
    } catch (const sg::Error& error) {
      ::_exit(std::string(error.what()).starts_with("x.npy: cannot write: ") ? 0 : 2);
    }
    ::_exit(1);
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("a failed write leaves the old file and nothing else") {
  const ScratchFolder folder;
  const auto file = folder.file("x.npy", "old");
  CHECK(save_without_room(SIG_IGN) == 0);
  CHECK(contents_of(file) == "old");
  CHECK(folder.file_count() == 1);
}

TEST_CASE("a kill while saving leaves the old file") {
  const ScratchFolder folder;
  const auto file = folder.file("x.npy", "old");
  const int status = save_without_room(SIG_DFL);
  CHECK(WIFSIGNALED(status));
  CHECK(contents_of(file) == "old");
}

TEST_CASE("saving keeps a link and a file's permissions") {
  const ScratchFolder folder;
  constexpr auto private_file = fs::perms::owner_read | fs::perms::owner_write;
  fs::permissions(folder.file("x.npy", "old"), private_file);
  fs::create_directory("links");
  fs::create_symlink("../x.npy", "links/latest.npy");
  sg::save_npy(Vector{1, 2}, "links/latest.npy");
  CHECK(fs::is_symlink("links/latest.npy"));
  CHECK(fs::status("x.npy").permissions() == private_file);
  CHECK(values_of(sg::load_npy<Vector>("x.npy")) == Values{1, 2});
}

TEST_CASE("a pipe is written and read like a file") {
  int ends[2];
  REQUIRE(::pipe(ends) == 0);
  sg::save_npy(Vector{1, 2}, "/dev/fd/" + std::to_string(ends[1]));
  ::close(ends[1]);
  CHECK(values_of(sg::load_npy<Vector>("/dev/fd/" + std::to_string(ends[0]))) == Values{1, 2});
  ::close(ends[0]);
}

TEST_CASE("a bad path is named, on one line") {
  const ScratchFolder folder;
  fs::create_symlink("loop", "loop");
  CHECK_THROWS_WITH(sg::load_npy<Vector>("no\nsuch.npy"), "no\\x0asuch.npy: cannot open: No such file or directory");
  CHECK_THROWS_WITH(sg::load_npy<Vector>("."), ".: cannot read: Is a directory");
  CHECK_THROWS_WITH(sg::save_npy(Vector{1, 2}, "."), ".: cannot write: Is a directory");
  CHECK_THROWS_WITH(sg::save_npy(Vector{1, 2}, "no/x.npy"), "no/x.npy: cannot create: No such file or directory");
  CHECK_THROWS_WITH(sg::save_npy(Vector{1, 2}, "loop"), ContainsSubstring("loop: cannot write"));
}
