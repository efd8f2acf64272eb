cmake_minimum_required(VERSION 3.18)
project(hpe_pose CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# The ai-edge-litert wheel, which hpe_tf depends on, holds LiteRT's C library. The program itself needs no Python.
if(NOT LITERT_LIBRARY)
  find_package(Python3 REQUIRED)
  find_library(LITERT_LIBRARY LiteRt HINTS "${Python3_SITEARCH}/ai_edge_litert" REQUIRED)
endif()

add_executable(hpe_pose detector.cc estimator.cc geometry.cc main.cc network.cc pixels.cc)
target_compile_features(hpe_pose PRIVATE cxx_std_17)
target_link_libraries(hpe_pose PRIVATE "${LITERT_LIBRARY}")
# A fused multiply-add rounds differently, and would move a few samples off the contract's.
target_compile_options(hpe_pose PRIVATE -Wall -Wextra -ffp-contract=off)
set_target_properties(hpe_pose PROPERTIES BUILD_RPATH "$ORIGIN")
