#pragma once

#include <cstddef>
#include <cstdint>

#include <statigrad/backend/gpu/shared_library.hpp>

namespace statigrad::detail::gpu {

/// The part of OpenCL 1.2 that the driver calls, so that users need no headers. A test compares it with Khronos's.
struct OpenClApi {
  using Object = void*;
  using Size = std::size_t;
  using Bits = std::uint64_t;

  static constexpr int device_not_found = -1, allocation_failure = -4, out_of_resources = -5, out_of_host_memory = -6,
                       invalid_buffer_size = -61, platform_not_found = -1001;
  static constexpr Bits type_gpu = 1U << 2U, type_all = 0xffffffff, read_write = 1, rounds_quotients = 1U << 7U;
  static constexpr unsigned device_type = 0x1000, max_group_size = 0x1004, single_config = 0x101b, device_name = 0x102b,
                            driver_version = 0x102d, device_version = 0x102f, double_config = 0x1032,
                            binary_sizes = 0x1165, binaries = 0x1166, build_log = 0x1183;

  SharedLibrary library{"libOpenCL.so.1"};
  Function<int(unsigned, Object*, unsigned*)> get_platforms{library, "clGetPlatformIDs"};
  Function<int(Object, Bits, unsigned, Object*, unsigned*)> get_devices{library, "clGetDeviceIDs"};
  Function<int(Object, unsigned, Size, void*, Size*)> get_device_info{library, "clGetDeviceInfo"};
  Function<Object(const void*, unsigned, const Object*, void*, void*, int*)> create_context{library, "clCreateContext"};
  Function<Object(Object, Object, Bits, int*)> create_queue{library, "clCreateCommandQueue"};
  Function<Object(Object, Bits, Size, void*, int*)> create_buffer{library, "clCreateBuffer"};
  Function<int(Object)> release_buffer{library, "clReleaseMemObject"};
  Function<int(Object, Object, unsigned, Size, Size, const void*, unsigned, const Object*, Object*)> write_buffer{
      library, "clEnqueueWriteBuffer"};
  Function<int(Object, Object, unsigned, Size, Size, void*, unsigned, const Object*, Object*)> read_buffer{
      library, "clEnqueueReadBuffer"};
  Function<int(unsigned, const Object*)> wait_for_events{library, "clWaitForEvents"};
  Function<int(Object)> release_event{library, "clReleaseEvent"};
  Function<Object(Object, unsigned, const char**, const Size*, int*)> program_of_source{library,
                                                                                        "clCreateProgramWithSource"};
  Function<Object(Object, unsigned, const Object*, const Size*, const void*, int*, int*)> program_of_binary{
      library, "clCreateProgramWithBinary"};
  Function<int(Object, unsigned, const Object*, const char*, void*, void*)> build_program{library, "clBuildProgram"};
  Function<int(Object, Object, unsigned, Size, void*, Size*)> get_build_info{library, "clGetProgramBuildInfo"};
  Function<int(Object, unsigned, Size, void*, Size*)> get_program_info{library, "clGetProgramInfo"};
  Function<int(Object)> release_program{library, "clReleaseProgram"};
  Function<Object(Object, const char*, int*)> create_kernel{library, "clCreateKernel"};
  Function<int(Object, unsigned, Size, const void*)> set_argument{library, "clSetKernelArg"};
  Function<int(Object, Object, unsigned, const Size*, const Size*, const Size*, unsigned, const Object*, Object*)>
      launch{library, "clEnqueueNDRangeKernel"};
  Function<int(Object)> flush{library, "clFlush"};
  Function<int(Object)> finish{library, "clFinish"};
};

}  // namespace statigrad::detail::gpu
