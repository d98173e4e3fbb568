#pragma once

#include <cuload/detail/registration.hpp>

#include "fake/clean.hpp"

// The stand-in for the CUDA runtime here takes each variable's host shadow for the variable itself, and a kernel's
// for the place of its CUfunction.

namespace fake {

using detail::Registration;

/// What a file with this device code does when it is loaded and unloaded.
class Unit {
public:
    Unit(std::string_view declarations, std::initializer_list<Registration> symbols)
        : Unit{image_of(ptx_module(declarations)), symbols} {}
    Unit(const Image& code, std::initializer_list<Registration> symbols) : fatbin_{bundle({code})} {
        const auto address = [](void** result, const void* host) { return *result = const_cast<void*>(host), 0; };
        const auto function = [](CUfunc_st** result, const void* host) {
            *result = *static_cast<CUfunc_st* const*>(host);
            return *result == nullptr ? int{CUDA_ERROR_NO_BINARY_FOR_GPU} : 0;
        };
        detail::register_unit(&handle_, &wrapper_, {address, function, nullptr, [] { return 0; }});
        for (const Registration& symbol : symbols) detail::register_symbol(&handle_, symbol);
    }
    Unit(const Unit&) = delete;
    Unit& operator=(const Unit&) = delete;
    ~Unit() { detail::unregister_unit(&handle_); }

private:
    Image fatbin_;
    struct {
        int magic;
        int version;
        const void* data;
    } wrapper_{0x466243b1, 1, fatbin_.bytes().data()};
    void* handle_ = nullptr;
};

template <class T>
Registration variable(const char* symbol, const T& shadow) {
    return {Registration::Kind::global, symbol, &shadow, sizeof shadow};
}

}  // namespace fake
