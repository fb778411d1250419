// The terms in which work is shared out: what the scan still needs, and what one peer can add to it.
#pragma once

#include "scan/coverage.hpp"

namespace petal::scan {

struct Job {
    RequestKind kind = RequestKind::full;
    Range range;
};

struct Demand {
    /// From the birthday to the tip.
    Range blocks;
    /// The first block whose payments have no attester. Spends can be sought up to here, this one included.
    Height frontier = 0;
    std::uint32_t payment_attesters = 1;
    std::uint32_t spend_attesters = 1;
    /// Whether peers may run ahead of the frontier.
    bool parallel = false;
    /// Whether running ahead goes before a second look for spends. That look can be shared out at any time,
    /// while a frontier that moves late leaves most peers idle at the end. But fewer blocks then get by with
    /// being served twice.
    bool frontier_first = false;
    /// Whether `blocks` ends where the chain does, as far as any peer knows.
    bool headers_settled = false;
};

struct Worker {
    p2p::EndpointId attester{};
    Range servable;
};

/// What the scan needs of one peer. `planned` is the coverage with all that peers have taken on counted as
/// done.
struct Needs {
    /// The blocks that are to be scanned and that the peer can serve.
    [[nodiscard]] Range reach() const;
    /// Whether a block with these attestations needs this peer to attest its payments, or its spends.
    [[nodiscard]] bool payments(const Attestations& attestations) const;
    [[nodiscard]] bool spends(const Attestations& attestations) const;
    /// From the start of its reach: the first block that lacks a first attester, and the first that needs
    /// this peer at all. Either may lie beyond its reach.
    [[nodiscard]] Height first_unscanned() const;
    [[nodiscard]] Height first_unchecked() const;

    const Coverage& planned;
    const Demand& demand;
    const Worker& worker;
};

}  // namespace petal::scan
