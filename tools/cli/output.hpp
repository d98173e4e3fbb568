#pragma once

#include <nlohmann/json_fwd.hpp>

#include "commands.hpp"

namespace cli {

using Json = nlohmann::ordered_json;

/// One object, on one line of standard output.
void print_json(const Json& object);

void print_warnings(const std::vector<std::string>& warnings);
Json failure_json(const cuload::Error& error, const std::vector<std::string>& warnings);
void print_failure(const cuload::Error& error, const std::vector<std::string>& warnings, Style style);
/// "Wrote FILE", with the image's warnings and these, or the same in JSON.
void print_written(const std::string& path, const cuload::Image& image, Style style,
                   std::vector<std::string> warnings = {});

/// Columns as wide as their widest cell, indented by two spaces.
void print_table(const std::vector<std::vector<std::string>>& rows);

std::string comma_list(const std::vector<std::string>& items, std::string_view comma = ", ");

enum class Counting { images, read_bytes, unpacked_bytes };

/// Counts on one line of standard error, if that is a terminal and the job takes a while.
cuload::ProgressCallback progress_on_terminal(Counting what = Counting::images);

/// "12.3 MiB".
std::string describe_size(std::uint64_t bytes);

/// A reader never sees the file in part, and a failure leaves what was there before.
void write_file(const std::string& path, std::string_view contents, const std::vector<std::string>& inputs);

}  // namespace cli
