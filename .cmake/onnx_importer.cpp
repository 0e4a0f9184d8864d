#include <statigrad/onnx/importer/command.hpp>

int main(int argc, char** argv) { return statigrad::detail::onnx::importer::run_command(argc, argv); }
