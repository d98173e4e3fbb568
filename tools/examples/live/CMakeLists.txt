cmake_minimum_required(VERSION 3.20)
project(counters CUDA CXX)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(cuload REQUIRED)
add_executable(counters counters.cu)
target_link_libraries(counters PRIVATE cuload::live)
