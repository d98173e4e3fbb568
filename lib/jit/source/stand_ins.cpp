#include "jit/source/stand_ins.hpp"

#include <fmt/core.h>

#include "support/lazy.hpp"
#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// `NAME VALUE;NAME VALUE`. libcu++ defines many of the same, and may come before or after.
std::string macros(std::string_view list) {
    std::string text = "#pragma nv_diag_suppress 47\n";  // a macro is defined again
    for (const std::string_view macro : split(list, ';'))
        text += fmt::format("#ifndef {}\n#define {}\n#endif\n", macro.substr(0, macro.find_first_of(" (")), macro);
    return text;
}

std::string in_std(std::string_view names) {
    std::string text = "namespace std {\n";
    for (const std::string_view name : split(names, ' ')) text += fmt::format("using ::{};\n", name);
    return text + "}\n";
}

/// The 64-bit ones are `long long`, as libcu++ and cooperative groups declare them under NVRTC.
std::string integer_types() {
    struct Width {
        int bits;
        std::string_view type, signed_max, unsigned_max, suffix;
    };
    constexpr Width widths[] = {{8, "char", "127", "255", ""},
                                {16, "short", "32767", "65535", ""},
                                {32, "int", "2147483647", "4294967295U", ""},
                                {64, "long long", "9223372036854775807LL", "18446744073709551615ULL", "LL"}};
    std::string text;
    for (const auto& [bits, type, signed_max, unsigned_max, suffix] : widths) {
        // The fast types are left out: they differ in size between libcu++ and the host.
        for (const std::string_view kind : {"int", "int_least"}) {
            text += fmt::format("typedef signed {0} {1}{2}_t;\ntypedef unsigned {0} u{1}{2}_t;\n", type, kind, bits);
            text += in_std(fmt::format("{0}{1}_t u{0}{1}_t", kind, bits));
        }
        text += macros(fmt::format(
            "INT{0}_MAX {1};INT{0}_MIN (-{1} - 1);UINT{0}_MAX {2};INT{0}_C(n) n{3};UINT{0}_C(n) n{4}", bits, signed_max,
            unsigned_max, bits == 64 ? "##LL" : "", bits < 32 ? "" : fmt::format("##U{}", suffix)));
    }
    return text + "typedef int64_t intptr_t, intmax_t;\ntypedef uint64_t uintptr_t, uintmax_t;\n" +
           in_std("intptr_t uintptr_t intmax_t uintmax_t size_t") +
           macros("SIZE_MAX UINT64_MAX;UINTPTR_MAX UINT64_MAX;PTRDIFF_MAX INT64_MAX");
}

std::string maths() {
    constexpr std::string_view functions =
        "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp2 expm1 fabs fdim floor "
        "fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf "
        "nan "
        "nearbyint nextafter pow remainder remquo rint round scalbn sin sinh sqrt tan tanh tgamma trunc";
    return in_std(functions) + in_std(replace_all(functions, " ", "f ") + 'f') +
           in_std("abs isfinite isinf isnan signbit") +
           macros(
               "INFINITY (1.0F / 0.0F);HUGE_VALF (1.0F / 0.0F);HUGE_VAL (1.0 / 0.0);"
               "NAN (-(0.0F / 0.0F));M_E 2.7182818284590452354;M_LOG2E 1.4426950408889634074;"
               "M_LOG10E 0.43429448190325182765;M_LN2 0.69314718055994530942;M_LN10 2.30258509299404568402;"
               "M_PI 3.14159265358979323846;M_PI_2 1.57079632679489661923;M_PI_4 0.78539816339744830962;"
               "M_1_PI 0.31830988618379067154;M_2_PI 0.63661977236758134308;M_2_SQRTPI 1.12837916709551257390;"
               "M_SQRT2 1.41421356237309504880;M_SQRT1_2 0.70710678118654752440");
}

std::vector<Header> make_stand_ins() {
    // Each is <NAME.h> and <cNAME>.
    const std::pair<std::string_view, std::string> c_headers[] = {
        {"assert", ""},
        {"float",
         macros("FLT_RADIX 2;FLT_MANT_DIG 24;FLT_DIG 6;FLT_MIN_EXP (-125);FLT_MAX_EXP 128;"
                "FLT_MAX 3.40282346638528859812e+38F;FLT_MIN 1.17549435082228750797e-38F;"
                "FLT_EPSILON 1.1920928955078125e-7F;DBL_MANT_DIG 53;DBL_DIG 15;DBL_MIN_EXP (-1021);DBL_MAX_EXP 1024;"
                "DBL_MAX 1.79769313486231570815e+308;DBL_MIN 2.22507385850720138309e-308;"
                "DBL_EPSILON 2.22044604925031308085e-16")},
        {"limits",
         macros("CHAR_BIT 8;SCHAR_MIN (-128);SCHAR_MAX 127;UCHAR_MAX 255;CHAR_MIN ((char)-1 < 0 ? -128 : 0);"
                "CHAR_MAX ((char)-1 < 0 ? 127 : 255);SHRT_MIN (-SHRT_MAX - 1);SHRT_MAX 0x7fff;USHRT_MAX 0xffff;"
                "INT_MIN (-INT_MAX - 1);INT_MAX 0x7fffffff;UINT_MAX 0xffffffffU;LONG_MIN (-LONG_MAX - 1);"
                "LONG_MAX 0x7fffffffffffffffL;ULONG_MAX 0xffffffffffffffffUL;LLONG_MIN (-LLONG_MAX - 1);"
                "LLONG_MAX 0x7fffffffffffffffLL;ULLONG_MAX 0xffffffffffffffffULL")},
        {"math", maths()},
        {"stdbool", ""},
        {"stddef",
         in_std("size_t ptrdiff_t") + macros("offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))")},
        {"stdint", integer_types()},
        {"stdio", in_std("printf size_t")},
        {"stdlib", in_std("malloc free abs labs llabs size_t")},
        {"string", in_std("memcpy memset size_t")},
    };
    std::vector<Header> headers{
        {"limits", "#pragma once\n#include <cuda/std/limits>\nnamespace std { using ::cuda::std::numeric_limits; }\n"}};
    for (const auto& [name, text] : c_headers) {
        const std::string guarded =
            fmt::format("#ifndef CULOAD_STAND_IN_{0}\n#define CULOAD_STAND_IN_{0}\n{1}#endif\n", name, text);
        headers.push_back({fmt::format("{}.h", name), guarded});
        headers.push_back({fmt::format("c{}", name), guarded});
    }
    return headers;
}

}  // namespace

const std::vector<Header>& stand_in_headers() { return immortal<Lazy<std::vector<Header>>>().get(make_stand_ins); }

}  // namespace cuload::detail
