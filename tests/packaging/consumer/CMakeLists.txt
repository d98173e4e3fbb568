cmake_minimum_required(VERSION 3.20)
project(app CXX)

find_package(cuload 0.4 REQUIRED)
add_executable(app main.cpp)
target_link_libraries(app PRIVATE cuload::cuload)
cuload_embed(app scale.cu)
