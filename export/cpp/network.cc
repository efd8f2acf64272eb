#include "network.h"

#include <cstring>
#include <stdexcept>

namespace {

constexpr int kFormatVersion = 1;
constexpr size_t kOverread = 128;  // XNNPACK may read past the end of a tensor

void Check(LiteRtStatus status) {
  if (status == kLiteRtStatusErrorInvalidFlatbuffer) throw std::runtime_error("a model is damaged or incomplete");
  if (status) throw std::runtime_error("LiteRT failed with status " + std::to_string(status));
}

// Call a LiteRtCreate function, and own what it makes.
template <typename T, typename Function, typename... Arguments>
std::shared_ptr<T> Create(Function create, void (*destroy)(T*), Arguments... arguments) {
  T* made = nullptr;
  Check(create(arguments..., &made));
  return {made, destroy};
}

}  // namespace

Network::Network(std::string file_content) : content_(std::move(file_content)) {
  if (content_.size() < 8 || content_.compare(4, 4, "TFL3")) throw std::runtime_error("a model must be a .tflite file");
  const LiteRtEnvOption settings[] = {
      {kLiteRtEnvOptionTagAutoRegisterAccelerators, {kLiteRtAnyTypeInt, kLiteRtHwAcceleratorCpu}},
      {kLiteRtEnvOptionTagMinLoggerSeverity, {kLiteRtAnyTypeInt, kLiteRtLogSeverityError}}};
  environment_ = Create(LiteRtCreateEnvironment, LiteRtDestroyEnvironment, 2, settings);
  model_ =
      Create(LiteRtCreateModelFromBuffer, LiteRtDestroyModel, environment_.get(), content_.data(), content_.size());
  if (std::stoi(Info("format_version")) > kFormatVersion) throw std::runtime_error("the model needs a newer program");
  const auto options = Create(LiteRtCreateOptions, LiteRtDestroyOptions);
  Check(LiteRtSetOptionsHardwareAccelerators(options.get(), kLiteRtHwAcceleratorCpu));
  compiled_ =
      Create(LiteRtCreateCompiledModel, LiteRtDestroyCompiledModel, environment_.get(), model_.get(), options.get());
}

std::string Network::Metadata(const char* name) const {
  const void* bytes = nullptr;
  size_t size = 0;
  return LiteRtGetModelMetadata(model_.get(), name, &bytes, &size) ? "" : std::string((const char*)bytes, size);
}

std::string Network::Info(const std::string& key) const {
  const std::string json = Metadata("hpe_tf.json"), label = '"' + key + "\":";
  const size_t found = json.find(label);
  if (found == json.npos) throw std::runtime_error("the model does not describe itself; write it with hpe export");
  const size_t start = json.find_first_not_of(" \"", found + label.size());
  return json.substr(start, json.find_first_of("\",}", start) - start);
}

void Network::Allocate(int width, int height) {
  const LiteRtRankedTensorType input{kLiteRtElementTypeUInt8, {4, false, {1, height, width, 3}, {}}};
  LiteRtRankedTensorType output{kLiteRtElementTypeFloat32, {}};
  if (Info("output") == "detections") {
    Check(LiteRtCompiledModelResizeInputTensor(compiled_.get(), 0, 0, input.layout.dimensions, input.layout.rank));
  }
  Check(LiteRtGetCompiledModelOutputTensorLayouts(compiled_.get(), 0, 1, &output.layout, true));
  output_count_ = 1;
  for (unsigned axis = 0; axis < output.layout.rank; ++axis) output_count_ *= output.layout.dimensions[axis];
  const auto buffer = [&](const LiteRtRankedTensorType& type, size_t size) {
    return Create(LiteRtCreateManagedTensorBuffer, LiteRtDestroyTensorBuffer, environment_.get(),
                  kLiteRtTensorBufferTypeHostMemory, &type, size + kOverread);
  };
  input_ = buffer(input, size_t{3} * width * height);
  output_ = buffer(output, sizeof(float) * output_count_);
  width_ = width;
  height_ = height;
}

std::vector<float> Network::Run(const Image& image) {
  if (image.width != width_ || image.height != height_) Allocate(image.width, image.height);
  LiteRtTensorBuffer input = input_.get(), output = output_.get();
  void* memory = nullptr;
  Check(LiteRtLockTensorBuffer(input, &memory, kLiteRtTensorBufferLockModeWrite));
  std::memcpy(memory, image.rgb.data(), image.rgb.size());
  Check(LiteRtUnlockTensorBuffer(input));
  Check(LiteRtRunCompiledModel(compiled_.get(), 0, 1, &input, 1, &output));
  Check(LiteRtLockTensorBuffer(output, &memory, kLiteRtTensorBufferLockModeRead));
  std::vector<float> values((float*)memory, (float*)memory + output_count_);
  Check(LiteRtUnlockTensorBuffer(output));
  return values;
}
