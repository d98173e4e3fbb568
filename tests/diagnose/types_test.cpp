#include "diagnose/types.hpp"

#include <algorithm>

#include "harness/harness.hpp"

namespace {

template <class T>
void use_as(const Image& image, std::string_view name) {
    detail::check_variable_type(image.variable(name), detail::variable_type<T>, image.name());
}

template <class Signature>
void call_as(const Image& image, std::string_view name) {
    const auto types = detail::parameter_types(static_cast<Signature*>(nullptr));
    detail::check_signature(image.kernel(name), detail::HostSignature(types.begin(), types.end()), image.name());
}

enum class Mode { off, on };

struct Params {
    float gain = 1;
    Mode mode = Mode::on;
    const float* source = nullptr;
};

struct Swapped {
    int mode;
    float gain;
    const float* source;
};

struct Narrowed {
    float gain;
    short mode;
    const float* source;
};

struct alignas(16) Colour {
    float r, g, b, a;
};

struct Light {
    float power;
    Colour colour;
};

struct UnalignedLight {
    float power;
    float colour[4];
    float padding[3];
};

struct PaddedLight {
    float power;
    float padding[3];
    float colour[4];
};

// Types whose members cannot all be found. They must compile, and are held only to what can be seen.
struct Base {
    float gain;
};

struct Derived : Base {
    int mode;
    const float* source;
};

struct WithUnion {
    float gain;
    union {
        int mode;
        float other;
    };
    unsigned long long source;
};

struct Tag {
    Tag() = default;
    Tag(const char* /*text*/) { FAIL("a constructor was called with a made-up pointer"); }
    float value;
};

struct WithConstructor {
    Tag gain;
    int mode;
    const float* source;
};

class Opaque {
public:
    double first() const { return values_[0]; }

private:
    double values_[2]{1, 2};
};

}  // namespace

TEST_CASE("a variable refuses a host type of the wrong size or kind, giving both sides") {
    const Image image = built_image("variables.ptx");
    use_as<float[18][2]>(image, "table");
    use_as<std::byte[]>(image, "precise");
    use_as<Swapped>(image, "unrecorded");
    CHECK_REFUSED(use_as<double[36]>(image, "table"), type_mismatch, "144 bytes", "288", "double[36]");
    CHECK_REFUSED(use_as<int[]>(image, "pixels"), type_mismatch, "111 bytes", "4-byte");
    CHECK_REFUSED(use_as<float>(image, "negative"), type_mismatch, ".u32", "float");
    CHECK_REFUSED(use_as<int>(built_image("basic.ptx"), "bias"), type_mismatch, ".f32", "as int");
    CHECK_REFUSED(use_as<float[2]>(image, "precise"), type_mismatch, ".f64");
}

TEST_CASE("a signature is checked for count, sizes and float against integer, and both are printed") {
    for (const char* const file : {"names.ptx", "names.cubin"}) {
        const Image image = built_image(file);
        call_as<void(float*, float)>(image, "scale");
        CHECK_REFUSED(call_as<void(float*)>(image, "scale"), type_mismatch, "2 parameters, not 1",
                      "device: scale(float*, float)", "host:   scale(float*)");
        CHECK_REFUSED((call_as<void(float*, double)>(image, "scale")), type_mismatch, "parameter 2 is 4 bytes",
                      "double is 8");
        CHECK_REFUSED((call_as<void(float*, int)>(image, "scale")), type_mismatch, "parameter 2 is .f32");
    }
}

