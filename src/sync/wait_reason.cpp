#include "sync/wait_reason.hpp"

#include <fmt/core.h>

#include "base/data_size.hpp"
#include "base/remedies.hpp"

namespace petal::sync {

std::string describe(const WaitReason& reason, const Network& network) {
    using enum WaitCause;
    switch (reason.cause) {
        case nothing:
            break;
        case headers:
            return "headers";
        case blocks:
            return "blocks";
        case second_copy:
            return "a second peer's copy of the blocks";
        case derivation:
            return "more addresses to be derived";
        case second_peer:
            return "a second peer to cross-check with";
        case connecting_peers:
            return "peers that are still connecting";
        case mempool:
            return "the peers' mempools";
        case large_download:
            return fmt::format(
                "a peer that serves compact filters: without one, about {} of whole blocks must be fetched "
                "from strangers; {}, {}, or {}",
                format_data_size(reason.bytes), remedy::name_own_node, remedy::choose_rate,
                remedy::raise_data_limit);
        case no_peers:
            return reason.detail;
        case silent_peer:
            return fmt::format("{} from {}, which is slow or silent", p2p::name_of(reason.awaited),
                               reason.detail);
        case all_pruned:
            return fmt::format(
                "a peer that keeps block {}: those connected are pruned, and serve only their last 288 "
                "blocks",
                reason.height);
        case block_unserved:
            return fmt::format("a peer that has block {} of the chain with the most work", reason.height);
        case header_held_back:
            return "a header that can be accepted: " + reason.detail;
        case until_unreached:
            return fmt::format("block {}: the chain ends at {}", reason.height, reason.tip);
        case low_work:
            return fmt::format(
                "a chain with enough work: the best one offered ends at height {}, with too little work to "
                "be {}",
                reason.tip, network.name);
        case stale_tip:
            return fmt::format(
                "a recent block: the tip, at height {}, is {} hours old; the peers are behind, or this clock "
                "is wrong",
                reason.tip, reason.age.count());
        case known_block_lost:
            return fmt::format("block {}, which the wallet has seen before: the peers' chain ends at {}",
                               reason.height, reason.tip);
    }
    return {};
}

}  // namespace petal::sync
