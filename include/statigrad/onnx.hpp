#pragma once

// Writing ONNX, and what imported layers need. The CMake target is statigrad::onnx.
#include <statigrad/onnx/imported.hpp>
#include <statigrad/onnx/save.hpp>
