// Every public function, class and option of cuload 0.1, in each of the ways that 0.1 allowed. It must build without a
// warning and give the same answers with every later release, so it is never edited. Its one argument is the folder
// that it lies in, and it writes files into the current one.
//
// A call whose result is dropped is there on purpose: a later [[nodiscard]] would stop a build with -Werror.
#include <cuda.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <cuload/cuload.hpp>
#include <filesystem>
#include <fstream>
#include <stdexcept>
#include <thread>
#include <utility>

#include "lights.cuload.hpp"

#ifdef __SSE__
#include <xmmintrin.h>
using Lanes = __m128;
#else
using Lanes [[gnu::vector_size(16)]] = float;
#endif

#define EXPECT(...) ((__VA_ARGS__) ? void() : throw std::logic_error{std::to_string(__LINE__) + ": " #__VA_ARGS__})

namespace {

using namespace cuload;
using Names = std::vector<std::string>;
using Ints = std::vector<int>;
using Floats = std::vector<float>;
using Folder = std::filesystem::path;

constexpr Stream stream = nullptr;
constexpr Version cuda_13{13, 0};
constexpr Limits roomy{.file_bytes = 1 << 28,
                       .entry_bytes = 1 << 28,
                       .expanded_bytes = 1 << 30,
                       .entries = 1000,
                       .nesting = 64,
                       .name_bytes = 4096};

const std::string knobs_source = R"(#include <cuload/layout.cuh>
struct Knobs { int mode; float gain; };
__constant__ Knobs knobs = {3, 0.5f};
CULOAD_LAYOUT(knobs, mode, gain);
__device__ Knobs unrecorded = {3, 0.5f};
__device__ int level = 7;
__device__ int table[4] = {1, 2, 3, 4};
__device__ bool flags[2] = {false, true};
extern "C" __global__ void scale(float* values, float factor) { values[threadIdx.x] *= factor; }
)";
const std::string caller_source = R"(extern "C" __device__ int twice(int);
extern "C" __global__ void call(int* out) { *out = twice(*out); })";
const std::string callee_source = R"(extern "C" __device__ int twice(int n) { return 2 * n; })";

struct Knobs {
    int mode;
    float gain;
};

struct Light {
    float colour[3];
    int kind;
};

/// Renamed into place, so that a watcher never sees half of it.
Path save(const std::string& name, const std::string& text) {
    std::ofstream{name + ".new"} << text;
    std::filesystem::rename(name + ".new", name);
    return name;
}

template <class Job>
bool refused(Cause cause, Job job) {
    try {
        job();
    } catch (const Error& error) {
        return error.cause() == cause;
    }
    return false;
}

void errors() {
    const ErrorDetails details{.hint = "mend it", .log = "said", .result = 2, .file = "a.cu", .line = 3};
    const auto& [hint, log, result, file, line] = details;
    const Error error{Cause::io, "broken", details};
    Error copy{Cause::driver, "other"};
    copy = error;
    EXPECT(copy.cause() == Cause::io && copy.message() == "broken" && copy.hint() == hint && copy.log() == log);
    EXPECT(copy.result() == result && copy.file() == file && copy.line() == line);
    EXPECT(std::strstr(static_cast<const std::runtime_error&>(error).what(), "mend it"));

    // Copies share their text, so a reference from a temporary copy lasts as long as the original.
    const std::string_view kept[] = {Error{error}.message(), Error{error}.hint(), Error{error}.log(),
                                     Error{error}.file()};
    EXPECT(kept[0] == "broken" && kept[1] == hint && kept[2] == log && kept[3] == file);
    EXPECT(Error{error}.cause() == Cause::io && Error{error}.result() == 2 && Error{error}.line() == 3);
    error.cause();
    error.message();
    error.hint();
    error.log();
    error.result();
    error.file();
    error.line();
}

