#include "chain/birthday.hpp"

namespace petal::chain {
namespace {

UnixTime time_of(const Anchor& anchor) {
    return UnixTime(std::chrono::seconds(anchor.time));
}

}  // namespace

bool safely_before(const Anchor& anchor, const Birthday& birthday) {
    if (const Height* height = std::get_if<Height>(&birthday)) return anchor.height <= *height;
    return time_of(anchor) + anchor_margin <= std::get<UnixTime>(birthday);
}

UnixTime scan_start_time(UnixTime birthday) {
    return birthday - scan_margin;
}

bool may_precede(const Birthday& birthday, const Anchor& anchor) {
    if (anchor.height == 0) return false;
    if (const Height* height = std::get_if<Height>(&birthday)) return *height < anchor.height;
    return scan_start_time(std::get<UnixTime>(birthday)) < time_of(anchor);
}

bool clearly_precedes(const Birthday& birthday, const Anchor& checkpoint) {
    if (checkpoint.height == 0) return false;
    if (const Height* height = std::get_if<Height>(&birthday)) return *height < checkpoint.height;
    return std::get<UnixTime>(birthday) + checkpoint_margin < time_of(checkpoint);
}

}  // namespace petal::chain
