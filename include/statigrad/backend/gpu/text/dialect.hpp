#pragma once

#include <bit>
#include <cstdint>
#include <string>

#include <statigrad/tensor/dtype.hpp>

// Kernels are written once, in the C that CUDA and OpenCL share. These few macros and types hide the rest.
namespace statigrad::detail::gpu {

inline constexpr const char* cuda_dialect = R"(
#define KERNEL extern "C" __global__ __launch_bounds__(256, 2)
#define FUNCTION inline __device__
#define GLOBAL
#define SHARED __shared__
#define BARRIER __syncthreads()
#define UNROLL _Pragma("unroll")
#define THREAD ((int)threadIdx.x)
#define GROUP ((i64)blockIdx.x)
#define BUFFER(name) char* name##_bytes
#define OPEN(type, name) ((type*)name##_bytes)
#define FLOAT_OF(bits) __int_as_float((int)(bits))
#define DOUBLE_OF(bits) __longlong_as_double(bits)
typedef long long i64;
typedef unsigned long long u64;
typedef double wide;
)";

inline constexpr const char* opencl_dialect = R"(
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL __kernel __attribute__((reqd_work_group_size(256, 1, 1)))
#define FUNCTION static inline
#define GLOBAL __global
#define SHARED __local
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define UNROLL
#define THREAD ((int)get_local_id(0))
#define GROUP ((i64)get_group_id(0))
#define BUFFER(name) __global char* name##_bytes, long name##_offset
#define OPEN(type, name) ((__global type*)(name##_bytes + name##_offset))
#define FLOAT_OF(bits) as_float((int)(bits))
#define DOUBLE_OF(bits) as_double((long)(bits))
typedef long i64;
typedef unsigned long u64;
#ifdef HAS_DOUBLE
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
typedef double wide;
#else
typedef float wide;
#endif
)";

/// Bools are bytes that hold 0 or 1, and 16-bit floats are their bits.
inline const char* type_text(DType dtype) {
  switch (dtype) {
    case DType::boolean:
    case DType::uint8: return "unsigned char";
    case DType::int8: return "signed char";
    case DType::int16: return "short";
    case DType::int32: return "int";
    case DType::int64: return "i64";
    case DType::float32: return "float";
    case DType::float64: return "double";
    case DType::bfloat16:
    case DType::float16: return "unsigned short";
  }
  __builtin_unreachable();
}

/// A number as a kernel's argument.
inline Index bits_of(DType dtype, double number) {
  return dtype == DType::float32 ? std::bit_cast<std::int32_t>(static_cast<float>(number))
                                 : std::bit_cast<Index>(number);
}

/// The expression that reads such an argument.
inline std::string number_of(DType dtype, const std::string& bits) {
  return joined(dtype == DType::float32 ? "FLOAT_OF(" : "DOUBLE_OF(", bits, ")");
}

}  // namespace statigrad::detail::gpu
