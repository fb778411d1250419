// Counts what hides a wallet and what gives it away, from the outputs that its filter has matched.
#pragma once

#include <functional>
#include <unordered_map>

#include "petal/privacy.hpp"
#include "petal/types.hpp"

namespace petal::privacy {

/// Takes each output once, in any order, in constant time.
class MatchStats {
public:
    /// `rank` is `Secret::rank` of the output's script.
    void add_decoy(std::int64_t rank, bool spent, bool dropped);
    void add_own(std::int64_t rank, Bytes script, const Txid& made_by, const std::optional<Txid>& spent_by);

    /// Fills in the counts, the precision, and the exposed scripts without their addresses. The decoys were
    /// matched at `base_rate`, and the report already has its lowest rate.
    void conclude(PrivacyReport& report, double base_rate,
                  const std::function<bool(ByteView script)>& shares_key) const;

private:
    struct Decoy {
        bool gives_cover = false;
        bool spent = false;
    };
    struct Own {
        Bytes script;
        std::uint64_t unspent = 0;
        bool linked = false;
    };
    struct TxidHash {
        std::size_t operator()(const Txid& txid) const;
    };

    void meet(const Txid& transaction, Own& script);

    std::unordered_map<std::int64_t, Decoy> decoys_;
    std::unordered_map<std::int64_t, Own> own_;
    /// The first of our scripts to be seen in each transaction.
    std::unordered_map<Txid, Own*, TxidHash> first_in_;
};

}  // namespace petal::privacy
