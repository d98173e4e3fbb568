namespace std {
using ::printf, ::size_t;
}
