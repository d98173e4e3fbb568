// A cuFFT store callback that scales each output, so that an inverse transform comes out normalised.
__device__ void store_scaled(void* output, unsigned long long index, float2 value, void* scale, void* /*shared*/) {
    const float factor = *static_cast<const float*>(scale);
    static_cast<float2*>(output)[index] = {value.x * factor, value.y * factor};
}
