#include <algorithm>
#include <cstring>

#include "handles.hpp"

using namespace cuload;
using namespace cuload::c;

namespace {

template <class Input>
cuload_module* load(const Input& input, const cuload_options* options) {
    return new cuload_module{std::make_shared<const Module>(Module::load(input, or_defaults(options).plugin.load))};
}

Global<std::byte[]> part_of(const cuload_global* global, std::size_t size, std::size_t offset) {
    return given(global, "global")->bytes.slice(offset, size);
}

std::span<const std::byte> source_of(const void* source, std::size_t size) {
    return given(static_cast<const std::byte*>(source), size, "source");
}

Launch launch_of(const cuload_launch* theirs) {
    const std::size_t size = given(theirs, "launch")->struct_size;
    if (size < offsetof(cuload_launch, cluster))
        refuse("the launch's struct_size is not set", "start from CULOAD_LAUNCH_INIT");
    cuload_launch ours = CULOAD_LAUNCH_INIT;
    constexpr std::size_t largest = 1024;
    // A later release's members can be left out only if they are not set.
    const auto is_set = [](std::byte each) { return each != std::byte{0}; };
    if (size > largest || std::ranges::any_of(source_of(theirs, size).subspan(std::min(size, sizeof ours)), is_set))
        refuse("the launch has members that this release of cuload does not know",
               "start from CULOAD_LAUNCH_INIT, or upgrade cuload");
    std::memcpy(&ours, theirs, std::min(size, sizeof ours));
    const auto extent = [](std::span<const std::uint32_t, 3> sizes) { return Dim{sizes[0], sizes[1], sizes[2]}; };
    return {extent(ours.grid),
            extent(ours.block),
            extent(ours.cluster),
            ours.shared_bytes,
            static_cast<Stream>(ours.stream),
            ours.cooperative};
}

/// The kernel itself checks how many there are.
void check_arguments(const Described& kernel, std::span<void* const> arguments, std::span<const std::size_t> sizes) {
    const std::vector<std::size_t>& wanted = kernel.param_sizes();
    for (std::size_t i = 0; i < sizes.size() && sizes.size() == wanted.size(); ++i) {
        given(arguments[i], "an argument");
        if (sizes[i] == wanted[i]) continue;
        throw Error{Cause::type_mismatch,
                    "parameter " + std::to_string(i + 1) + " of " + kernel.name() + " is " + std::to_string(wanted[i]) +
                        " bytes, and its argument is " + std::to_string(sizes[i]),
                    {.hint = "cuload inspect lists the kernel's parameters"}};
    }
}

}  // namespace

cuload_module* cuload_module_load(const char* path, const cuload_options* options, cuload_error** error) {
    return guarded(error, [&] { return load(Path{given(path, "path")}, options); });
}

cuload_module* cuload_module_load_image(const cuload_image* image, const cuload_options* options,
                                        cuload_error** error) {
    return guarded(error, [&] { return load(given(image, "image")->image, options); });
}

cuload_image* cuload_module_image(const cuload_module* module, cuload_error** error) {
    return guarded(error, [&] { return new cuload_image{given(module, "module")->scope->image()}; });
}

cuload_global* cuload_module_global(const cuload_module* module, const char* name, cuload_error** error) {
    return guarded(error, [&] {
        return new cuload_global{given(module, "module")->scope->global<std::byte[]>(given(name, "name"))};
    });
}

cuload_kernel* cuload_module_kernel(const cuload_module* module, const char* name, cuload_error** error) {
    return guarded(error,
                   [&] { return new cuload_kernel{given(module, "module")->scope->any_kernel(given(name, "name"))}; });
}

bool cuload_module_prefetch(const cuload_module* module, const char* const* names, size_t count, cuload_error** error) {
    return guarded(error, [&] {
        const Scope& scope = *given(module, "module")->scope;
        std::vector<std::string> kernels;
        for (const char* const name : given(names, count, "names")) kernels.emplace_back(given(name, "a name"));
        if (count == 0) return scope.prefetch();
        scope.prefetch(kernels);
    });
}

void cuload_module_free(cuload_module* module) { delete module; }

bool cuload_global_write(const cuload_global* global, const void* source, size_t size, size_t offset, void* stream,
                         cuload_error** error) {
    return guarded(error,
                   [&] { part_of(global, size, offset).write(source_of(source, size), static_cast<Stream>(stream)); });
}

bool cuload_global_write_async(const cuload_global* global, const void* source, size_t size, size_t offset,
                               void* stream, cuload_error** error) {
    return guarded(error, [&] {
        part_of(global, size, offset).write_async(source_of(source, size), static_cast<Stream>(stream));
    });
}

bool cuload_global_read(const cuload_global* global, void* target, size_t size, size_t offset, void* stream,
                        cuload_error** error) {
    return guarded(error, [&] {
        part_of(global, size, offset)
            .read_into(given(static_cast<std::byte*>(target), size, "target"), static_cast<Stream>(stream));
    });
}

bool cuload_global_size(const cuload_global* global, size_t* size, cuload_error** error) {
    return guarded(error, [&] { *given(size, "size") = given(global, "global")->bytes.info().size; });
}

void* cuload_global_address(const cuload_global* global, cuload_error** error) {
    return guarded(error, [&]() -> void* { return given(global, "global")->bytes.address(); });
}

bool cuload_global_valid(const cuload_global* global) { return global != nullptr && global->bytes.valid(); }

void cuload_global_free(cuload_global* global) { delete global; }

bool cuload_kernel_launch(const cuload_kernel* kernel, const cuload_launch* launch, void* const* arguments,
                          const size_t* sizes, size_t count, cuload_error** error) {
    return guarded(error, [&] {
        check_arguments(given(kernel, "kernel")->described, given(arguments, count, "arguments"),
                        given(sizes, count, "sizes"));
        kernel->kernel.launch(launch_of(launch), {arguments, count});
    });
}

bool cuload_kernel_symbol(const cuload_kernel* kernel, cuload_symbol* symbol, cuload_error** error) {
    return guarded(error, [&] { given(kernel, "kernel")->described.copy_to(symbol); });
}

bool cuload_kernel_valid(const cuload_kernel* kernel) { return kernel != nullptr && kernel->kernel.valid(); }

void cuload_kernel_free(cuload_kernel* kernel) { delete kernel; }