TEST_CASE("a recorded layout survives every format, and catches a mismatch of the same size") {
    const CompileOptions options{.arch = "sm_90"};
    for (const Image& image :
         {built_image("variables.ptx"), built_image("variables.cubin"), built_image("variables.fatbin"),
          build(built_image("variables_lto.fatbin"), "sm_90"), compile_file(built("variables.cu"), options)}) {
        CAPTURE(image.name());
        CHECK(present(image.variable("params").layout).fields.at(2) == Field{"source", 8, 8, Kind::pointer, 8});
        use_as<Params>(image, "params");
        use_as<Light>(image, "light");
        use_as<float[]>(image, "weights");
        use_as<std::array<float, 8>>(image, "weights");
        use_as<std::byte[16]>(image, "params");
        CHECK_REFUSED(use_as<Swapped>(image, "params"), type_mismatch, "field 'gain'", "float at offset 0",
                      "signed integer");
        CHECK_REFUSED(use_as<Narrowed>(image, "params"), type_mismatch, "field 'mode'", "4-byte", "2-byte");
        CHECK_REFUSED(use_as<UnalignedLight>(image, "light"), type_mismatch, "field 'colour'", "offset 16");
        CHECK_REFUSED(use_as<PaddedLight>(image, "light"), type_mismatch, "aligned to 16");
        CHECK_REFUSED(use_as<int[8]>(image, "weights"), type_mismatch, "4-byte float", "4-byte signed integer");
        CHECK_REFUSED(use_as<double[2]>(image, "params"), type_mismatch, "field 'gain'", "8-byte float");
    }
}

TEST_CASE("a host type that cannot be looked into is held to its size and alignment") {
    const Image image = built_image("variables.cubin");
    CHECK_NOTHROW(use_as<Derived>(image, "params"));
    CHECK_NOTHROW(use_as<WithUnion>(image, "params"));
    CHECK_NOTHROW(use_as<Opaque>(image, "params"));
    CHECK_NOTHROW(use_as<WithConstructor>(image, "params"));
    CHECK_REFUSED(use_as<Opaque[2]>(image, "light"), type_mismatch, "32-byte", "16-byte");
}

namespace {

std::string scalars_of(const Layout& layout) {
    std::string text;
    for (const Field& each : layout.scalars)
        text += each.name + '@' + std::to_string(each.offset) + to_string(each.kind).front() + ' ';
    return text;
}

template <class Size, class Weight = double>
struct Scene {
    struct {
        float power;
        float colour[3];
    } lights[2];
    Size size[3];
    struct Unlisted {
        int count;
        Weight weight;
        bool on;
        const float* source;
    } unlisted;
};

}  // namespace

TEST_CASE("nested structs, vectors and arrays are recorded down to their scalars") {
    for (const Image& image : {built_image("layouts.ptx"), built_image("layouts_rdc.cubin"),
                               compile_file(built("layouts.cu"), {.arch = "sm_90"})}) {
        CAPTURE(image.name());
        const auto scalars = [&](std::string_view name) { return scalars_of(present(image.variable(name).layout)); };
        CHECK(scalars("key") == "power@0f colour.x@4f colour.y@8f colour.z@12f ");
        CHECK(
            scalars("scene").ends_with("lights[1].colour.z@28f size.x@32s size.y@36s size.z@40s unlisted.0@48s "
                                       "unlisted.1@56f unlisted.2@64u unlisted.3@72p "));
        CHECK(scalars("partly") == "size.y@36s unlisted.weight@56f ");
        CHECK(scalars("unsure") == "@0s ");
        CHECK(scalars("awkward") == "bits@0s holder@4s large@12s ");
        CHECK(present(image.variable("scene").layout).fields.size() == 3);
        CHECK(std::ranges::count(image.variables(), false, &Variable::internal) == 5);

        use_as<Scene<int>>(image, "scene");
        use_as<Scene<int>>(image, "partly");
        CHECK_REFUSED(use_as<Scene<float>>(image, "scene"), type_mismatch, "field 'size.x'", "4-byte float");
        CHECK_REFUSED((use_as<Scene<int, long>>(image, "scene")), type_mismatch, "field 'unlisted.", "offset 56");
        call_as<void(std::array<float, 4>, float*)>(image, "lit");
        CHECK_REFUSED((call_as<void(std::array<int, 4>, float*)>(image, "lit")), type_mismatch, "parameter 1",
                      "field 'power'");
        call_as<void(Scene<int>::Unlisted, float*)>(image, "shade");
        CHECK_REFUSED((call_as<void(Scene<int, long>::Unlisted, float*)>(image, "shade")), type_mismatch,
                      "parameter 1");
    }
}

TEST_CASE("a signature that lacks Triton's scratch pointers is told of them") {
    const Image image = Image::from_file(CULOAD_SAMPLES "/triton_add.ptx");
    CHECK_REFUSED((call_as<void(float*, float*, float*, int)>(image, "add")), type_mismatch,
                  "Triton adds scratch pointers");
}
