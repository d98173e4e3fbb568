#include <cuload/cuload.h>

#include "fake/clean.hpp"

FAKE_TEST("an import is refused if it, or what it points at, is of another type than its owner's") {
    const Folder folder;
    const Module owner = Module::load(
        folder.write("owner.cu", "struct P { float gain; int mode; const float* table; }; __device__ P p;"));
    const auto load = [&](const std::string& declaration, const auto& memory) {
        return Module::load(
            folder.write("user.cu", declaration + " __global__ void k(const void** out) { *out = &p; }"),
            {.imports = {{"p", memory}}});
    };
    const auto p = owner.global<std::byte[]>("p");
    const auto declared = [](const std::string& members) {
        return "struct P {" + members + "}; extern __device__ P p;";
    };
    load(declared("float gain; unsigned mode; void* table;"), p);
    load("extern __device__ unsigned char p[16];", p);
    CHECK_REFUSED(load(declared("int mode; float gain; const float* table;"), p), type_mismatch, "'mode'",
                  "unsigned char");
    CHECK_REFUSED(load(declared("float gain; int mode; double* table;"), p), type_mismatch, "'table' points at");

    load("extern __device__ float p[];", Buffer<float>{4});
    CHECK_REFUSED(load("extern __device__ float p[];", Buffer<int>{4}), type_mismatch, "4-byte signed integer");
}

FAKE_TEST("a variable that is const in its source is read, and no write reaches it") {
    const Folder folder;
    const Module code =
        Module::load(folder.write("a.cu",
                                  "const float gain = 2; __device__ const int table[2] = {1, 2}; __constant__ int mode;"
                                  "__global__ void k(float* p, int i) { *p = gain * table[i] * mode; }"),
                     {.compile = {.compiler = Compiler::nvrtc}});
    const auto gain = code.global<float>("gain");
    const float three = 3;
    CHECK_REFUSED(gain.write(3), invalid_argument, "gain cannot be written", "const");
    CHECK_REFUSED(gain.copy_from(Buffer<float>{1}), invalid_argument, "cannot be written");
    CHECK_REFUSED(code.write("gain", &three, sizeof three), invalid_argument, "cannot be written");
    CHECK_REFUSED(Batch{}.set(gain, 3).submit(), invalid_argument, "cannot be written");
    CHECK_REFUSED(code.global<int>("table[1]").write(3), invalid_argument, "cannot be written");
    CHECK(gain.read() == 2);
    code.global<int>("mode").write(1);
}

FAKE_TEST("C gives its types as text, which is checked as C++'s are") {
    const Folder folder;
    const std::string file =
        folder.write("a.cu", R"(struct P { float gain; int sizes[3]; }; __device__ P both[2]; __device__ float bias;
        extern "C" __global__ void k(const float* in, uchar4* out, float by, size_t n, P p) {})");
    cuload_module* const module = cuload_module_load(file.c_str(), nullptr, nullptr);
    const auto outcome = [&](auto look_up, auto release, const char* name, const char* type) {
        cuload_error* error = nullptr;
        release(look_up(module, name, type, &error));
        std::string cause = cuload_error_cause(error);
        cuload_error_free(error);
        return cause;
    };
    const auto global = [&](const char* name, const char* type) {
        return outcome(cuload_module_global_as, cuload_global_free, name, type);
    };
    const auto kernel = [&](const char* types) {
        return outcome(cuload_module_kernel_as, cuload_kernel_free, "k", types);
    };

    CHECK(global("bias", "float").empty());
    CHECK(global("both", "{float, int32_t[3]}[]").empty());
    CHECK(global("both[1].sizes", "unsigned int[3]").empty());
    CHECK(global("bias", "int") == "type_mismatch");
    CHECK(global("both", "{int[3], float}[2]") == "type_mismatch");
    CHECK(kernel("const float *, uint8_t*, float, size_t, {float, int[3]}").empty());
    CHECK(kernel("void*, void*, float, uint64_t, {float, int, int, int}").empty());
    CHECK(kernel("float*, uchar4*, int, size_t, {float, int[3]}") == "type_mismatch");
    CHECK(kernel("double*, uchar4*, float, size_t, {float, int[3]}") == "type_mismatch");
    CHECK(kernel("") == "type_mismatch");
    for (const char* const wrong :
         {"", "flaot", "float[0]", "{float", "{}", "void", "float)", "float[4294967295][4294967295]"})
        CHECK(global("bias", wrong) == "invalid_argument");
    CHECK(kernel("float*, {uchar4*") == "invalid_argument");
    cuload_module_free(module);
}
