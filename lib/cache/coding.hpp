#pragma once

#include <algorithm>
#include <cuload/symbols.hpp>
#include <optional>
#include <vector>

#include "image/build_record.hpp"
#include "support/hash.hpp"
#include "support/reader.hpp"

// Two halves with the same calls, so that one function can list the fields of a record for both.

namespace cuload::detail {

template <class T>
concept Numeric = std::is_integral_v<T> || std::is_enum_v<T>;

struct Encoder {
    std::string bytes;

    void field(Numeric auto value) {
        const auto number = static_cast<std::uint64_t>(value);
        bytes += as_text(std::as_bytes(std::span{&number, 1}));
    }
    void field(Scalar scalar) { bytes += static_cast<char>(scalar); }
    void field(const Blob& code) { field(code.text()); }
    void field(const std::vector<std::byte>& data) { field(as_text(data)); }
    void field(std::string_view text) {
        field(text.size());
        bytes += text;
    }
    void field(const Digest& digest) { bytes += as_text(std::as_bytes(std::span{&digest, 1})); }
    void optional(const auto& item, const auto& each) {
        field(item.has_value());
        if (item) each(*item);
    }
    void list(const auto& items, const auto& each) {
        field(items.size());
        for (const auto& item : items) each(item);
    }
    void map(const auto& items, const auto& each) {
        field(items.size());
        for (const auto& [key, item] : items) {
            field(key);
            each(item);
        }
    }
};

struct Decoder {
    Blob entry;
    Reader reader{entry.bytes(), "a cache entry"};

    std::uint64_t number() { return reader.next<std::uint64_t>(); }
    std::string text() { return std::string{as_text(reader.take(number()))}; }

    template <Numeric T>
    void field(T& value) {
        value = static_cast<T>(number());
    }
    void field(IndirectCalls& calls) { calls = static_cast<IndirectCalls>(std::min<std::uint64_t>(number(), 2)); }
    void field(Scalar& scalar) { scalar = std::min(static_cast<Scalar>(reader.next<std::uint8_t>()), Scalar::f64); }
    void field(Blob& code) { code = entry.share(reader.take(number())); }
    void field(std::vector<std::byte>& data) {
        const Bytes taken = reader.take(number());
        data.assign(taken.begin(), taken.end());
    }
    void field(std::string& value) { value = text(); }
    void field(Digest& digest) { digest = reader.next<Digest>(); }
    void optional(auto& item, const auto& each) {
        if (number() != 0) each(item.emplace());
    }
    void list(auto& items, const auto& each) {
        for (std::uint64_t count = number(); count > 0; --count) each(items.emplace_back());
    }
    void map(auto& items, const auto& each) {
        for (std::uint64_t count = number(); count > 0; --count) each(items[text()]);
    }
};

}  // namespace cuload::detail
