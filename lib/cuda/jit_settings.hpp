#pragma once

#include <array>
#include <cuload/jit_options.hpp>

#include "cuda/driver.hpp"
#include "support/bytes.hpp"

namespace cuload::detail {

/// The driver goes over the whole of a log's buffer for every line that it adds, so ample ones would cost
/// seconds. They start small, and a compile whose errors do not fit is run again with more.
struct LogSizes {
    static constexpr std::size_t growth = 16;

    std::size_t info = std::size_t{16} << 10;
    std::size_t errors = std::size_t{64} << 10;
};

/// The flags of the driver's compiler and linker.
struct DriverFlags {
    std::optional<int> optimization{};
    std::optional<int> max_registers{};
    bool line_info = false;
    bool debug = false;
    /// For split compilation; 0 for none.
    unsigned threads = 0;
};

/// Flags as the driver takes them, with the buffers for its two logs. The driver keeps pointers into
/// this for as long as the link or the library that it was given to.
class JitSettings {
public:
    JitSettings(const LogSizes& sizes, const DriverFlags& flags);

    void set_verbose();
    void set_target(Arch arch);

    unsigned count() const noexcept { return count_; }
    CUjit_option* keys() noexcept { return keys_.data(); }
    void** values() noexcept { return values_.data(); }

    /// A log that the driver cut off says so at its end.
    std::string info_log() const;
    std::string error_log() const;
    /// Whether the compile failed with more errors than fit, and a larger buffer is worth a try.
    bool lost_errors() const;

private:
    void set(int key, std::size_t value);

    static constexpr std::size_t capacity = 12;
    std::array<CUjit_option, capacity> keys_{};
    std::array<void*, capacity> values_{};
    unsigned count_ = 0;
    BlobWriter info_;
    BlobWriter errors_;
};

}  // namespace cuload::detail
