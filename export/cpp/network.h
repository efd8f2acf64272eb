// A .tflite file on LiteRT's CPU backend.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "litert.h"
#include "pixels.h"

class Network {
 public:
  explicit Network(std::string file_content);

  // Return the flat float output. A detector takes images of any size.
  std::vector<float> Run(const Image& image);
  // Return a metadata entry, or "" if there is none.
  std::string Metadata(const char* name) const;
  // Return a number or a word from the model's description of itself, as text.
  std::string Info(const std::string& key) const;

 private:
  template <typename T>
  using Owned = std::shared_ptr<std::remove_pointer_t<T>>;

  void Allocate(int width, int height);

  const std::string content_;  // LiteRT reads it in place
  Owned<LiteRtEnvironment> environment_;
  Owned<LiteRtModel> model_;
  Owned<LiteRtCompiledModel> compiled_;
  Owned<LiteRtTensorBuffer> input_, output_;
  int width_ = 0, height_ = 0;
  size_t output_count_ = 0;
};
