namespace std {
using ::acos, ::acosf, ::acosh, ::acoshf, ::asin, ::asinf, ::asinh, ::asinhf, ::atan, ::atanf, ::atan2, ::atan2f,
    ::atanh, ::atanhf, ::cbrt, ::cbrtf, ::ceil, ::ceilf, ::copysign, ::copysignf, ::cos, ::cosf, ::cosh, ::coshf, ::erf,
    ::erff, ::erfc, ::erfcf, ::exp, ::expf, ::exp2, ::exp2f, ::expm1, ::expm1f, ::fabs, ::fabsf, ::fdim, ::fdimf,
    ::floor, ::floorf, ::fma, ::fmaf, ::fmax, ::fmaxf, ::fmin, ::fminf, ::fmod, ::fmodf, ::frexp, ::frexpf, ::hypot,
    ::hypotf, ::ilogb, ::ilogbf, ::ldexp, ::ldexpf, ::lgamma, ::lgammaf, ::llrint, ::llrintf, ::llround, ::llroundf,
    ::log, ::logf, ::log10, ::log10f, ::log1p, ::log1pf, ::log2, ::log2f, ::logb, ::logbf, ::lrint, ::lrintf, ::lround,
    ::lroundf, ::modf, ::modff, ::nan, ::nanf, ::nearbyint, ::nearbyintf, ::nextafter, ::nextafterf, ::pow, ::powf,
    ::remainder, ::remainderf, ::remquo, ::remquof, ::rint, ::rintf, ::round, ::roundf, ::scalbn, ::scalbnf, ::sin,
    ::sinf, ::sinh, ::sinhf, ::sqrt, ::sqrtf, ::tan, ::tanf, ::tanh, ::tanhf, ::tgamma, ::tgammaf, ::trunc, ::truncf,
    ::abs, ::isfinite, ::isinf, ::isnan, ::signbit;
}

#if !defined(NAN) && __cplusplus >= 201402L
// In a kernel, the division would be left to the GPU, whose NaN has other bits.
__device__ constexpr float cuload_nan() {
    constexpr float nan = -(0.0F / 0.0F);
    return nan;
}
#define NAN (::cuload_nan())
#elif !defined(NAN)
#define NAN (-(0.0F / 0.0F))
#endif

// Source for NVRTC often defines these itself, as floats, and keeps its own.
#ifndef INFINITY
#define INFINITY (1.0F / 0.0F)
#endif
#ifndef HUGE_VALF
#define HUGE_VALF (1.0F / 0.0F)
#endif
#ifndef HUGE_VAL
#define HUGE_VAL (1.0 / 0.0)
#endif
#ifndef M_E
#define M_E 2.7182818284590452354
#endif
#ifndef M_LOG2E
#define M_LOG2E 1.4426950408889634074
#endif
#ifndef M_LOG10E
#define M_LOG10E 0.43429448190325182765
#endif
#ifndef M_LN2
#define M_LN2 0.69314718055994530942
#endif
#ifndef M_LN10
#define M_LN10 2.30258509299404568402
#endif
#ifndef M_PI
#define M_PI 3.14159265358979323846
#endif
#ifndef M_PI_2
#define M_PI_2 1.57079632679489661923
#endif
#ifndef M_PI_4
#define M_PI_4 0.78539816339744830962
#endif
#ifndef M_1_PI
#define M_1_PI 0.31830988618379067154
#endif
#ifndef M_2_PI
#define M_2_PI 0.63661977236758134308
#endif
#ifndef M_2_SQRTPI
#define M_2_SQRTPI 1.12837916709551257390
#endif
#ifndef M_SQRT2
#define M_SQRT2 1.41421356237309504880
#endif
#ifndef M_SQRT1_2
#define M_SQRT1_2 0.70710678118654752440
#endif
