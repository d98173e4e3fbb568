#include <fmt/core.h>

#include <atomic>
#include <thread>

#include "fake/clean.hpp"

namespace {

using Run = void(float*);

const JitOptions by_driver{.backend = Backend::driver};

LoadOptions importing(std::vector<Import> imports) { return {.jit = by_driver, .imports = std::move(imports)}; }

/// Its kernel adds 1 to `hits`.
std::string importer(std::string_view declaration = ".extern .global .u32 hits;", int version = 0) {
    return ptx_module(fmt::format("{} .global .u32 version = {};", declaration, version),
                      "red.global.add.u32 [hits], 1;");
}

/// Its kernel adds 1 to `launches`.
std::string owner(std::string_view declaration = ".global .u32 launches;") { return ptx_module(declaration); }

}  // namespace

FAKE_TEST("an extern variable is the owner's, which it keeps alive") {
    for (const bool on_demand : {false, true}) {
        std::optional<Module> host = Module::load(image_of(owner()), {.jit = by_driver});
        LoadOptions options = importing({{"hits", host->global<int>("launches")}});
        options.on_demand = on_demand;
        const Module effect = Module::load(image_of(importer()), options);
        CHECK(effect.warnings().empty());
        host->kernel<Run>("run")({}, nullptr);
        effect.kernel<Run>("run")({}, nullptr);
        CHECK(host->global<int>("launches").read() == 2);
        options = {};
        host.reset();
        effect.kernel<Run>("run")({}, nullptr);
        CHECK(effect.global<int>("hits").read() == 3);
    }
}

FAKE_TEST("a part of a buffer can be imported, and so can an array of no stated length") {
    const Buffer<int> buffer{4};
    buffer.fill(0);
    for (const std::string_view declaration : {".extern .global .u32 hits;", ".extern .global .u32 hits[];"})
        Module::load(image_of(importer(declaration)), importing({{"hits", buffer.slice(2, 1)}}))
            .kernel<Run>("run")({}, nullptr);
    CHECK(buffer.read() == std::vector{0, 0, 2, 0});
}

FAKE_TEST("an import that does not fit says why, and check agrees") {
    const Module host =
        Module::load(image_of(owner(".global .u32 n; .global .f32 real; .const .u32 fixed;")), {.jit = by_driver});
    const auto bytes = [&](std::string_view name) { return host.global<std::byte[]>(name); };
    const auto expect = [&](const Image& image, const std::vector<Import>& imports, Cause cause, Phrases phrases) {
        expect_error(thrown_by([&] { Module::load(image, importing(imports)); }), cause, phrases);
        expect_error(check(image, {.load = importing(imports)}).error, cause, phrases);
    };
    const Image plain = image_of(importer());
    expect(image_of(importer(".extern .global .u64 hits;")), {{"hits", bytes("n")}}, Cause::type_mismatch,
           {"8 bytes", "has 4"});
    expect(plain, {{"hits", bytes("real")}}, Cause::type_mismatch, {".u32 against .f32"});
    expect(plain, {{"hits", bytes("fixed")}}, Cause::invalid_argument, {"__constant__"});
    expect(plain, {{"hit", bytes("n")}}, Cause::undefined_symbol, {"needs hits", "the nearest: hit"});
    expect(plain, {{"hits", bytes("n")}, {"hits", bytes("n")}}, Cause::invalid_argument, {"twice"});
    expect(image_of(importer(".global .u32 hits;")), {{"hits", bytes("n")}}, Cause::duplicate_symbol,
           {"defines hits itself"});
    expect(built_image("basic.cubin"), {{"hits", bytes("n")}}, Cause::invalid_argument, {"machine code", "-rdc=true"});
    expect(image_of(importer(".extern .global .u32 hits; .global .u64 at = generic(hits);")), {{"hits", bytes("n")}},
           Cause::invalid_argument, {"initialiser"});

    const Module loaded = Module::load(plain, importing({{"hits", bytes("n")}, {"hots", bytes("n")}}));
    CHECK(any_has(loaded.warnings(), "the import hots has no effect"));
    CHECK(any_has(loaded.warnings(), "the nearest: hits"));
    CHECK_REFUSED(Module::load(loaded.image(), {.jit = by_driver}), invalid_argument, "variables of another load");
}

FAKE_TEST("source imports by its own names, and recorded layouts are compared") {
    const Folder folder;
    const auto source = [](std::string_view storage, std::string_view type) {
        return fmt::format(
            "#include <cuload/layout.cuh>\nnamespace fx {{ struct State {{ int hits; {} size; }}; {} __device__ State "
            "state;"
            "CULOAD_LAYOUT(state, hits, size); }} __global__ void run() {{ ++fx::state.hits; }}",
            type, storage);
    };
    const Module host = Module::load(folder.write("host.cu", source("", "int3")));
    const LoadOptions options{.imports = {{"state", host.global<std::byte[]>("state")}}};
    Module::load(folder.write("same.cu", source("extern", "int3")), options).kernel<void()>("run")({});
    CHECK(host.global<std::byte[]>("state").read().front() == std::byte{1});
    CHECK_REFUSED(Module::load(folder.write("other.cu", source("extern", "float3")), options), type_mismatch, "size.x",
                  "float");
}

