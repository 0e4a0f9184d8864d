#include "command.hpp"

#include <cstdio>
#include <exception>
#include <limits>

#include <CLI/CLI.hpp>

namespace support {

Command::Command(const std::string& description) : app_(std::make_unique<CLI::App>(description)) {
  app_->add_option("--seed", seed, "The seed of all random numbers")->capture_default_str();
}

Command::~Command() = default;

void Command::option(const std::string& name, int& value, const std::string& help, int least) {
  const auto range = CLI::Range(least, std::numeric_limits<int>::max()).description("");
  app_->add_option(name, value, help)->capture_default_str()->check(range);
}

void Command::option(const std::string& name, double& value, const std::string& help) {
  app_->add_option(name, value, help)->capture_default_str();
}

void Command::option(const std::string& name, std::string& value, const std::string& help, bool is_required) {
  app_->add_option(name, value, help)->capture_default_str()->required(is_required);
}

int Command::run(int argc, char** argv, const std::function<void()>& body) {
  try {
    app_->parse(argc, argv);
    body();
    return 0;
  } catch (const CLI::ParseError& error) {
    return app_->exit(error);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return 1;
  }
}

}  // namespace support
