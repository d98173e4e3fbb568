// One of each thing that debug information can describe.
enum class Mode : char { off, on };
struct Base {
    float2 at[2][3];
};
struct Thing : Base {
    Mode mode;
    unsigned low : 3, high : 9;
    union {
        const int* many;
        void (*call)();
    };
};
__device__ Thing thing;
__global__ void take(Thing, bool) {}
