// cuload::program. The linker's --wrap sends the calls with which compiled code introduces itself to the CUDA
// runtime through here. This file goes into the user's binary, and needs neither CUDA's headers nor libstdc++.
#include <cuload/detail/registration.hpp>

using cuload::detail::Registration;

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
extern "C" {

// Weak, for a program that has no device code of its own and only looks into its libraries'.
#pragma GCC visibility push(default)
[[gnu::weak]] void** __real___cudaRegisterFatBinary(void* wrapper);
[[gnu::weak]] void __real___cudaUnregisterFatBinary(void** unit);
[[gnu::weak]] void __real___cudaRegisterVar(void**, char*, char*, const char*, int, std::size_t, int, int);
[[gnu::weak]] void __real___cudaRegisterManagedVar(void**, void**, char*, const char*, int, std::size_t, int, int);
[[gnu::weak]] void __real___cudaRegisterFunction(void**, const char*, char*, const char*, int, void*, void*, void*,
                                                 void*, int*);
[[gnu::weak]] int cudaGetSymbolAddress(void** address, const void* host);
[[gnu::weak]] int cudaGetFuncBySymbol(CUfunc_st** function, const void* host);
[[gnu::weak]] char __cudaInitModule(void** unit);
[[gnu::weak]] int cudaGetLastError();
#pragma GCC visibility pop

void** __wrap___cudaRegisterFatBinary(void* wrapper) {
    void** const unit = __real___cudaRegisterFatBinary(wrapper);
    cuload::detail::register_unit(unit, wrapper,
                                  {cudaGetSymbolAddress, cudaGetFuncBySymbol, __cudaInitModule, cudaGetLastError});
    return unit;
}

void __wrap___cudaUnregisterFatBinary(void** unit) {
    cuload::detail::unregister_unit(unit);
    __real___cudaUnregisterFatBinary(unit);
}

void __wrap___cudaRegisterVar(void** unit, char* host, char* device, const char* symbol, int is_extern,
                              std::size_t size, int is_constant, int is_global) {
    __real___cudaRegisterVar(unit, host, device, symbol, is_extern, size, is_constant, is_global);
    const auto kind = is_constant != 0 ? Registration::Kind::constant : Registration::Kind::global;
    cuload::detail::register_symbol(unit, {kind, symbol, host, size, is_extern != 0});
}

void __wrap___cudaRegisterManagedVar(void** unit, void** host, char* device, const char* symbol, int is_extern,
                                     std::size_t size, int is_constant, int is_global) {
    __real___cudaRegisterManagedVar(unit, host, device, symbol, is_extern, size, is_constant, is_global);
    cuload::detail::register_symbol(
        unit, {Registration::Kind::managed, symbol, static_cast<void*>(host), size, is_extern != 0});
}

void __wrap___cudaRegisterFunction(void** unit, const char* host, char* device, const char* symbol, int thread_limit,
                                   void* thread, void* block, void* block_size, void* grid_size, int* warp_size) {
    __real___cudaRegisterFunction(unit, host, device, symbol, thread_limit, thread, block, block_size, grid_size,
                                  warp_size);
    cuload::detail::register_symbol(unit, {Registration::Kind::kernel, symbol, host, 0});
}
}
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
