#include "cuda/jit_settings.hpp"

#include <cstring>

#include "support/text.hpp"

namespace cuload::detail {
namespace {

/// CU_JIT_SPLIT_COMPILE, which headers and drivers before 13.0 lack.
constexpr int split_compile = 34;

bool is_full(const BlobWriter& log) { return std::strlen(log.data()) + 2 >= log.capacity(); }

std::string text_of(const BlobWriter& log) {
    return std::string{log.data()} + (is_full(log) ? "\n[the driver cut the log off here]\n" : "");
}

}  // namespace

JitSettings::JitSettings(const LogSizes& sizes, const DriverFlags& flags) : info_{sizes.info}, errors_{sizes.errors} {
    *info_.data() = *errors_.data() = '\0';
    set(CU_JIT_INFO_LOG_BUFFER, reinterpret_cast<std::uintptr_t>(info_.data()));
    set(CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, info_.capacity());
    set(CU_JIT_ERROR_LOG_BUFFER, reinterpret_cast<std::uintptr_t>(errors_.data()));
    set(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, errors_.capacity());
    if (flags.optimization) set(CU_JIT_OPTIMIZATION_LEVEL, static_cast<std::size_t>(*flags.optimization));
    if (flags.max_registers) set(CU_JIT_MAX_REGISTERS, static_cast<std::size_t>(*flags.max_registers));
    if (flags.debug) set(CU_JIT_GENERATE_DEBUG_INFO, 1);
    if (flags.line_info) set(CU_JIT_GENERATE_LINE_INFO, 1);
    if (flags.threads != 0) set(split_compile, flags.threads);
}

std::string JitSettings::info_log() const { return text_of(info_); }
std::string JitSettings::error_log() const { return text_of(errors_); }

bool JitSettings::lost_errors() const {
    constexpr std::size_t largest = std::size_t{16} << 20;
    return errors_.capacity() < largest && is_full(errors_) && contains(errors_.data(), "error   :");
}

void JitSettings::set_verbose() { set(CU_JIT_LOG_VERBOSE, 1); }

void JitSettings::set_target(Arch arch) {
    constexpr std::size_t variant_bits[] = {0, 0x20000, 0x10000};  // as in CUjit_target
    set(CU_JIT_TARGET, static_cast<std::size_t>(arch.sm()) + variant_bits[static_cast<std::size_t>(arch.variant())]);
}

void JitSettings::set(int key, std::size_t value) {
    // Through bytes, since an older header's enum may not reach the key.
    std::memcpy(&keys_.at(count_), &key, sizeof key);
    values_.at(count_++) = reinterpret_cast<void*>(value);
}

}  // namespace cuload::detail
