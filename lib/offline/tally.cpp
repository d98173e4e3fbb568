#include "offline/tally.hpp"

#include <algorithm>
#include <unordered_set>

namespace cuload::detail {

Tally::Tally(const std::vector<Standing>& standings, int sm, const std::function<bool(std::size_t)>& runs) {
    // A program with a cubin or a PTX string for each GPU picks one, and the others are no loss.
    std::unordered_set<std::string_view> picked;
    for (std::size_t i = 0; i < standings.size(); ++i) {
        if (standings[i].loose && runs(i))
            picked.insert(standings[i].signatures.begin(), standings[i].signatures.end());
    }
    const auto is_picked = [&](const std::string& kernel) { return picked.contains(kernel); };

    for (std::size_t i = 0; i < standings.size(); ++i) {
        const Standing& image = standings[i];
        const bool lacks = !runs(i);
        if (!image.counts || (lacks && std::ranges::any_of(image.signatures, is_picked))) continue;
        Count& count = lacks ? lacking_ : running_;
        ++count.all;
        count.general += image.general ? 1 : 0;
        count.idle += image.idle ? 1 : 0;
        is_left_behind_ |= lacks && image.oldest_sm <= sm;
        breaks_link_ |= lacks && image.awaits_link && image.oldest_sm < sm;
    }
}

bool Tally::is_built_for_it(bool strict) const noexcept {
    if (lacking_.all == 0) return true;
    const bool only_probes_run = running_.idle == running_.all && lacking_.idle != lacking_.all;
    if (strict || breaks_link_ || only_probes_run) return false;
    const bool is_tuned_for_it = running_.general != 0 && running_.general != running_.all;
    const bool quarter_runs = running_.general != 0 && 4 * running_.general >= running_.general + lacking_.general;
    return lacking_.all < running_.all || is_tuned_for_it || (quarter_runs && !is_left_behind_);
}

}  // namespace cuload::detail
