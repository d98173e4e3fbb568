// For device code: nvcc, NVRTC or clang, C++17 or later. It includes nothing.
//
//     struct Params { float gain; int mode; };
//     __constant__ Params params;
//     CULOAD_LAYOUT(params, gain, mode);
//
// The line records the variable's type in the image, for `global<T>` and reloads to check. Write it in the
// variable's own namespace, and list up to 32 direct members, or none. For an array it describes an element.

#ifndef CULOAD_LAYOUT_CUH
#define CULOAD_LAYOUT_CUH

namespace cuload_layout {

using Word = unsigned long long;

// Traits are enums because NVRTC turns static constexpr members into device variables.
// The numbers are those of cuload::Kind.
template <class T>
struct KindOf {
    enum { value = __is_enum(T) ? 4 : 0 };
};
template <class T>
struct KindOf<T*> {
    enum { value = 5 };
};
template <class R, class... A>
struct KindOf<R (*)(A...)> {
    enum { value = 6 };
};

#define CULOAD_KIND_(type, kind) \
    template <>                  \
    struct KindOf<type> {        \
        enum { value = kind };   \
    }
CULOAD_KIND_(float, 1);
CULOAD_KIND_(double, 1);
CULOAD_KIND_(signed char, 2);
CULOAD_KIND_(short, 2);
CULOAD_KIND_(int, 2);
CULOAD_KIND_(long, 2);
CULOAD_KIND_(long long, 2);
CULOAD_KIND_(bool, 3);
CULOAD_KIND_(unsigned char, 3);
CULOAD_KIND_(unsigned short, 3);
CULOAD_KIND_(unsigned, 3);
CULOAD_KIND_(unsigned long, 3);
CULOAD_KIND_(unsigned long long, 3);
CULOAD_KIND_(char, 4);
#undef CULOAD_KIND_

template <class T>
struct Unqualified {
    using Type = T;
};
template <class T>
struct Unqualified<const T> {
    using Type = T;
};
template <class T>
struct Unqualified<volatile T> {
    using Type = T;
};
template <class T>
struct Unqualified<const volatile T> {
    using Type = T;
};
template <class T>
struct Unqualified<T* __restrict__> {
    using Type = T*;
};

template <class T>
struct ElementOf : Unqualified<T> {};
template <class T>
struct ElementOf<T&> : ElementOf<T> {};
template <class T, decltype(sizeof 0) N>
struct ElementOf<T[N]> : ElementOf<T> {};
template <class T>
using Element = typename ElementOf<T>::Type;

// Stored format 1. Words: magic, field count, size, alignment, kind; then offset, size, kind and element
// size for each field. The text is the variable's name and the fields' names, separated by commas.
template <int Fields, int TextBytes>
struct Record {
    Word words[5 + 4 * Fields];
    char text[TextBytes];
};

}  // namespace cuload_layout

#ifdef __CUDACC_RTC__
#define CULOAD_OFFSET_(type, field) __INTADDR__(&((type*)0)->field)
#else
#define CULOAD_OFFSET_(type, field) __builtin_offsetof(type, field)
#endif

// The extra parentheses are for __managed__ variables, which decltype takes in no other way.
#define CULOAD_TYPE_(variable) ::cuload_layout::Element<decltype((variable))>
#define CULOAD_FIELD_TYPE_(variable, field) ::cuload_layout::Element<decltype(CULOAD_TYPE_(variable)::field)>
#define CULOAD_FIELD_(variable, field)                                                   \
    , static_cast<::cuload_layout::Word>(CULOAD_OFFSET_(CULOAD_TYPE_(variable), field)), \
        sizeof(decltype(CULOAD_TYPE_(variable)::field)),                                 \
        ::cuload_layout::KindOf<CULOAD_FIELD_TYPE_(variable, field)>::value,             \
        sizeof(CULOAD_FIELD_TYPE_(variable, field))

