// BIP157 requests to one peer: filters, their hashes alone, and whole blocks, in any order. Each filter is
// checked against the hash that the same peer gave for it, and each block against its header.
#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "petal/compact_filter.hpp"
#include "scan/run.hpp"

namespace petal::scan {

class CompactRun final : public Run {
public:
    /// What it holds is for the blocks `step.served`.
    struct Delivery {
        Step step;
        std::vector<Hash256> hashes;
        std::optional<CompactFilter> filter;
    };

    using Run::Run;

    Delivery on_hashes(wire::CFHeaders reply);
    /// Gives the filter and its hash.
    Delivery on_filter(wire::CFilter reply);
    Step on_block(const Block& block);

private:
    void send_request(Pass pass, Range blocks) override;
    [[nodiscard]] std::string expected() const override;

    /// Of the filters that the current batch has yet to bring.
    std::deque<Hash256> promised_;
};

}  // namespace petal::scan
