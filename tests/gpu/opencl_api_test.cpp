#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_ext.h>

#include <statigrad/backend/gpu/opencl_api.hpp>

#include "gpu/api_shape.hpp"

TEST_CASE("our declarations of OpenCL are Khronos's", "[opencl]") {
  using Api = statigrad::detail::gpu::OpenClApi;
  const Api api;
  CHECK_DECLARATION(api.get_platforms, clGetPlatformIDs);
  CHECK_DECLARATION(api.get_devices, clGetDeviceIDs);
  CHECK_DECLARATION(api.get_device_info, clGetDeviceInfo);
  CHECK_DECLARATION(api.create_context, clCreateContext);
  CHECK_DECLARATION(api.create_queue, clCreateCommandQueue);
  CHECK_DECLARATION(api.create_buffer, clCreateBuffer);
  CHECK_DECLARATION(api.release_buffer, clReleaseMemObject);
  CHECK_DECLARATION(api.write_buffer, clEnqueueWriteBuffer);
  CHECK_DECLARATION(api.read_buffer, clEnqueueReadBuffer);
  CHECK_DECLARATION(api.wait_for_events, clWaitForEvents);
  CHECK_DECLARATION(api.release_event, clReleaseEvent);
  CHECK_DECLARATION(api.program_of_source, clCreateProgramWithSource);
  CHECK_DECLARATION(api.program_of_binary, clCreateProgramWithBinary);
  CHECK_DECLARATION(api.build_program, clBuildProgram);
  CHECK_DECLARATION(api.get_build_info, clGetProgramBuildInfo);
  CHECK_DECLARATION(api.get_program_info, clGetProgramInfo);
  CHECK_DECLARATION(api.release_program, clReleaseProgram);
  CHECK_DECLARATION(api.create_kernel, clCreateKernel);
  CHECK_DECLARATION(api.set_argument, clSetKernelArg);
  CHECK_DECLARATION(api.launch, clEnqueueNDRangeKernel);
  CHECK_DECLARATION(api.flush, clFlush);
  CHECK_DECLARATION(api.finish, clFinish);

  const auto equal = [](auto ours, auto theirs) { CHECK(static_cast<long>(ours) == static_cast<long>(theirs)); };
  equal(Api::device_not_found, CL_DEVICE_NOT_FOUND);
  equal(Api::allocation_failure, CL_MEM_OBJECT_ALLOCATION_FAILURE);
  equal(Api::out_of_resources, CL_OUT_OF_RESOURCES);
  equal(Api::out_of_host_memory, CL_OUT_OF_HOST_MEMORY);
  equal(Api::invalid_buffer_size, CL_INVALID_BUFFER_SIZE);
  equal(Api::platform_not_found, CL_PLATFORM_NOT_FOUND_KHR);
  equal(Api::type_gpu, CL_DEVICE_TYPE_GPU);
  equal(Api::type_all, CL_DEVICE_TYPE_ALL);
  equal(Api::read_write, CL_MEM_READ_WRITE);
  equal(Api::rounds_quotients, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
  equal(Api::device_type, CL_DEVICE_TYPE);
  equal(Api::max_group_size, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  equal(Api::single_config, CL_DEVICE_SINGLE_FP_CONFIG);
  equal(Api::device_name, CL_DEVICE_NAME);
  equal(Api::driver_version, CL_DRIVER_VERSION);
  equal(Api::device_version, CL_DEVICE_VERSION);
  equal(Api::double_config, CL_DEVICE_DOUBLE_FP_CONFIG);
  equal(Api::binary_sizes, CL_PROGRAM_BINARY_SIZES);
  equal(Api::binaries, CL_PROGRAM_BINARIES);
  equal(Api::build_log, CL_PROGRAM_BUILD_LOG);
}
