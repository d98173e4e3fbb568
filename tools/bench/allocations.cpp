// Replaces the global operator new, to count what the library allocates.

#include <cstdlib>
#include <new>

#include "measure.hpp"

namespace {
thread_local std::size_t count = 0;
}

std::size_t bench::allocations() noexcept { return count; }

void* operator new(std::size_t size) {
    ++count;
    if (void* const memory = std::malloc(size == 0 ? 1 : size)) return memory;
    throw std::bad_alloc{};
}

void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }
