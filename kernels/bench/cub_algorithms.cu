// Real library kernels (CUB sorts, scans, reductions) in one module, as an application would ship them.
#include <cub/cub.cuh>

template <class T>
void instantiate(void* tmp, size_t& bytes, const T* in, T* out, int* count, int n) {
    cub::DeviceRadixSort::SortKeys(tmp, bytes, in, out, n);
    cub::DeviceScan::InclusiveSum(tmp, bytes, in, out, n);
    cub::DeviceReduce::Sum(tmp, bytes, in, out, n);
    cub::DeviceReduce::Max(tmp, bytes, in, out, n);
    cub::DeviceSelect::Unique(tmp, bytes, in, out, count, n);
}

#define INSTANTIATE(T) template void instantiate<T>(void*, size_t&, const T*, T*, int*, int);
INSTANTIATE(short)
INSTANTIATE(int)
INSTANTIATE(unsigned)
INSTANTIATE(long long)
INSTANTIATE(float)
INSTANTIATE(double)
