# A stand-in for libcuda.so.1. A program that links it has it loaded already when cuload asks for that name.
# It has a folder to itself, so that no other program's search path leads to it.
fake_libcuda = shared_library('cuda', 'libcuda.cpp', soversion: '1', dependencies: cuda_headers)
