namespace std {
using ::size_t, ::ptrdiff_t;
}

#define offsetof(type, member) ((size_t)__INTADDR__(&((type*)0)->member))
