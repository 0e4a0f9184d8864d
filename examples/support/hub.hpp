#pragma once

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <stdexcept>
#include <string>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace support {

/// The path of a model's file from the Hugging Face hub. The first time, curl downloads it into ~/.cache/statigrad.
inline std::filesystem::path from_hub(const std::string& model, const std::string& file) {
  const char* home = std::getenv("HOME");
  const auto path = std::filesystem::path(home != nullptr ? home : ".") / ".cache/statigrad" / model / file;
  if (std::filesystem::exists(path)) return path;

  const std::string url = "https://huggingface.co/" + model + "/resolve/main/" + file;
  const std::string partial = path.string() + ".partial";
  std::fprintf(stderr, "Downloading %s\n", url.c_str());
  const char* words[] = {"curl", "-fL#", "--create-dirs", "-o", partial.c_str(), url.c_str(), nullptr};
  pid_t curl = 0;
  int status = 0;
  if (posix_spawnp(&curl, words[0], nullptr, nullptr, const_cast<char* const*>(words), environ) != 0 ||
      waitpid(curl, &status, 0) != curl || status != 0) {
    throw std::runtime_error("curl could not download " + url + "; fetch it yourself, and give its path");
  }
  std::filesystem::rename(partial, path);
  return path;
}

}  // namespace support
