#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace support {

/// A command line with --help and --seed. CLI11 parses it, in command.cpp, so that it is compiled once for all
/// examples.
class Command {
 public:
  std::uint64_t seed = 0;

  explicit Command(const std::string& description);
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  ~Command();

  /// The variable's present value is the default. A name without dashes is a positional argument.
  void option(const std::string& name, int& value, const std::string& help, int least = 0);
  void option(const std::string& name, double& value, const std::string& help);
  void option(const std::string& name, std::string& value, const std::string& help, bool is_required = false);

  /// Parses the arguments, calls `body`, and returns the exit status. An exception becomes one line on stderr.
  int run(int argc, char** argv, const std::function<void()>& body);

 private:
  std::unique_ptr<CLI::App> app_;
};

}  // namespace support