void enumerations() {
    const auto spelt = [](auto... values) { return ((std::string{to_string(values)} + ' ') + ...); };
    EXPECT(spelt(Cause::not_an_image, Cause::damaged, Cause::wrong_architecture, Cause::driver_too_old,
                 Cause::invalid_ptx, Cause::resource_limit, Cause::undefined_symbol, Cause::duplicate_symbol,
                 Cause::compile_failed, Cause::not_found, Cause::ambiguous, Cause::type_mismatch, Cause::out_of_range,
                 Cause::too_large, Cause::io, Cause::no_driver, Cause::no_toolkit, Cause::context_lost, Cause::driver,
                 Cause::not_relocatable, Cause::link_failed, Cause::invalid_launch, Cause::invalid_argument) ==
           "not_an_image damaged wrong_architecture driver_too_old invalid_ptx resource_limit undefined_symbol "
           "duplicate_symbol compile_failed not_found ambiguous type_mismatch out_of_range too_large io no_driver "
           "no_toolkit context_lost driver not_relocatable link_failed invalid_launch invalid_argument ");
    EXPECT(spelt(Format::ptx, Format::cubin, Format::fatbin, Format::lto, Format::unknown) ==
           "ptx cubin fatbin lto unknown ");
    EXPECT(spelt(Space::global, Space::constant, Space::managed) == "global constant managed ");
    EXPECT(spelt(Scalar::unknown, Scalar::u8, Scalar::u16, Scalar::u32, Scalar::u64, Scalar::s8, Scalar::s16,
                 Scalar::s32, Scalar::s64, Scalar::f16, Scalar::f32,
                 Scalar::f64) == "unknown u8 u16 u32 u64 s8 s16 s32 s64 f16 f32 f64 ");
    EXPECT(spelt(Kind::compound, Kind::floating, Kind::signed_integer) == "struct float signed integer ");
    static_assert(int(Kind::unsigned_integer) == 3 && int(Kind::integer) == 4 && int(Kind::pointer) == 5 &&
                  int(Kind::function_pointer) == 6);
    static_assert(LogLevel::debug < LogLevel::info && LogLevel::info < LogLevel::warning &&
                  LogLevel::warning < LogLevel::error && LogLevel::error < LogLevel::off);
    static_assert(Linkage::local != Linkage::weak && Compression::lz4 != Compression::zstd);
    static_assert(JitOptions{}.backend == Backend::automatic && Backend::driver != Backend::toolkit);
    to_string(Cause::io);
    to_string(Format::ptx);
    to_string(Space::global);
    to_string(Scalar::u8);
    to_string(Kind::pointer);
}

void values() {
    constexpr Arch arch{100, Arch::Variant::family};
    static_assert(arch.sm() == 100 && arch.variant() == Arch::Variant::family && Arch{}.sm() == 0);
    static_assert(Arch{90} == Arch{90, Arch::Variant::plain} && Arch{90} != arch);
    EXPECT(arch.str() == "sm_100f" && Arch{std::string{"sm_90a"}}.variant() == Arch::Variant::specific);
    EXPECT(Arch::parse("9.0") == Arch{90} && !Arch::parse("new") && Arch{"90"}.str() == "sm_90");
    const auto [major, minor] = parse_driver_version("580.65.06");
    EXPECT(Version{major, minor} == cuda_13 && cuda_13.str() == "13.0" && Version{12, 4}.str() == "12.4");
    static_assert(Version{.major = 12, .minor = 8} < cuda_13);
    arch.sm();
    arch.variant();
    arch.str();
    Arch::parse("90");
    cuda_13.str();
    parse_driver_version("13.0");

    const Path path = "a.cu";
    EXPECT(path.str() == Path{std::string{"a.cu"}}.str() &&
           Path{std::string_view{"a.cu"}}.str() == Path{Folder{"a.cu"}}.str());
    path.str();

    struct Dim3 {
        unsigned x, y, z;
    };
    enum { eight = 8 };
    const auto [x, y, z] = Dim{Dim3{2, 3, 4}};
    const auto [value] = Size{eight};
    const auto [data, size] = LaunchAttributes{};
    EXPECT(x == 2 && y == 3 && z == 4 && value == 8 && data == nullptr && size == 0);
    static_assert(Dim{}.x == 1 && Dim{5U}.y == 1 && Dim{5, 6L}.y == 6 && Dim{5, 6, std::size_t{7}}.z == 7);
    const auto [name, text] = Header{.name = "n.h", .text = "int n;"};
    EXPECT(name == "n.h" && text == "int n;");

    const Callback<int(int)> add = [total = 0](int more) mutable { return total += more; };
    EXPECT(add && !Callback<void()>{} && add(2) == 2 && Callback<int(int)>{add}(3) == 5 && add(0) == 5);
    add(1);
}

