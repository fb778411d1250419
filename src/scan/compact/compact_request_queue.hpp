// BIP157 requests to one peer: filters, their hashes alone, and whole blocks, in any order. Each filter is
// checked against the hash that the same peer gave for it, and each block against its header.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "petal/compact_filter.hpp"
#include "scan/request_queue.hpp"

namespace petal::scan {

class CompactRequestQueue final : public RequestQueue {
public:
    /// What it holds is for the blocks `step.served`.
    struct Response {
        Step step;
        std::vector<Hash256> hashes;
        std::optional<CompactFilter> filter;
    };

    using RequestQueue::RequestQueue;

    Response on_hashes(wire::CFHeaders reply);
    /// Gives the filter and its hash.
    Response on_filter(wire::CFilter reply);
    Step on_block(const Block& block);

private:
    void send_request(RequestKind kind, Range blocks) override;
    [[nodiscard]] p2p::DropCause withheld() const override;

    /// Of the filters that the current batch has yet to bring.
    std::deque<Hash256> promised_;
};

}  // namespace petal::scan
