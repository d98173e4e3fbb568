namespace std {
using ::malloc, ::free, ::abs, ::labs, ::llabs, ::size_t;
}