void machine() {
    const SystemInfo info = system_info();
    EXPECT(info.devices.empty() ? info.driver_error.has_value() : info.driver && !info.driver_path.empty());
    EXPECT(info.toolkit->major >= 12 && std::filesystem::is_directory(info.toolkit_root) &&
           !info.include_paths.empty());
    for (const std::string& part : {info.ptxas, info.nvrtc, info.nvjitlink, info.device_runtime}) EXPECT(!part.empty());
    for (const auto& [ordinal, name, arch] : info.devices) EXPECT(ordinal >= 0 && !name.empty() && arch.sm() >= 50);
    const DeviceInfo device{.ordinal = 1, .name = "H100", .arch = "sm_90"};
    EXPECT(device.arch.sm() == 90 && version().find('.') != std::string_view::npos);
    system_info();
    version();
}

void symbols() {
    const Image image = compile(knobs_source, "knobs.cu", {.arch = "sm_90", .output = Format::ptx});
    const auto& [kernels, variables, functions, undefined] = image.symbols();
    EXPECT(kernels.size() == 1 && variables.size() == 5 && functions.empty() && undefined.empty());
    EXPECT(&kernels == &image.kernels() && &variables == &image.variables() && &functions == &image.functions() &&
           &undefined == &image.undefined());

    const Variable& level = image.variable("level");
    EXPECT(level.name == "level" && level.symbol == "level" && level.space == Space::global && level.size == 4);
    EXPECT(level.scalar == Scalar::u32 && level.initial == std::vector{std::byte{7}} && !level.layout);
    EXPECT(!level.initialised_with_address && !level.holds_function_pointer);
    EXPECT(level.initial_value().size() == 4 && Variable{level}.initial_value().at(0) == std::byte{7});
    level.initial_value();

    const Layout& layout = image.variable("knobs").layout.value();
    const auto& [name, offset, size, kind, element_size] = layout.fields.at(1);
    EXPECT(name == "gain" && offset == 4 && size == 4 && kind == Kind::floating && element_size == 4);
    const Field mode{.name = "mode", .offset = 0, .size = 4, .kind = Kind::signed_integer, .element_size = 4};
    EXPECT(layout == Layout{.size = 8, .alignment = 4, .kind = Kind::compound, .fields = {mode, layout.fields[1]}});
    EXPECT(layout.fields[1] != mode);

    const KernelInfo& scale = image.kernel("scale");
    const auto [bytes, scalar] = scale.params.at(1);
    EXPECT(bytes == 4 && scalar == Scalar::f32 && scale.params[0].size == 8 && scale.params[0].scalar == Scalar::u64);
    EXPECT(scale.linkage == Linkage::external && require_symbol(image, "scale").symbol == "scale");
    const Symbols listed = list_symbols(image);
    EXPECT(listed.kernels.size() == 1 && listed.variables.size() == 5 && listed.functions.empty() &&
           listed.undefined.empty());
    EXPECT(refused(Cause::not_found, [&] { require_symbol(image, "absent"); }));
    list_symbols(image);
}

