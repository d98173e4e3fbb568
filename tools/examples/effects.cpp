// A folder of effects that share the host's frame counter and one another's state. A script adds, edits, breaks and
// deletes them, while a graph replays them all and three threads launch them too. No count may be lost.
#include <atomic>

#include "effects_host.hpp"

namespace {

using Count = unsigned long long;

constexpr std::string_view glow = R"(struct Look { float strength; float3 tint; };
__constant__ Look look = {1, {1, 1, 1}};
__device__ float history[8];
__device__ unsigned long long shared_hits;
extern __device__ unsigned long long frame, runs;
__global__ void glow() {
    history[frame % 8] = look.strength;
    atomicAdd(&shared_hits, 1);
    atomicAdd(&runs, 1);
})";

constexpr std::string_view blur = R"(struct Taps { int radius; float weights[3]; };
__device__ Taps taps;
extern __device__ unsigned long long frame, runs, shared_hits;
__global__ void blur() {
    taps.radius = frame % 3;
    atomicAdd(&shared_hits, 1);
    atomicAdd(&runs, 1);
})";

std::string edited(std::string_view source, std::string_view from, std::string_view to) {
    return std::string{source}.replace(source.find(from), from.size(), to);
}

void run(const std::vector<std::string>& /*arguments*/) {
    const auto state = cuload::Module::load(cuload::compile("__device__ unsigned long long frame, runs;", "host.cu"));
    const auto frame = state.global<Count>("frame");
    const auto runs = state.global<Count>("runs");
    const ScratchFolder folder;
    EffectsHost host{folder.path(), {{"frame", frame}, {"runs", runs}}};

    std::atomic<Count> launched = 0;
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
        thread = std::jthread{[&](const std::stop_token& stop) {
            cudaSetDevice(0);
            for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds{200}))
                launched += host.launch_each();
        }};
    }

    Count frames = 0;
    const auto settle = [&] {
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes{1};
        for (int quiet = -1; quiet < 100; frame.write(++frames)) {
            quiet = host.frame() ? 0 : quiet + (quiet >= 0 ? 1 : 0);
            if (std::chrono::steady_clock::now() > deadline) throw std::runtime_error{"the host noticed no change"};
        }
    };
    const std::pair<std::string, std::string> script[] = {
        {"glow.cu", std::string{glow}},
        {"blur.cu", std::string{blur}},
        {"glow.cu", edited(glow, "history[8]", "history[16]")},
        {"blur.cu", edited(blur, "void blur()", "void soften()")},
        {"glow.cu", edited(glow, "look.strength;", "look.strenght;")},
        {"grain.cu", edited(blur, "% 3;", "% 3")},
        {"glow.cu", edited(glow, "float3 tint", "int3 tint")},
        {"grain.cu", edited(blur, "weights[3]", "weights[5]")},
    };
    for (const auto& [name, source] : script) {
        folder.write(name, source);
        settle();
        if (source == glow) host.plugin(name).global<float>("look.strength").write(0.25F);  // as a slider would
    }
    std::filesystem::remove(folder.path() / "blur.cu");
    settle();
    threads.clear();

    const Count expected = launched + host.replayed();
    const Count hits = host.plugin("glow.cu").global<Count>("shared_hits").read();
    std::printf("%llu kernels ran in %llu frames; the host counted %llu, and glow.cu %llu\n", expected, frames,
                runs.read(), hits);
    // The kernel copies the slider's value, which has come through a change of its struct.
    const float seen = host.plugin("glow.cu").global<float>("history[0]").read();
    std::printf("glow.cu runs with look.strength = %g\n", seen);
    if (runs.read() != expected || hits != expected) throw std::runtime_error{"a count was lost"};
    std::printf("no count was lost\n");
}

}  // namespace

int main(int argc, char** argv) { return run_example(argc, argv, run); }
