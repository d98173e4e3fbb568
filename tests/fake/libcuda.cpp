// The three exports through which cuload opens a driver. The test program supplies the rest.

#include <cuda.h>

extern "C" {

void* (*fake_entry_point)(const char* name) = nullptr;

CUresult cuInit(unsigned /*flags*/) { return CUDA_SUCCESS; }

CUresult cuDriverGetVersion(int* version) {
    *version = CUDA_VERSION;
    return CUDA_SUCCESS;
}

CUresult cuGetProcAddress(const char* name, void** function, int /*version*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* /*status*/) {
    *function = fake_entry_point(name);
    return CUDA_SUCCESS;
}
}
