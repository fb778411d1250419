// Makes a node answer in order even if it works on several of a peer's messages at once.
//
// Bitcoin Unlimited serves the first block of a `getdata` at once and queues the rest, and meanwhile its
// threads go on to later messages. So a `pong` overtakes blocks, a later request overtakes an earlier one,
// and a block may be matched against the filter before or after the one that was meant, which would hide
// payments. It does keep two promises: a `ping` waits for the messages before it to be read, and the items of
// one `getdata` are served in order. So nothing follows a filter until a `ping` has come back, and nothing
// follows a request for blocks until its last item, a transaction that does not exist, is `notfound`.
#pragma once

#include <deque>
#include <vector>

#include "wire/messages.hpp"

namespace petal::p2p {

class Sequencer {
public:
    void push(wire::Message message);
    /// About what the messages that are held back will take on the wire.
    [[nodiscard]] std::size_t backlog() const { return backlog_; }
    /// What may be sent now. Requests for blocks that were held together go as one, to save round trips.
    [[nodiscard]] std::vector<wire::Message> release();
    /// Takes every message from the node.
    void on_message(const wire::Message& message);

private:
    enum class Wait { nothing, pong, not_found };

    [[nodiscard]] wire::Message take();
    void absorb_requests(wire::GetData& request);
    [[nodiscard]] wire::InvItem marker() const;

    std::deque<wire::Message> held_;
    std::size_t backlog_ = 0;
    Wait wait_ = Wait::nothing;
    /// Names the answer that is awaited. Far above the nonces of the scan and of the headers.
    std::uint64_t nonce_ = 1ULL << 63;
};

}  // namespace petal::p2p
