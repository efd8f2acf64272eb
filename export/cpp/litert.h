// The part of LiteRT's C interface that network.cc calls, as of release 2.4. Its wheel has the library but no headers.
// With LiteRT's sources at hand, the headers in litert/c/ declare the same functions.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" {

using LiteRtStatus = int;  // 0 is success
using LiteRtEnvironment = struct LiteRtEnvironmentT*;
using LiteRtModel = struct LiteRtModelT*;
using LiteRtOptions = struct LiteRtOptionsT*;
using LiteRtCompiledModel = struct LiteRtCompiledModelT*;
using LiteRtTensorBuffer = struct LiteRtTensorBufferT*;

constexpr int kLiteRtStatusErrorInvalidFlatbuffer = 501;
constexpr int kLiteRtEnvOptionTagAutoRegisterAccelerators = 24, kLiteRtEnvOptionTagMinLoggerSeverity = 25;
constexpr int kLiteRtAnyTypeInt = 2, kLiteRtLogSeverityError = 3;
constexpr int kLiteRtHwAcceleratorCpu = 1;
constexpr int kLiteRtTensorBufferTypeHostMemory = 1;
constexpr int kLiteRtElementTypeFloat32 = 1, kLiteRtElementTypeUInt8 = 3;
constexpr int kLiteRtTensorBufferLockModeRead = 0, kLiteRtTensorBufferLockModeWrite = 1;

struct LiteRtEnvOption {
  int tag;
  struct {
    int type;
    int64_t int_value;
  } value;
};

struct LiteRtLayout {
  unsigned rank : 7, has_strides : 1;
  int32_t dimensions[8];
  uint32_t strides[8];
};

struct LiteRtRankedTensorType {
  int element_type;
  LiteRtLayout layout;
};

LiteRtStatus LiteRtCreateEnvironment(int option_count, const LiteRtEnvOption*, LiteRtEnvironment*);
LiteRtStatus LiteRtCreateModelFromBuffer(LiteRtEnvironment, const void* bytes, size_t size, LiteRtModel*);
LiteRtStatus LiteRtGetModelMetadata(LiteRtModel, const char* name, const void** bytes, size_t* size);
LiteRtStatus LiteRtCreateOptions(LiteRtOptions*);
LiteRtStatus LiteRtSetOptionsHardwareAccelerators(LiteRtOptions, int accelerators);
LiteRtStatus LiteRtCreateCompiledModel(LiteRtEnvironment, LiteRtModel, LiteRtOptions, LiteRtCompiledModel*);
LiteRtStatus LiteRtCompiledModelResizeInputTensor(LiteRtCompiledModel, size_t signature, size_t input,
                                                  const int* dimensions, size_t rank);
LiteRtStatus LiteRtGetCompiledModelOutputTensorLayouts(LiteRtCompiledModel, size_t signature, size_t count,
                                                       LiteRtLayout*, bool update_allocation);
LiteRtStatus LiteRtRunCompiledModel(LiteRtCompiledModel, size_t signature, size_t input_count, LiteRtTensorBuffer*,
                                    size_t output_count, LiteRtTensorBuffer*);
LiteRtStatus LiteRtCreateManagedTensorBuffer(LiteRtEnvironment, int buffer_type, const LiteRtRankedTensorType*,
                                             size_t size, LiteRtTensorBuffer*);
LiteRtStatus LiteRtLockTensorBuffer(LiteRtTensorBuffer, void** memory, int mode);
LiteRtStatus LiteRtUnlockTensorBuffer(LiteRtTensorBuffer);
void LiteRtDestroyEnvironment(LiteRtEnvironment);
void LiteRtDestroyModel(LiteRtModel);
void LiteRtDestroyOptions(LiteRtOptions);
void LiteRtDestroyCompiledModel(LiteRtCompiledModel);
void LiteRtDestroyTensorBuffer(LiteRtTensorBuffer);
}
