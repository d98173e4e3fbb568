/* cuload from C: loads a file, sets a constant by name and launches a kernel.
 *
 *     scale kernels/examples/scale.cu
 */
/* NOLINTBEGIN(readability-implicit-bool-conversion): in C a comparison is an int */
#include <cuload/cuload.h>
#include <stdio.h>

static bool scale_samples(const cuload_module* module, float values[4], cuload_error** error) {
    const float three = 3.0F;
    const size_t bytes = 4 * sizeof(float);
    cuload_global* factor = cuload_module_global(module, "factor", error);
    cuload_global* samples = factor ? cuload_module_global(module, "samples", error) : NULL;
    cuload_kernel* scale = samples ? cuload_module_kernel(module, "scale", error) : NULL;
    void* address = scale ? cuload_global_address(samples, error) : NULL;

    int count = 4;
    void* arguments[] = {(void*)&address, &count};
    const size_t sizes[] = {sizeof address, sizeof count};
    cuload_launch launch = CULOAD_LAUNCH_INIT;
    launch.block[0] = 32;
    const bool done = address && cuload_global_write(factor, &three, sizeof three, 0, NULL, error) &&
                      cuload_global_write(samples, values, bytes, 0, NULL, error) &&
                      cuload_kernel_launch(scale, &launch, arguments, sizes, 2, error) &&
                      cuload_global_read(samples, values, bytes, 0, NULL, error);

    cuload_kernel_free(scale);
    cuload_global_free(samples);
    cuload_global_free(factor);
    return done;
}

int main(int argc, char** argv) {
    if (argc != 2) {
        fprintf(stderr, "usage: scale FILE\n");
        return 2;
    }
    cuload_error* error = NULL;
    float values[4] = {1, 2, 3, 4};
    cuload_module* module = cuload_module_load(argv[1], NULL, &error);
    const bool done = module && scale_samples(module, values, &error);
    if (done) {
        printf("%g %g %g %g\n", values[0], values[1], values[2], values[3]);
    } else {
        fprintf(stderr, "%s: %s\n", cuload_error_cause(error), cuload_error_what(error));
    }
    cuload_module_free(module);
    cuload_error_free(error);
    return done ? 0 : 1;
}
/* NOLINTEND(readability-implicit-bool-conversion) */
