// Reads binary PPM frames from stdin, and prints a CSV row for each face.

#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <limits>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "estimator.h"

namespace {

constexpr char kUsage[] = "usage: hpe_pose MODEL.tflite [--detector DETECTOR.tflite] [--min-face PIXELS] < FRAMES.ppm";
constexpr double kMaxPixels = 256e6;

std::string ReadFile(const std::string& path) {
  std::ostringstream content;
  if (!(content << std::ifstream(path, std::ios::binary).rdbuf())) throw std::runtime_error(path + ": cannot be read");
  return content.str();
}

int HeaderNumber(std::istream& in) {
  while ((in >> std::ws).peek() == '#') in.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  int number = 0;
  in >> number;
  return number;
}

std::optional<Image> ReadFrame(std::istream& in) {
  if ((in >> std::ws).eof()) return {};
  if (in.get() != 'P' || in.get() != '6') throw std::runtime_error("the input must be binary PPM (P6)");
  const int width = HeaderNumber(in), height = HeaderNumber(in);
  if (HeaderNumber(in) != 255 || width < 1 || height < 1 || double(width) * height > kMaxPixels) {
    throw std::runtime_error("a frame must have 8 bits a colour and at most 256 megapixels");
  }
  Image image(width, height);
  if (!in.ignore().read((char*)image.rgb.data(), image.rgb.size())) throw std::runtime_error("a frame is cut short");
  return image;
}

void PrintPoses(Estimator& estimator, double min_face) {
  std::puts("frame,yaw,pitch,roll,score,x0,y0,x1,y1");
  std::chrono::duration<double, std::milli> spent{};
  int frame = 0;
  for (; const std::optional<Image> image = ReadFrame(std::cin); ++frame) {
    const auto start = std::chrono::steady_clock::now();
    const std::vector<Face> faces = estimator.Predict(*image, min_face);
    spent += std::chrono::steady_clock::now() - start;
    for (const auto& [box, score, rotation] : faces) {
      const auto [yaw, pitch, roll] = RotationToAngles(rotation);
      std::printf("%d,%.3f,%.3f,%.3f,%.4f,%.2f,%.2f,%.2f,%.2f\n", frame, yaw, pitch, roll, score, box[0], box[1],
                  box[2], box[3]);
    }
    std::fflush(stdout);
  }
  if (!frame) throw std::runtime_error("there is no frame on stdin");
  std::fprintf(stderr, "frames: %d, at %.2f ms each\n", frame, spent.count() / frame);
}

}  // namespace

int main(int count, char** arguments) try {
  if (count % 2 || arguments[1][0] == '-') throw std::runtime_error(kUsage);
  std::string detector;
  double min_face = 0;
  for (int i = 2; i < count; i += 2) {
    const std::string option = arguments[i];
    if (option == "--detector") {
      detector = ReadFile(arguments[i + 1]);
    } else if (option != "--min-face" || !((min_face = std::atof(arguments[i + 1])) > 0)) {
      throw std::runtime_error(kUsage);
    }
  }
  Estimator estimator(ReadFile(arguments[1]), std::move(detector));
  PrintPoses(estimator, min_face);
} catch (const std::exception& error) {
  std::fprintf(stderr, "hpe_pose: %s\n", error.what());
  return 1;
}
