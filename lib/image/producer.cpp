#include "image/producer.hpp"

#include <fmt/core.h>

namespace cuload::detail {

std::string hint_to_target(Producer producer, Arch arch) {
    const std::string number = arch.str().substr(3);
    switch (producer) {
        case Producer::nvrtc:
            return fmt::format("compile it for sm_{}: set CompileOptions::arch, or pass --arch", number);
        case Producer::clang:
            return fmt::format("rebuild with clang --cuda-gpu-arch=sm_{0} (llc -mcpu=sm_{0})", number);
        case Producer::openmp: return fmt::format("rebuild with clang -fopenmp --offload-arch=sm_{}", number);
        case Producer::triton:
            return fmt::format("compile the Triton kernel on that GPU, or for GPUTarget(\"cuda\", {}, 32)", arch.sm());
        case Producer::person:
            return fmt::format("write .target sm_{0} in the PTX, or rebuild with -gencode arch=compute_{0},code=sm_{0}",
                               number);
        case Producer::nvcc: break;
    }
    return fmt::format("rebuild with -gencode arch=compute_{0},code=sm_{0}", number);
}

std::string hint_to_relocate(Producer producer) {
    if (producer == Producer::clang) return "build it with -fgpu-rdc (nvcc: -rdc=true)";
    if (producer == Producer::nvrtc) return "compile it with CompileOptions::relocatable (-rdc=true)";
    return producer == Producer::person ? "mark its definitions .visible, as nvcc -rdc=true does"
                                        : "build it with -rdc=true";
}

std::string hint_for_64_bits(Producer producer) {
    if (producer == Producer::clang)
        return "rebuild for the target nvptx64-nvidia-cuda (llc -march=nvptx64), not nvptx";
    return producer == Producer::person ? "write .address_size 64, and keep addresses in 64-bit registers"
                                        : "rebuild with -m64";
}

}  // namespace cuload::detail
