#pragma once

#include <map>

#include "image/image_data.hpp"

// Where code does run, for a refusal to say.

namespace cuload::detail {

inline constexpr Version first_driver_with_zstd{12, 4};

/// Every architecture that a driver since CUDA 11 has known.
inline constexpr int known_gpus[] = {35, 37, 50, 52, 53, 60,  61,  62,  70,  72,  75, 80,
                                     86, 87, 88, 89, 90, 100, 103, 107, 110, 120, 121};

/// What running on one GPU takes.
struct Need {
    Version driver{};
    bool from_ptx = false;

    /// For code that must run beside this.
    void add(const Need& other);
};

/// By SM number.
using Reach = std::map<int, Need>;

/// The entry that is quickest to open. The image must have one.
Image smallest_entry(const Image& image);

/// Whether it is NVIDIA's device runtime, which nvcc puts into every device link, needed or not.
bool is_device_runtime(const Image& image);

/// The first release that reads this PTX version. Past the table, it is the next one.
Version first_to_read(Version ptx);

/// The release that built an entry, as far as it tells.
Version release_of(const Image& code);

/// Told from the headers alone. Empty if the image has no code that is promised to run there.
std::optional<Need> need_on(const Image& image, Arch gpu, Version built_by);

Reach reach_of(const Image& image);

/// "it runs on sm_80, sm_86, sm_89 with driver 525 (CUDA 12.0) or later".
std::string describe(const Reach& reach, std::string_view subject = "it");

/// "look for a build of it for sm_120, made with CUDA 12.8 or later". It goes on to a rebuild only if that compiler is
/// given, since the user of a program or a package has no source.
std::string hint_for_gpu(Arch gpu, std::optional<Producer> compiler);

/// The same for code that takes the driver `needed`, where that is known, and would run if `suitable` had made it.
std::string hint_for_driver(std::optional<Version> needed, std::string_view suitable, Arch gpu,
                            std::optional<Producer> compiler);

/// What its user would rebuild it with. Empty for an image in a host file, apart from OpenMP's, which is usually
/// built where it runs.
std::optional<Producer> compiler_at_hand(const Image& image) noexcept;

}  // namespace cuload::detail
