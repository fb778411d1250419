// Enters a served block in the ledger and the coverage, and compares it with what other peers served.
//
// A proof shows inclusion only, so a peer can leave a match out. But a proof of inclusion from any peer wins:
// whoever served the same block without it is a liar. A peer is blamed only for what its own filter must have
// matched, and for decoys as for our own, so that lying teaches it nothing.
#pragma once

#include <vector>

#include "p2p/drop_reason.hpp"
#include "scan/scan_state.hpp"
#include "wallet/ledger.hpp"

namespace petal::scan {

struct Lie {
    p2p::EndpointId liar;
    p2p::DropReason what;
};

struct Verdict {
    wallet::Findings findings;
    std::vector<Lie> lies;
    /// The coverage was taken back, so no filter that is loaded now can be relied on.
    bool coverage_lost = false;
};

Verdict enter_block(const wallet::MatchedBlock& block, RequestKind kind, p2p::EndpointId attester,
                    wallet::Ledger& ledger, ScanState& state);

}  // namespace petal::scan
