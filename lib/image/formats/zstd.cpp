#include "image/formats/zstd.hpp"

#include <zstd.h>

#include <memory>

#include "support/error.hpp"
#include "support/reader.hpp"

namespace cuload::detail {
namespace {

/// Stops once `text` is longer than `most`. Gives zstd's last result: 0 after a whole frame.
std::size_t decompress(Bytes data, std::size_t most, std::string& text) {
    const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
    if (!context) throw std::bad_alloc{};
    // As for zstd --long. Only the part of the window that is written takes memory.
    ZSTD_DCtx_setParameter(context.get(), ZSTD_d_windowLogMax, ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
    std::string block(ZSTD_DStreamOutSize(), '\0');
    ZSTD_inBuffer input{data.data(), data.size(), 0};
    while (true) {
        ZSTD_outBuffer output{block.data(), block.size(), 0};
        const std::size_t result = ZSTD_decompressStream(context.get(), &output, &input);
        if (ZSTD_isError(result) != 0) return result;
        text.append(block, 0, output.pos);
        if (text.size() > most || (input.pos == input.size && (result == 0 || output.pos < output.size))) return result;
    }
}

}  // namespace

Blob decompress_file(const Blob& file, std::string_view name, const Limits& limits) {
    std::string text;
    const std::size_t result = decompress(file.bytes(), limits.entry_bytes, text);
    enforce_limit(text.size(), limits.entry_bytes, name, "the decompressed size", "entry_bytes");
    if (result != 0) {
        Reader{file.bytes(), name}.damaged(
            fmt::format("its zstd data does not decompress ({})",
                        ZSTD_isError(result) != 0 ? ZSTD_getErrorName(result) : "it is cut short"));
    }
    return Blob::copy_of(text);
}

std::string decompress_start(Bytes start) {
    std::string text;
    decompress(start, 0, text);
    return text;
}

}  // namespace cuload::detail
