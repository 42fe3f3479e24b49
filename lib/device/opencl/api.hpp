// The functions of OpenCL 1.2 that nxa calls. Only Khronos's headers are needed to build it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include "base/shared_library.hpp"

namespace nxa::device::opencl {

struct Api {
  SharedLibrary library;

#define NXA_OPENCL_FUNCTION(name) NXA_LOADED_FUNCTION(name, decltype(::name))
  NXA_OPENCL_FUNCTION(clGetPlatformIDs)
  NXA_OPENCL_FUNCTION(clGetDeviceIDs)
  NXA_OPENCL_FUNCTION(clGetDeviceInfo)
  NXA_OPENCL_FUNCTION(clCreateContext)
  NXA_OPENCL_FUNCTION(clCreateCommandQueue)
  NXA_OPENCL_FUNCTION(clReleaseCommandQueue)
  NXA_OPENCL_FUNCTION(clCreateBuffer)
  NXA_OPENCL_FUNCTION(clReleaseMemObject)
  NXA_OPENCL_FUNCTION(clCreateProgramWithSource)
  NXA_OPENCL_FUNCTION(clBuildProgram)
  NXA_OPENCL_FUNCTION(clGetProgramBuildInfo)
  NXA_OPENCL_FUNCTION(clReleaseProgram)
  NXA_OPENCL_FUNCTION(clCreateKernel)
  NXA_OPENCL_FUNCTION(clGetKernelWorkGroupInfo)
  NXA_OPENCL_FUNCTION(clSetKernelArg)
  NXA_OPENCL_FUNCTION(clReleaseKernel)
  NXA_OPENCL_FUNCTION(clEnqueueWriteBuffer)
  NXA_OPENCL_FUNCTION(clEnqueueReadBuffer)
  NXA_OPENCL_FUNCTION(clEnqueueCopyBuffer)
  NXA_OPENCL_FUNCTION(clEnqueueFillBuffer)
  NXA_OPENCL_FUNCTION(clEnqueueMapBuffer)
  NXA_OPENCL_FUNCTION(clEnqueueUnmapMemObject)
  NXA_OPENCL_FUNCTION(clEnqueueNDRangeKernel)
  NXA_OPENCL_FUNCTION(clEnqueueMarkerWithWaitList)
  NXA_OPENCL_FUNCTION(clWaitForEvents)
  NXA_OPENCL_FUNCTION(clReleaseEvent)
  NXA_OPENCL_FUNCTION(clFlush)
#undef NXA_OPENCL_FUNCTION
};

}  // namespace nxa::device::opencl