void images(const Folder& folder) {
    const Path file = folder / "lights.ptx";
    const auto read = [&] { return Image::from_file(file, {.image = 0, .limits = roomy}); };
    Image image = lights::image;
    const auto [data, length, title] = lights::image;
    EXPECT(image.name() == title && image.bytes().size() == length && data[length] == 0);
    image = read();
    EXPECT(image.name().ends_with("lights.ptx") && image.format() == Format::ptx && !image.from_cache());
    EXPECT(image.log().empty() && image.warnings().empty() && image.headers().empty());
    const auto& [kind, arch, ptx_version, compression, size] = image.entries().at(0);
    EXPECT(kind == Format::ptx && arch == Arch{90} && ptx_version == Version{9, 0} && compression == Compression::none);
    EXPECT(size == image.bytes().size() && image.extract(0).format() == Format::ptx);
    EXPECT(Image::from_bytes(image.bytes()).name() == "image" &&
           Image::from_bytes(image.bytes(), "copy", {}).name() == "copy");
    EXPECT(Image::all_from_file(file, roomy).size() == 1 &&
           Image::all_from_bytes(image.bytes(), "all", roomy).size() == 1);

    // A temporary gives copies, which outlive it.
    const auto& entries = read().entries();
    const auto& kernels = read().kernels();
    const auto& variables = read().variables();
    const auto& functions = read().functions();
    const auto& undefined = read().undefined();
    EXPECT(entries.at(0).size == size && kernels.at(0).params.size() == 2 && variables.back().space == Space::constant);
    EXPECT(functions.empty() && undefined.empty());
    EXPECT(read().format() == Format::ptx && !read().from_cache() && read().extract(0).bytes().size() == size);
    EXPECT(read().name() == image.name() && read().bytes().size() == size && read().symbols().kernels.size() == 1);
    EXPECT(read().kernel("shade").params.size() == 2 && read().variable("frames").size == 4);
    EXPECT(read().log().empty() && read().warnings().empty() && read().headers().empty());

    const auto drop_results = [](auto get) {
        get().name();
        get().format();
        get().bytes();
        get().entries();
        get().extract(0);
        get().symbols();
        get().kernels();
        get().variables();
        get().functions();
        get().undefined();
        get().kernel("shade");
        get().variable("frames");
        get().log();
        get().warnings();
        get().headers();
        get().from_cache();
    };
    drop_results(read);
    drop_results([&]() -> const Image& { return image; });
    Image::from_file(file);
    Image::from_bytes(image.bytes());
    Image::all_from_file(file);
    Image::all_from_bytes(image.bytes());
}

void compiling() {
    std::filesystem::create_directory("headers");
    save("headers/m.h", "#define M 3");
    const CompileOptions options{.include_paths = {"headers"},
                                 .headers = {{"n.h", "#define N 2"}},
                                 .defines = {"K=5"},
                                 .standard = 20,
                                 .arch = "sm_90",
                                 .instantiate = {"k<real>"},
                                 .options = {"-Dreal=float"},
                                 .output = Format::ptx,
                                 .relocatable = true,
                                 .cache = true};
    const Path file = save("made.cu",
                           "#include \"m.h\"\n#include \"n.h\"\n__device__ int product = K * M * N;\n"
                           "template <class T> __global__ void k(T* p) { *p = product; }");
    int logged = 0;
    const LogSink sink = [&](LogLevel, std::string_view text) { logged += !text.empty(); };
    set_log_sink(sink, LogLevel::debug);
    const Image made = compile_file(file, options);
    set_log_sink({});
    EXPECT(logged > 0 && !made.from_cache() && made.variable("product").initial.at(0) == std::byte{30});
    EXPECT(made.kernel("k<real>").name == "k<float>(float*)" && made.headers().at(0).ends_with("/headers/m.h"));
    EXPECT(is_source_file(file) && compile_file(file, options).from_cache());
    EXPECT(refused(Cause::compile_failed, [] { compile("nonsense", "bad.cu", {.arch = "sm_90"}); }));
    compile_file(file, options);
    is_source_file(file);

    const auto [enabled, directory, entries, bytes, max_bytes] = cache_info();
    EXPECT(enabled && std::filesystem::is_directory(directory) && entries > 0 && bytes > 0 && bytes <= max_bytes);
    clear_cache();
    const CacheInfo after = cache_info();
    EXPECT(after.enabled && after.directory == directory && after.entries == 0 && after.bytes == 0 &&
           after.max_bytes == max_bytes);
    cache_info();
}

