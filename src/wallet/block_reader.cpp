#include "wallet/block_reader.hpp"

#include <limits>

#include "base/codec.hpp"

namespace petal::wallet {
namespace {

std::uint64_t start_of(const Txid& txid) {
    return Reader(txid.bytes).integer<std::uint64_t>();
}

}  // namespace

BlockReader::BlockReader(WalletStorage& storage, const WatchSet& watch_set)
    : storage_(storage), watch_set_(watch_set) {
    for (const privacy::CarriedCoin& coin : storage_.carried(std::numeric_limits<Height>::max(), 0)) {
        if (coin.ours) paying_txids_.insert(start_of(coin.outpoint.txid));
    }
}

const ScriptSet& BlockReader::scripts() {
    if (std::exchange(scripts_version_, watch_set_.version()) != watch_set_.version()) {
        scripts_ = {};
        storage_.for_each_script([&](ByteView script) { scripts_.add(script); });
    }
    return scripts_;
}

BlockReader::Reading BlockReader::read(const Block& block, const BlockRef& place) {
    ScriptSet certain;
    MatchedBlock own = match(block, place, &certain);
    return {std::move(own), std::move(certain)};
}

MatchedBlock BlockReader::match(const Block& block, const BlockRef& place, ScriptSet* certain) {
    std::vector<bool> own(block.transactions.size());
    std::unordered_set<std::uint64_t> paying_here;
    for (std::size_t i = 0; i < own.size(); ++i) {
        for (const TxOutput& output : block.transactions[i].outputs()) {
            if (certain != nullptr && CompactFilter::includes(output.script)) certain->add(output.script);
            const ByteView script = locking_script(output.script, storage_.payment_rules());
            if (watch_set_.base().matches_script(script) && storage_.find_script(script)) own[i] = true;
        }
        if (own[i]) paying_here.insert(start_of(block.transactions[i].txid()));
    }
    paying_txids_.insert(paying_here.begin(), paying_here.end());

    std::vector<std::uint32_t> positions;
    for (std::uint32_t i = 0; i < own.size(); ++i) {
        for (const TxInput& input : block.transactions[i].inputs()) {
            const std::uint64_t parent = start_of(input.previous.txid);
            if (!paying_txids_.contains(parent)) continue;
            const std::optional<CoinState> coin = storage_.find_coin(input.previous);
            if (certain != nullptr && coin && coin->own_value) certain->add(coin->own_script);
            // A coin of this very block is not in the ledger yet, which will tell whose it is.
            if (paying_here.contains(parent) || (coin && coin->own_value)) own[i] = true;
        }
        if (own[i]) positions.push_back(i);
    }
    return MatchedBlock::of(block, place, positions);
}

}  // namespace petal::wallet
