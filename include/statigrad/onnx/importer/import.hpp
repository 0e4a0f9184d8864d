#pragma once

#include <map>
#include <string>
#include <string_view>

#include <statigrad/onnx/importer/header.hpp>
#include <statigrad/onnx/importer/translation.hpp>

namespace statigrad::detail::onnx::importer {

/// The header that defines the layer `name` for a model. The `files` find its external data.
inline std::string header_for(std::string_view bytes, const std::string& name, io::InputFiles& files) {
  const bool is_word = std::ranges::all_of(name, [](char letter) { return is_alphanumeric(letter) || letter == '_'; });
  if (name.empty() || !is_word || is_digit(name[0]) || is_reserved(name))
    fail(io::excerpt(name), " cannot name a struct");
  const Survey survey(bytes);
  const Model model(bytes);
  // statigrad never matches two names, so axes that must be equal get one, and the translation starts again.
  for (std::map<std::string, std::string> equal_axes;;) {
    Translation translation(model, survey, files, equal_axes);
    if (!translation.refusals.empty()) {
      std::string message = "it cannot be imported:";
      for (const std::string& refusal : translation.refusals) message += "\n  " + refusal;
      throw Error(message);
    }
    if (translation.program.equal_axes.empty()) return HeaderWriter(translation.program, name).header(survey);
    equal_axes.merge(translation.program.equal_axes);
  }
}

}  // namespace statigrad::detail::onnx::importer