void building() {
    const Path caller = save("caller.cu", caller_source);
    const Path callee = save("callee.cu", callee_source);
    const Image ptx = compile(knobs_source, "knobs.cu", {.arch = "sm_80", .output = Format::ptx});
    const JitOptions jit{.optimization = 3,
                         .max_registers = 32,
                         .line_info = true,
                         .debug = false,
                         .backend = Backend::toolkit,
                         .threads = 1,
                         .cache = false};
    const LoadOptions options{.device = {},
                              .context = nullptr,
                              .jit = jit,
                              .compile = {},
                              .kernels = {"scale"},
                              .per_kernel = true,
                              .strict = true,
                              .image = {},
                              .limits = roomy};
    EXPECT(build(ptx, "sm_90", options).entries().at(0).arch == Arch{90});
    EXPECT(build({caller, callee}, Arch{80}).kernels().at(0).name == "call");
    build(ptx, "sm_90");
    build({caller, callee}, "sm_80", {});

    const Image part =
        compile(caller_source, "caller.cu", {.arch = "sm_90", .output = Format::ptx, .relocatable = true});
    EXPECT(part.undefined().at(0).name == "twice");
    Linker first{{.arch = "sm_90",
                  .lto = false,
                  .jit = jit,
                  .compile = {.standard = 17},
                  .options = {"-O3"},
                  .strict = true,
                  .limits = roomy}};
    first.add(part);
    EXPECT(refused(Cause::undefined_symbol, [&] { first.link(); }));
    Linker linker;
    linker = std::move(first);
    linker.add(callee);
    EXPECT(linker.link().undefined().empty() && Linker{std::move(linker)}.link().format() == Format::cubin);
    // The result of `add` is the linker itself, also where that is a temporary.
    EXPECT(Linker{}.add(caller).add(callee).link({.arch = "sm_80", .lto = true}).entries().at(0).arch == Arch{80});
    Linker{}.add(part).add(callee).link({.arch = "sm_90"});

    const CheckOptions target{.arch = "sm_90",
                              .driver = cuda_13,
                              .require = {"call"},
                              .compile = {},
                              .strict = false,
                              .image = {},
                              .limits = roomy};
    const std::vector<Path> both{caller, callee};
    const Report report = check(both, target);
    EXPECT(report.ok() && !report.error && report.log.find("error") == std::string::npos && Report{}.warnings.empty());
    EXPECT(check(ptx, target).error->cause() == Cause::not_found && !check(caller, target).ok());
    check(ptx, target);
    check(caller, target);
    check(both, target);
    report.ok();
}

void empty_handles() {
    const Buffer<int> buffer;
    EXPECT(buffer.size() == 0 && buffer.data() == nullptr && Batch{}.empty() && Batch{}.size() == 0);
    EXPECT(refused(Cause::invalid_argument, [] { Global<int>{}.read(); }));
    EXPECT(refused(Cause::invalid_argument, [] { Kernel<void()>{}({}); }));
    EXPECT(refused(Cause::invalid_argument, [] { AnyKernel{}.info(); }));
}

void modules(const Folder& folder) {
    const Path file = folder / "lights.cu";
    Module code = Module::load(lights::image);
    code = Module::load(file, {.context = code.context()});
    const Image& image = code.image();
    const auto& outliving = Module::load(file).image();
    EXPECT(image.kernels().size() == 1 && outliving.kernels().size() == 1 && code.native() && code.context());
    EXPECT(code.log().find("error") == std::string::npos && code.warnings().empty());
    EXPECT(Module::load_all(std::vector{image, outliving}).size() == 2 &&
           Module::load_all(std::vector{file}, {.device = 0}).size() == 1);
    EXPECT(code.find_global<std::byte[]>("frames") && !code.find_global<int>("absent") &&
           !code.find_kernel<void()>("absent"));
    code.image();
    code.native();
    code.context();
    code.log();
    code.warnings();
    code.any_kernel("shade");
    collect();
    Module::load(file);
    Module::load(image);
    Module::load_all(std::vector{file});
    Module::load_all(std::vector{image});
    Module::load(file).image();
    Module::load(file).native();
    Module::load(file).context();
    Module::load(file).log();
    Module::load(file).warnings();

    const Buffer<float> out{1, {.device = {}, .context = code.context()}};
    code.global<Light>(lights::scene_light).write({{1, 2, 3}, 2});
    code.kernel<void(float*, int)>(lights::shade)({}, out, 1);
    EXPECT(out.read() == Floats{3} && code.find_kernel<void(float*, int)>("shade"));
    code.global<unsigned>(lights::frames);
    code.global<unsigned>("frames");
    code.find_global<unsigned>("frames");
    code.kernel<void(float*, int)>(lights::shade);
    code.kernel<void(float*, int)>("shade");
    code.find_kernel<void(float*, int)>("shade");

    // References into a module's image last as long as the module, also through its base.
    const Scope& scope = code;
    const Variable* const light = &scope.image().variable("light");
    EXPECT(light->layout->fields.at(0).name == "colour");
}

