#include <cuload/program.hpp>

const cuload::Program& cuload::detail::this_program_needs_the_link_target_cuload_program() noexcept {
    // Never destroyed, so that the destructors of statics can use it. Its own address tells which binary asks.
    alignas(Program) static std::byte storage[sizeof(Program)];
    static const Program* const program = ::new (storage) Program{storage};
    return *program;
}
