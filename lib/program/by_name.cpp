// The part of <cuload/by_name.h> that speaks to the CUDA runtime of the user's binary. It needs no libstdc++.
#include <cuload/by_name.h>

#include <cuload/detail/registration.hpp>

using namespace cuload::detail;

namespace {

const char in_this_binary = 0;

// Only the runtime can set what cudaGetLastError() gives, so each refusal hands it a call that it refuses alike.

cudaError_t invalid_value() { return cudaMemcpy(nullptr, nullptr, 1, cudaMemcpyHostToDevice); }

cudaError_t invalid_direction() {
    char byte = 0;
    return cudaMemcpy(&byte, &byte, 1, static_cast<cudaMemcpyKind>(cudaMemcpyDefault + 1));
}

/// Where there is no driver or no GPU, the runtime says that instead.
cudaError_t invalid_symbol() {
    std::size_t size = 0;
    return cudaGetSymbolSize(&size, nullptr);
}

cudaError_t status_of(const Located& located) {
    if (located.outcome == Located::Outcome::found) return cudaSuccess;
    if (located.outcome == Located::Outcome::out_of_range) return invalid_value();
    const cudaError_t status = invalid_symbol();
    if (status != cudaErrorInvalidSymbol || located.outcome == Located::Outcome::no_such_variable) return status;
    if (located.outcome == Located::Outcome::no_code_for_gpu) return cudaErrorNoKernelImageForDevice;
    // Where the two have a result in common, the runtime's numbers are the driver's.
    return located.result != 0 ? static_cast<cudaError_t>(located.result) : cudaErrorUnknown;
}

template <class T>
cudaError_t ask(T* answer, const char* name, T Located::* part) {
    const Located located = locate_by_name(&in_this_binary, name, 0, 0);
    if (const cudaError_t status = status_of(located); status != cudaSuccess) return status;
    if (answer == nullptr) return cuload_end_copy_(name, invalid_value());
    *answer = located.*part;
    return cudaSuccess;
}

}  // namespace

const char* cuload_last_message() { return last_message(); }

cudaError_t cuload_get_symbol_address(void** address, const char* name) {
    return ask(address, name, &Located::address);
}

cudaError_t cuload_get_symbol_size(size_t* size, const char* name) { return ask(size, name, &Located::size); }

cudaError_t cuload_begin_copy_(void** address, const char* name, size_t count, size_t offset, cudaMemcpyKind kind,
                               cudaMemcpyKind kind_for_host) {
    const Located located = locate_by_name(&in_this_binary, name, count == 0 ? 0 : offset, count);
    *address = located.address;
    const bool suits = kind == kind_for_host || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault;
    if (located.outcome != Located::Outcome::found || suits || count == 0) return status_of(located);
    return cuload_end_copy_(name, invalid_direction());
}

cudaError_t cuload_end_copy_(const char* name, cudaError_t result) {
    if (result != cudaSuccess) set_last_message(name, cudaGetErrorString(result));
    return result;
}