void variables(const Module& code) {
    const Global<int> level = code.global<int>("level");
    const Buffer<int> one{1};
    EXPECT(level.read() == 7 && level.info().name == "level" && level.address() != nullptr);
    level.write(8);
    EXPECT(Global<int>{level}.read(stream) == 8);
    Global<int>{level}.write(9, stream);
    level.copy_to(one.data());
    level.write_async(10, stream);
    int seen = 0;
    level.read_async(seen, stream);
    EXPECT(one.read(stream) == Ints{9} && seen == 10);
    level.copy_from(one.data());
    EXPECT(level.read() == 9 && code.global<bool[2]>("flags").read() == std::vector{false, true});
    level.read();
    level.info();
    level.address();

    const Global<int[4]> table = code.global<int[4]>("table");
    const Global<int[]> open = code.global<int[]>("table");
    EXPECT(open.size() == 4 && open.info().size == 16 && open.address() == table.address());
    EXPECT(table.slice(1, 2).read() == Ints{2, 3} && code.global<int[2][2]>("table").size() == 4);
    const int rows[2][2] = {{5, 6}, {7, 8}};
    table.write(rows);
    table.slice(0, 2).write({3, 4}, stream);
    table.slice(3, 1).write_async(Ints{9}, stream);
    table.slice(2, 1).write_async({1}, stream);
    std::array<int, 4> host{};
    table.read_into(host);
    EXPECT(host == std::array{3, 4, 1, 9});
    table.fill(1);
    table.slice(0, 1).fill_async(2, stream);
    table.read_async(std::span{host}, stream);
    EXPECT(table.read(stream) == Ints{2, 1, 1, 1} && host == std::array{2, 1, 1, 1});
    EXPECT(refused(Cause::out_of_range, [&] { table.write({1, 2}); }));
    table.size();
    table.read();
    table.info();
    table.address();
    table.slice(0, 1);

    Buffer<int> buffer;
    buffer = Buffer<int>{4, {.device = 0}};
    const Buffer<int> other{std::exchange(buffer, Buffer<int>{4})};
    int* const address = buffer;
    EXPECT(address == buffer.data() && address == buffer.address() && Buffer<int>{2}.size() == 2);
    buffer.copy_from(table);
    other.copy_from_async(buffer, stream);
    EXPECT(other.read(stream) == Ints{2, 1, 1, 1});
    other.fill(6, stream);
    other.copy_to_async(address, stream);
    table.copy_from_async(address, stream);
    EXPECT(table.read(stream) == Ints{6, 6, 6, 6});
    buffer.data();
    Buffer<int>{1}.data();

    Batch first;
    first.set(level, 1).set(table, {1, 2, 3, 4}).set(buffer, host);
    Batch batch{std::move(first)};
    EXPECT(batch.size() == 3 && !batch.empty());
    batch.submit(stream);
    EXPECT(batch.empty() && level.read(stream) == 1 && table.read() == Ints{1, 2, 3, 4} && buffer.read().at(0) == 2);
    batch.set(level, 2).clear();
    batch.submit();
    batch = Batch{};
    EXPECT(level.read() == 1);
    Batch{}.set(level, 3).submit();
    EXPECT(level.read() == 3);
    batch.size();
    batch.empty();
}

// Each stands for the device's `Knobs`, with a member that cuload cannot treat as a plain scalar.
struct WithAtomic {
    std::atomic<int> mode;
    float gain;
};
struct WithBits {
    int mode : 8 = 0;
    int rest : 24 = 0;
    float gain = 0;
};
union Word {
    int number;
    float real;
};
struct WithUnion {
    Word mode;
    float gain;
};
struct WithConst {
    const int mode;
    const float gain;
};
struct WithVolatile {
    volatile int mode;
    float gain;
};
struct WithConstructor {
    explicit WithConstructor(float start) : gain{start} {}
    int mode = 0;
    float gain;
};

// With an initialiser, since this release and GCC 12 did not compile `global` of a trivial struct with such members.
struct WithLanes {
    Lanes lanes;
    float gain = 0;
};
struct PlainLanes {
    Lanes lanes;
    float gain;
};
struct NestedLanes {
    PlainLanes inner;
    float gain = 0;
};

