// Megabytes of ordinary data, for a library to have beside its device code.
extern const char padding[5 << 20] = {1};
