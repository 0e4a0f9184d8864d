#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <string>
#include <thread>

#include <statigrad/io/npy.hpp>

#include "io/common.hpp"

namespace fs = std::filesystem;
namespace io = sg::detail::io;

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

/// Whether `action` returns true in a process of its own.
bool succeeds_in_child(auto action) {
  std::fflush(nullptr);
  const pid_t child = ::fork();
  if (child == 0) {
    try {
      ::_exit(action() ? 0 : 1);
    } catch (const sg::Error&) {
      ::_exit(2);
    }
  }
  int status = -1;
  ::waitpid(child, &status, 0);
  return status == 0;
}

struct stat status_of(const char* path) {
  struct stat status{};
  REQUIRE(::stat(path, &status) == 0);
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

TEST_CASE("saving keeps a file's owner, group and extended attributes") {
  if (::geteuid() != 0) {
    WARN("skipped: only root can make another user's file");
    return;
  }
  const ScratchFolder folder;
  folder.file("x.npy", std::string(GENERATE(3U, 1000U), 'x'));  // shorter and longer than the new contents
  const bool has_attributes = ::setxattr("x.npy", "user.origin", "lab", 3, 0) == 0;
  REQUIRE(::chown("x.npy", 1234, 2345) == 0);
  fs::permissions(".", fs::perms::all);
  fs::permissions("x.npy", fs::perms{0666});

  // The second user may write the file, but may not give a new one to its owner.
  const uid_t user = GENERATE(0U, 3456U);
  CHECK(succeeds_in_child([&] { return ::setuid(user) == 0 && (sg::save_npy(Vector{1, 2}, "x.npy"), true); }));
  CHECK(values_of(sg::load_npy<Vector>("x.npy")) == Values{1, 2});
  CHECK(status_of("x.npy").st_uid == 1234);
  CHECK(status_of("x.npy").st_gid == 2345);
  CHECK(folder.file_count() == 1);
  if (has_attributes) CHECK(::getxattr("x.npy", "user.origin", nullptr, 0) == 3);
}

TEST_CASE("a file that must be overwritten stays whole if it cannot grow") {
  const ScratchFolder folder;
  folder.file("x.npy", "old");
  CHECK(succeeds_in_child([] {
    const rlimit small{1000, 1000};
    ::setrlimit(RLIMIT_FSIZE, &small);
    std::signal(SIGXFSZ, SIG_IGN);
    try {
      io::reserve(io::open_existing("x.npy", O_WRONLY), {"new", std::string(2000, 'x')});
    } catch (const sg::Error&) {
      return true;
    }
    return false;
  }));
  CHECK(contents_of("x.npy") == "old");
}

TEST_CASE("/dev/stdout is written where it stands, even if it leads to a file") {
  const ScratchFolder folder;
  sg::save_npy(Vector{1, 2}, "x.npy");
  CHECK(succeeds_in_child([] {
    ::dup2(::creat("log", 0600), STDOUT_FILENO);
    std::fputs("before", stdout);
    sg::save_npy(Vector{1, 2}, "/dev/stdout");
    return std::fputs("after", stdout) >= 0 && std::fflush(stdout) == 0;
  }));
  CHECK(contents_of("log") == "before" + contents_of("x.npy") + "after");
}

TEST_CASE("a socket is written and read, even if it does not block") {
  int ends[2];
  REQUIRE(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
  const Vector large = Vector::arange(500'000);
  std::thread writer([&] {
    sg::save_npy(large, "/dev/fd/" + std::to_string(ends[1]));
    ::close(ends[1]);
  });
  const auto read = sg::load_npy<Vector>("/dev/fd/" + std::to_string(ends[0]));
  writer.join();
  ::close(ends[0]);
  CHECK((values_of(read) == values_of(large)));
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
