// The kernel that the benchmark edits while it runs.
static __global__ void mark(int* out) {
    if (out != nullptr) *out = 1;
}

extern const void* const mark_kernel = reinterpret_cast<const void*>(mark);
