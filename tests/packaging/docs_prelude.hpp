// What the fragments in the manual take for granted.
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <cuload/by_name.h>

#include <cstdio>
#include <cstring>
#include <cuload/program.hpp>

#include "scale.cuload.hpp"
#include "settings.h"

struct Params {
    float gain;
    int mode;
};

extern cuload::Module module;
extern cudaStream_t stream;
extern cudaGraph_t graph;
extern cudaGraphExec_t executable;
extern Params next;
extern std::vector<float> values;
extern float* pixels;
extern int n;
extern bool running;
