// Two chemicals that react and diffuse (the Gray-Scott model). Run the `coral` example, then edit this file and
// save it: the pattern grows on from where it was. Try the rates below, the colours, or a typo.

constexpr float feed = 0.0545f;  // with kill 0.062: coral; 0.039 and 0.058: a sponge
constexpr float kill = 0.062f;
constexpr float3 ink = {1.0f, 0.45f, 0.3f};

constexpr int width = 256;
constexpr int height = 160;

// These outlive every edit that keeps their size.
__device__ float2 chemicals[2][height][width];
__device__ int steps;

__device__ float2 cell(int side, int x, int y) { return chemicals[side][(y + height) % height][(x + width) % width]; }

extern "C" __global__ void seed() {
    const int x = threadIdx.x;
    const int y = blockIdx.x;
    const bool drop = ((x / 6) * 73856093U ^ (y / 6) * 19349663U) % 53 == 0;
    chemicals[0][y][x] = {1.0f, drop ? 1.0f : 0.0f};
}

extern "C" __global__ void react(int side) {
    const int x = threadIdx.x;
    const int y = blockIdx.x;
    const float2 here = cell(side, x, y);
    float2 spread = {-here.x, -here.y};
    for (int dy = -1; dy <= 1; ++dy) {
        for (int dx = -1; dx <= 1; ++dx) {
            const float weight = dx == 0 && dy == 0 ? 0.0f : (dx == 0 || dy == 0 ? 0.2f : 0.05f);
            spread.x += weight * cell(side, x + dx, y + dy).x;
            spread.y += weight * cell(side, x + dx, y + dy).y;
        }
    }
    const float reaction = here.x * here.y * here.y;
    chemicals[1 - side][y][x] = {here.x + spread.x - reaction + feed * (1 - here.x),
                                 here.y + 0.5f * spread.y + reaction - (feed + kill) * here.y};
    if (x == 0 && y == 0) ++steps;
}

extern "C" __global__ void paint(unsigned char* rgb) {
    const int x = threadIdx.x;
    const int y = blockIdx.x;
    const float amount = __saturatef(3.0f * cell(0, x, y).y);
    const float light = 1.0f + 4.0f * (cell(0, x + 1, y + 1).y - cell(0, x - 1, y - 1).y);
    unsigned char* const pixel = rgb + 3 * (y * width + x);
    pixel[0] = 255 * __saturatef(0.04f + amount * light * ink.x);
    pixel[1] = 255 * __saturatef(0.06f + amount * light * ink.y);
    pixel[2] = 255 * __saturatef(0.13f + amount * light * ink.z);
}