FAKE_TEST("an import follows the reloads of both sides, and loses no update while they race") {
    const Folder folder;
    Plugin host{folder.write("host.ptx", owner()), {.load = {.jit = by_driver}, .watch = false}};
    const LoadOptions options = importing({{"hits", host.global<int>("launches")}});
    LoadOptions lazily = options;
    lazily.on_demand = true;
    Plugin effect{folder.write("effect.ptx", importer()), {.load = lazily, .watch = false}};
    const Module fixed = Module::load(image_of(importer()), options);

    std::atomic<int> launched = 0;
    {
        std::vector<std::jthread> threads;
        for (const Scope* const code : std::initializer_list<const Scope*>{&host, &effect, &fixed}) {
            threads.emplace_back([&, kernel = code->kernel<Run>("run")](const std::stop_token& stop) {
                for (; !stop.stop_requested(); ++launched) kernel({}, nullptr);
            });
        }
        const std::jthread other{[&] {
            for (int round = 0; round < 30; ++round) CHECK(effect.reload().ok());
        }};
        for (int round = 0; round < 30; ++round) CHECK(host.reload().ok());
    }
    CHECK(launched > 0);
    CHECK(host.global<int>("launches").read() == launched);
}

FAKE_TEST("an import refuses its owner's reload, or with detach_handles waits for both sides to agree") {
    const Folder folder;
    const std::string wider = owner(".global .u64 launches;");
    Plugin firm{folder.write("firm.ptx", owner()), {.load = {.jit = by_driver}, .watch = false}};
    const Module user = Module::load(image_of(importer()), importing({{"hits", firm.global<int>("launches")}}));
    folder.write("firm.ptx", wider);
    expect_error(firm.reload().error, Cause::type_mismatch, {"from 4 to 8", "an import counts"});

    Plugin host{folder.write("host.ptx", owner()),
                {.load = {.jit = by_driver}, .watch = false, .detach_handles = true}};
    Plugin effect{folder.write("effect.ptx", importer()),
                  {.load = importing({{"hits", host.global<int>("launches")}}), .watch = false}};
    const auto run = effect.kernel<Run>("run");
    const auto count = [&] { return std::to_integer<int>(host.global<std::byte[]>("launches").read().front()); };

    folder.write("host.ptx", owner(""));
    CHECK(any_has(host.reload().warnings, "importers keep an old copy"));
    run({}, nullptr);
    folder.write("host.ptx", owner());
    CHECK(host.reload().warnings.empty());
    run({}, nullptr);
    CHECK(count() == 1);

    // A header that both include is edited, and the importer happens to be rebuilt first.
    folder.write("effect.ptx", importer(".extern .global .u64 hits;"));
    expect_error(effect.reload().error, Cause::type_mismatch, {"8 bytes"});
    CHECK(!effect.poll());
    folder.write("host.ptx", wider);
    REQUIRE(host.reload().ok());
    CHECK(present(effect.poll()).ok());
    run({}, nullptr);
    CHECK(count() == 1);
}

FAKE_TEST("an import has the names of any variable, and a name that fits two is ambiguous") {
    const Module owner = Module::load(image_of(ptx_module(".global .u32 owned;")));
    const auto importer = [&](const std::string& own) {
        return Module::load(
            image_of(ptx_module(".extern .global .u32 _ZN3cfg4hitsE;" + own, "ld.global.u32 %v, [_ZN3cfg4hitsE];")),
            {.imports = {{"cfg::hits", owner.global<int>("owned")}}});
    };
    CHECK(importer("").global<int>("hits").address() == owner.global<int>("owned").address());
    CHECK_REFUSED(importer(".global .u32 _ZN3own4hitsE;").global<int>("hits"), ambiguous, "cfg::hits", "own::hits");
}

FAKE_TEST("a pointer across an import stays good, and refuses a reload that would move what it points at") {
    const Folder folder;
    const auto owner_with = [&](int bytes) {
        return folder.write("owner.ptx", ptx_module(fmt::format(".global .u64 cell; .global .b8 table[{}];", bytes)));
    };
    const auto importer_with = [&](int bytes) {
        const std::string own = fmt::format(".global .u64 cursor; .global .b8 list[{}];", bytes);
        return folder.write("importer.ptx",
                            ptx_module(".extern .global .u64 cell;" + own, "ld.global.u32 %v, [cell];"));
    };
    Plugin owner{owner_with(8), {.watch = false}};
    const auto cell = owner.global<void*>("cell");
    Plugin importer{importer_with(8), {.load = {.imports = {{"cell", cell}}}, .watch = false}};
    const auto cursor = importer.global<void*>("cursor");
    cursor.write(owner.global<char[]>("table").address());
    cell.write(importer.global<char[]>("list").address());
    CHECK((owner.reload().ok() && importer.reload().ok()));
    CHECK(cursor.read() == owner.global<char[]>("table").address());
    CHECK(cell.read() == importer.global<char[]>("list").address());

    owner_with(9);
    importer_with(9);
    expect_error(owner.reload().error, Cause::invalid_argument, {"cursor in", "would move"});
    expect_error(importer.reload().error, Cause::invalid_argument, {"cell in", "would move"});
    cursor.write(nullptr);
    CHECK(owner.reload().ok());
}

FAKE_TEST("an import follows a variable that returns in a piece which nothing else has loaded") {
    const Folder folder;
    const std::string with_it = ptx_module(".func f() { ret; } .global .u64 cell = f;");
    Plugin owner{folder.write("owner.ptx", with_it),
                 {.load = {.on_demand = true}, .watch = false, .detach_handles = true}};
    const Module importer =
        Module::load(image_of(ptx_module(".extern .global .u64 cell;", "ld.global.u32 %v, [cell];")),
                     {.imports = {{"cell", owner.global<void*>("cell")}}});
    folder.write("owner.ptx", ptx_module(""));
    REQUIRE(owner.reload().ok());
    folder.write("owner.ptx", with_it);
    REQUIRE(owner.reload().ok());
    CHECK(importer.global<void*>("cell").address() == owner.global<void*>("cell").address());
}
