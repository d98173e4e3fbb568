#include <cuload/program.hpp>

#include "fake/runtime.hpp"

namespace {

using fake::Registration;
using fake::Unit;
using fake::variable;

const Program program_of_tests{&program_of_tests};

enum MemcpyKind { host_to_device = 1 };  // NOLINT(readability-identifier-naming)

}  // namespace

FAKE_TEST("the program's variables have a module's names, checks and messages") {
    const Program& program = program_of_tests;
    CHECK_REFUSED(program.global<int>("gain"), not_found, "link cuload::program");
    float gain = 0;
    std::array<int, 4> table{};
    CUfunc_st* const run = nullptr;
    const Unit unit{
        ".global .f32 _ZN3cfg4gainE; .global .b8 table[16];",
        {variable("_ZN3cfg4gainE", gain), variable("table", table), {Registration::Kind::kernel, "run", &run, 0}}};
    Batch{}.set(program.global<float>("gain"), 2).set(program.global<int[4]>("table"), {1, 2, 3, 4}).submit();
    CHECK(gain == 2);
    CHECK(table[3] == 4);
    CHECK(program.image().variable("cfg::gain").scalar == Scalar::f32);
    CHECK_REFUSED(program.global<int>("cfg::gain"), type_mismatch, ".f32");
    CHECK_REFUSED(program.global<float>("gian"), not_found, "did you mean 'cfg::gain'");
    CHECK_REFUSED(program.kernel<void(int)>("run"), type_mismatch, "8 bytes");
    CHECK_REFUSED(program.kernel<void(float*)>("run"), driver, "CUDA runtime", "NO_BINARY_FOR_GPU");
}

FAKE_TEST("a static that was not registered, as clang leaves them, is found through a kernel beside it") {
    const std::string declaration = ".global .u32 _ZL5calls = 5;";
    const Module loaded_by_runtime = Module::load(image_of(ptx_module(declaration)));
    CUfunc_st* const run = loaded_by_runtime.any_kernel("run").native();
    const Unit unit{declaration, {{Registration::Kind::kernel, "run", &run, 0}}};
    program_of_tests.global<int>("calls").write(6);
    CHECK(loaded_by_runtime.global<int>("calls").read() == 6);
    CHECK(program_of_tests.global<int>("run:calls").read() == 6);
}

FAKE_TEST("write and read by name take cudaMemcpyToSymbol's arguments, and check the bounds") {
    const Module module = Module::load(built_image("basic.cubin"));
    const std::array values{8.0F, 9.0F};
    std::array<float, 4> all{};
    module.write("gain", values.data(), sizeof values, 8);
    module.write("gain", values.data(), 4);
    module.write_async("gain", &values[1], 4, 4, host_to_device, fake::stream());
    module.read("gain", all.data(), sizeof all, 0, host_to_device);
    CHECK(all == std::array{8.0F, 9.0F, 8.0F, 9.0F});
    CHECK_REFUSED(module.write("gain", values.data(), 8, 12), out_of_range, "16 bytes", "8 at offset 12");
    CHECK_REFUSED(module.read("gain", all.data(), 8, SIZE_MAX - 3), out_of_range, "16 bytes");
    CHECK_REFUSED(module.write("gain", nullptr, 4), invalid_argument, "null");
    CHECK_REFUSED(module.write("gian", values.data(), 4), not_found, "did you mean 'gain'");
}

FAKE_TEST("statics of one name are told apart by a neighbour, and a handle dies with its library") {
    const Program& program = program_of_tests;
    std::array<int, 5> shadows{1, 2, 3, 4, 5};
    const Unit front{".global .u32 calls; .global .u32 front; .global .u32 merged;",
                     {variable("calls", shadows[0]), variable("front", shadows[1]), variable("merged", shadows[4])}};
    Global<int> unloaded;
    {
        const Unit back{".global .u32 calls; .global .u32 back; .global .u32 merged;",
                        {variable("calls", shadows[2]), variable("back", shadows[3]), variable("merged", shadows[4])}};
        CHECK_REFUSED(program.global<int>("calls"), ambiguous, "front:calls", "back:calls");
        CHECK(program.global<int>("front:calls").read() == 1);
        CHECK(program.global<int>("merged").read() == 5);
        unloaded = program.global<int>("back:calls");
        CHECK(unloaded.read() == 3);
    }
    CHECK(!unloaded.valid());
    CHECK_REFUSED(unloaded.read(), context_lost, "unloaded");
    CHECK(program.global<int>("calls").read() == 1);
}

FAKE_TEST("a variable that another file of the program has an extern copy of is refused, unless a neighbour is named") {
    std::array<int, 4> shadows{1, 2, 3, 4};
    Registration copy = variable("gain", shadows[2]);
    copy.is_extern = true;
    // Static, so that they lie in one binary.
    static std::optional<Unit> units[2];
    units[0].emplace(".global .u32 gain; .global .u32 owner;",
                     std::initializer_list{variable("gain", shadows[0]), variable("owner", shadows[1])});
    units[1].emplace(".global .u32 gain; .global .u32 user;",
                     std::initializer_list{copy, variable("user", shadows[3])});
    CHECK_REFUSED(program_of_tests.global<int>("gain"), ambiguous, "second copy", "NEIGHBOUR:NAME");
    CHECK(program_of_tests.global<int>("owner:gain").read() == 1);
    CHECK(program_of_tests.global<int>("user:gain").read() == 3);
    for (std::optional<Unit>& unit : units) unit.reset();
}

FAKE_TEST("a borrowed module has the same lookups, and stays its owner's") {
    const Module owner = Module::load(built_image("names.cubin"));
    const Variable& gain = owner.image().variable("cfg::gain");
    owner.global<std::byte[]>(gain.symbol).fill(std::byte{7});
    CHECK(borrow(owner.native(), built_image("names.ptx")).global<std::byte[]>("cfg::gain").read().back() ==
          std::byte{7});
    CHECK(borrow(owner.native()).global<std::byte[]>(gain.symbol).size() == gain.size);
    CHECK(fake::state().modules == 1);
    CHECK_REFUSED(borrow(owner.native()).global<int>("nothing"), not_found, "borrowed module");
    CHECK_REFUSED(borrow(owner.native(), built_image("basic.ptx")).global<float>("bias"), type_mismatch,
                  "not loaded from");
    CHECK_REFUSED(borrow(nullptr), invalid_argument, "null");
}

FAKE_TEST("a plugin of the program's own source is refused, with each variable that it would have a second copy of") {
    const Folder folder;
    const float gain = 0;
    CUfunc_st* const run = nullptr;
    const Unit unit{".global .f32 gain;", {variable("gain", gain), {Registration::Kind::kernel, "run", &run, 0}}};
    const std::string own =
        folder.write("own.cu", "__device__ float gain, other; extern \"C\" __global__ void run() {}");
    CHECK_REFUSED(Plugin{own}, duplicate_symbol, "a second copy of gain, which", "cuload::live", "separate_copy");
    CHECK(Plugin{own, {.separate_copy = true}}.global<float>("gain").address() != &gain);
    CHECK(Plugin{folder.write("other.cu", "__device__ float gain; __global__ void walk() {}")}.warnings().empty());
}