template <class Host>
void round_trip(const Module& code, std::string_view name) {
    const Global<Host> variable = code.global<Host>(name);
    const Host value = variable.read();
    variable.write(value);
    Batch{}.set(variable, value).submit();
    EXPECT(value.gain == 0.5F && code.global<Knobs>(name).read().mode == 3 &&
           code.find_global<Host[]>(name)->size() == 1);
}

void host_types(const Module& code) {
    for (const char* name : {"knobs", "unrecorded"}) {
        EXPECT(static_cast<void*>(code.global<WithAtomic>(name).address()) == code.global<Knobs>(name).address());
        round_trip<WithUnion>(code, name);
        round_trip<WithConst>(code, name);
        round_trip<WithVolatile>(code, name);
        round_trip<WithConstructor>(code, name);
    }
    round_trip<WithBits>(code, "unrecorded");

    const Module wide = Module::load(save("wide.cu", R"(struct Wide { float4 lanes; float gain; };
struct Nested { Wide inner; float gain; };
__device__ Wide wide = {{1, 2, 3, 4}, 5};
__device__ Nested nested = {{{1, 2, 3, 4}, 5}, 6};
__global__ void take(Wide) {})"));
    EXPECT(wide.global<WithLanes>("wide").read().lanes[2] == 3 &&
           wide.kernel<void(WithLanes)>("take").info().params.at(0).size == 32);
    EXPECT(wide.global<NestedLanes>("nested").read().inner.gain == 5);
    EXPECT(wide.kernel<void(PlainLanes)>("take").info().params.at(0).size == 32);
}

void kernels(const Module& code) {
    const Kernel<void(float*, float)> scale = code.kernel<void(float*, float)>("scale");
    const AnyKernel any = scale;
    const Buffer<float> values{2};
    values.fill(1);
    std::array<CUlaunchAttribute, 1> priority{};
    priority[0].id = CU_LAUNCH_ATTRIBUTE_PRIORITY;
    scale({.grid = {1, 1},
           .block = 2,
           .cluster = {},
           .shared_bytes = 16,
           .stream = stream,
           .cooperative = false,
           .attributes = priority},
          values, 2.0F);
    code.kernel<void(float*, float)>("scale")({}, values.data(), 3);
    float* const data = values;
    const float factor = 5;
    const void* const arguments[] = {&data, &factor};
    any.launch({.block = 2}, arguments);
    EXPECT(values.read() == Floats{30, 10} && any.info().name == "scale" && AnyKernel{any}.native() == scale.native());

    any.reserve_shared_bytes(1024);
    AnyKernel{any}.set_shared_carveout(50);
    const KernelAttributes attributes = any.attributes();
    const auto [registers, threads, static_shared, dynamic_shared, local, constant, carveout] = attributes;
    EXPECT(registers > 0 && threads >= 32 && static_shared == 0 && dynamic_shared >= 1024 && carveout == 50);
    EXPECT(attributes.registers == registers && attributes.max_threads_per_block == threads &&
           attributes.static_shared_bytes == static_shared && attributes.max_dynamic_shared_bytes == dynamic_shared &&
           attributes.local_bytes == local && attributes.constant_bytes == constant &&
           attributes.shared_carveout == carveout);
    const auto [grid, block] = any.best_occupancy();
    EXPECT(grid > 0 && block > 0 && any.best_occupancy(16).grid > 0 && AnyKernel{any}.best_occupancy().block == block);
    EXPECT(any.max_blocks_per_multiprocessor(32) > 0 && AnyKernel{any}.max_blocks_per_multiprocessor({8, 4}, 16) > 0);
    any.info();
    any.attributes();
    any.native();
    any.best_occupancy();
    any.max_blocks_per_multiprocessor(32);

    if (system_info().devices.at(0).arch.sm() < 90) return;
    any.allow_large_clusters();
    EXPECT(any.max_active_clusters({.grid = 2, .cluster = 2}) > 0);
    any.max_active_clusters({.grid = 2, .cluster = 2});
}

/// The plugin holds its image until the next reload, so all of these point at live memory.
void references_into(const Plugin& plugin) {
    Names fields;
    for (const Field& field : plugin.image().variable("knobs").layout->fields) fields.push_back(field.name);
    EXPECT(fields == Names{"mode", "gain"});
    const Variable* const level = &plugin.image().variable("level");
    const KernelInfo* const scale = &plugin.image().kernel("scale");
    const Parameter& factor = plugin.image().kernel("scale").params.at(1);
    const KernelInfo& only = plugin.image().symbols().kernels.front();
    const std::string_view name = plugin.image().name();
    const std::span<const std::byte> bytes = plugin.image().bytes();
    const std::string* const log = &plugin.image().log();
    const Names* const warnings = &plugin.image().warnings();
    const Names* const headers = &plugin.image().headers();
    const Image image = plugin.image();
    EXPECT(level->size == 4 && scale->name == "scale" && factor.size == 4 && only.name == "scale");
    EXPECT(name == image.name() && std::ranges::equal(bytes, image.bytes()) && *log == image.log());
    EXPECT(*warnings == image.warnings() && *headers == image.headers());
}

void plugins() {
    const Path file = save("plugin.cu", knobs_source + "__device__ int grows[1]; __device__ int goes;");
    const auto keep_front = [](const Migration& change) {
        const auto& [from, to, old_value, new_value] = change;
        EXPECT(from.size == 4 && to.size == 8 && change.from.name == change.to.name);
        EXPECT(change.old_value.size() == 4 && change.new_value.size() == 8);
        std::ranges::copy(old_value, new_value.begin());
        return true;
    };
    Plugin first{file, {.load = {.device = 0}, .reset = {"level"}, .migrate = keep_front, .watch = false}};
    Plugin plugin{std::move(first)};
    references_into(plugin);
    const Global<int> level = plugin.global<int>("level");
    level.write(1);
    plugin.global<int[]>("grows").write({5});
    const Module pinned = plugin.pin();
    const Image before = plugin.image();
    EXPECT(plugin.generation() == 1 && plugin.native() == pinned.native() && !plugin.poll());

    save("plugin.cu", knobs_source + "__device__ int grows[2]; __device__ int comes;");
    const ReloadEvent event = plugin.reload();
    EXPECT(event.ok() && !event.error && event.generation == 2 && !event.message().empty() && event.warnings.empty());
    EXPECT(event.migrated == Names{"grows"} && event.added == Names{"comes"} && event.dropped == Names{"goes"});
    EXPECT(std::ranges::count(event.carried, "table") == 1 && event.compile_ms >= 0 && event.swap_ms >= 0);
    const auto& [name, reason] = event.reset.at(0);
    EXPECT(name == "level" && event.reset[0].name == name && event.reset[0].reason == reason && !reason.empty());
    EXPECT(level.read() == 7 && pinned.global<int>("level").read() == 1 &&
           plugin.global<int[]>("grows").read() == Ints{5, 0});
    EXPECT(before.variable("grows").size == 4 && plugin.image().variable("grows").size == 8);
    references_into(plugin);
    event.message();
    plugin.generation();
    plugin.native();
    plugin.image();
    event.ok();
    plugin.poll();
    plugin.reload();
    plugin.pin();

    save("plugin.cu", "nonsense");
    EXPECT(plugin.reload().error->cause() == Cause::compile_failed && level.read() == 7);

    const std::vector<Path> both{"caller.cu", "callee.cu"};
    EXPECT(Plugin{both}.generation() == 1 && Plugin{both}.reload().ok() && !Plugin{both}.poll());
    EXPECT(Plugin{both}.pin().native() && Plugin{both}.native());
    const Image& outliving = Plugin{both, {.watch = false}}.image();
    EXPECT(outliving.kernels().at(0).name == "call");

    plugin = Plugin{save("watched.cu", "__device__ int level = 1;")};
    save("watched.cu", "__device__ int level = 2;");
    for (int tries = 0; tries < 6000 && !plugin.poll(); ++tries)
        std::this_thread::sleep_for(std::chrono::milliseconds{10});
    EXPECT(plugin.global<int>("level").read() == 2);
}

}  // namespace

int main(int, char** argv) try {
    errors();
    enumerations();
    values();
    machine();
    symbols();
    images(argv[1]);
    compiling();
    building();
    empty_handles();
    std::puts("host: ok");
    if (system_info().devices.empty()) return 0;

    modules(argv[1]);
    const Module code = Module::load(save("knobs.cu", knobs_source));
    variables(code);
    host_types(code);
    kernels(code);
    plugins();
    std::puts("device: ok");
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
