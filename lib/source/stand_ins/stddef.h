#ifndef CULOAD_STAND_IN_STDDEF_H
#define CULOAD_STAND_IN_STDDEF_H
#pragma nv_diag_suppress 47  // libcu++ defines the same macros in other words

namespace std {
using ::size_t, ::ptrdiff_t;
}

#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))

#endif