#define CULOAD_FIELDS_0(v)
#define CULOAD_FIELDS_1(v, f) CULOAD_FIELD_(v, f)
#define CULOAD_FIELDS_2(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_1(v, __VA_ARGS__)
#define CULOAD_FIELDS_3(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_2(v, __VA_ARGS__)
#define CULOAD_FIELDS_4(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_3(v, __VA_ARGS__)
#define CULOAD_FIELDS_5(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_4(v, __VA_ARGS__)
#define CULOAD_FIELDS_6(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_5(v, __VA_ARGS__)
#define CULOAD_FIELDS_7(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_6(v, __VA_ARGS__)
#define CULOAD_FIELDS_8(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_7(v, __VA_ARGS__)
#define CULOAD_FIELDS_9(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_8(v, __VA_ARGS__)
#define CULOAD_FIELDS_10(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_9(v, __VA_ARGS__)
#define CULOAD_FIELDS_11(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_10(v, __VA_ARGS__)
#define CULOAD_FIELDS_12(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_11(v, __VA_ARGS__)
#define CULOAD_FIELDS_13(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_12(v, __VA_ARGS__)
#define CULOAD_FIELDS_14(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_13(v, __VA_ARGS__)
#define CULOAD_FIELDS_15(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_14(v, __VA_ARGS__)
#define CULOAD_FIELDS_16(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_15(v, __VA_ARGS__)
#define CULOAD_FIELDS_17(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_16(v, __VA_ARGS__)
#define CULOAD_FIELDS_18(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_17(v, __VA_ARGS__)
#define CULOAD_FIELDS_19(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_18(v, __VA_ARGS__)
#define CULOAD_FIELDS_20(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_19(v, __VA_ARGS__)
#define CULOAD_FIELDS_21(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_20(v, __VA_ARGS__)
#define CULOAD_FIELDS_22(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_21(v, __VA_ARGS__)
#define CULOAD_FIELDS_23(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_22(v, __VA_ARGS__)
#define CULOAD_FIELDS_24(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_23(v, __VA_ARGS__)
#define CULOAD_FIELDS_25(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_24(v, __VA_ARGS__)
#define CULOAD_FIELDS_26(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_25(v, __VA_ARGS__)
#define CULOAD_FIELDS_27(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_26(v, __VA_ARGS__)
#define CULOAD_FIELDS_28(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_27(v, __VA_ARGS__)
#define CULOAD_FIELDS_29(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_28(v, __VA_ARGS__)
#define CULOAD_FIELDS_30(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_29(v, __VA_ARGS__)
#define CULOAD_FIELDS_31(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_30(v, __VA_ARGS__)
#define CULOAD_FIELDS_32(v, f, ...) CULOAD_FIELD_(v, f) CULOAD_FIELDS_31(v, __VA_ARGS__)

#define CULOAD_COUNT_(v, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, f17, f18, f19, f20, \
                      f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, f32, n, ...)                           \
    n
#define CULOAD_FIRST_(v, ...) v
#define CULOAD_RECORD_(variable, count, text, ...)                                                      \
    __device__ ::cuload_layout::Record<count, sizeof(text)> variable##_cuload_layout = {                \
        {0x3154554f59414c43ULL, count, sizeof(CULOAD_TYPE_(variable)), alignof(CULOAD_TYPE_(variable)), \
         ::cuload_layout::KindOf<CULOAD_TYPE_(variable)>::value CULOAD_FIELDS_##count(__VA_ARGS__)},    \
        text}
#define CULOAD_EXPAND_(...) CULOAD_RECORD_(__VA_ARGS__)

#define CULOAD_LAYOUT(...)                                                                                            \
    CULOAD_EXPAND_(CULOAD_FIRST_(__VA_ARGS__, 0),                                                                     \
                   CULOAD_COUNT_(__VA_ARGS__, 32, 31, 30, 29, 28, 27, 26, 25, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, \
                                 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 0),                                \
                   #__VA_ARGS__, __VA_ARGS__)

#endif
