// A program outside the tree. It runs its embedded kernel where there is a GPU, and reads it where there is none.
#include <cstdio>
#include <cuload/cuload.hpp>

#include "scale.cuload.hpp"
#include "settings.h"

int main() try {
    const cuload::Image image = scale::image;
    std::printf("settings: %zu bytes\n", image.variable("settings").size);
    const cuload::SystemInfo system = cuload::system_info();
    if (system.devices.empty()) return 0;

    const auto code = cuload::Module::load(image);
    code.global<Settings>(scale::settings).write({.factor = 2.0F, .offset = 1});
    const cuload::Buffer<float> values{3};
    values.write({1.0F, 2.0F, 3.0F});
    code.kernel<void(float*, int)>(scale::apply)({.block = 32}, values, 3);
    for (const float value : values.read()) std::printf("%g ", value);
    std::printf("%s a toolkit\n", system.toolkit ? "with" : "without");
} catch (const cuload::Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
