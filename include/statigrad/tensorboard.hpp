#pragma once

// Logs that TensorBoard reads. It needs protozero, which the CMake target statigrad::onnx brings.
#include <statigrad/tensorboard/summary_writer.hpp>
