#include "runtime/modules/constructors.hpp"

#include <map>

#include "image/symbols/symbols.hpp"
#include "runtime/resource.hpp"
#include "support/text.hpp"

// PTX has no sections, so LLVM gives each constructor a variable that holds its address, and whose name ends in its
// priority. Its kernel calls those that the loader has listed between two pointers.

namespace cuload::detail {
namespace {

bool has_constructors(const Image& code) {
    return code.format() == Format::ptx ? code.data().outline().by_name.contains(constructors_kernel)
                                        : code.data().has_constructors;
}

}  // namespace

void run_constructors(Instance& instance) {
    const Image& code = instance.image();
    if (!has_constructors(code)) return;
    const auto address_of = [&](std::string_view name) { return instance.storage_of(code.variable(name)).address; };
    std::multimap<unsigned, CUdeviceptr> by_priority;
    for (const Variable& each : code.variables()) {
        if (!each.symbol.starts_with("__init_array_object_")) continue;
        const std::string_view priority = std::string_view{each.symbol}.substr(each.symbol.rfind('_') + 1);
        by_priority.emplace(whole_number<unsigned>(priority).value_or(UINT16_MAX), address_of(each.symbol));
    }
    if (by_priority.empty()) return;
    const CUdeviceptr start = address_of("__init_array_start");
    const CUdeviceptr end = address_of("__init_array_end");
    CUfunction kernel = instance.function_of(code.kernel(constructors_kernel));

    Resource list{instance.context};
    const SideStream stream{"run the constructors of a module's variables"};
    expect_success(driver().mem_alloc(&list.object.memory, by_priority.size() * sizeof(CUdeviceptr)),
                   "list the constructors of", code.name());
    const auto point = [&](CUdeviceptr variable, CUdeviceptr at) {
        stream.write(variable, std::as_bytes(std::span{&at, 1}));
    };
    CUdeviceptr next = list.object.memory;
    point(start, next);
    for (const auto& [priority, address] : by_priority)
        stream.copy(std::exchange(next, next + sizeof next), address, sizeof next);
    point(end, next);
    stream.launch(kernel);
    // A program that launches the kernel too then runs nothing twice.
    point(start, 0);
    point(end, 0);
    stream.finish();
}

}  // namespace cuload::detail
