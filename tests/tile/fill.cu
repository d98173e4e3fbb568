// The files beside this one come from CUDA 13.5:
// nvcc -std=c++20 -enable-tile -arch=sm_100, with -tilebc and -tilefatbin.
#include <cuda_tile.h>

extern "C" __tile_global__ void fill(int* out) { out[cuda::tiles::bid().x] = 7; }
