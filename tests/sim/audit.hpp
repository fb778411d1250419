// Watches a wallet from both sides, its commits and events and the messages that peers get, and throws
// `Violation` at the first thing that is untrue.
//
// A proof shows inclusion only, so two things cannot be known: what a lone attester left out, and what two
// attesters both left out. Only then is a complete wallet excused from equalling the naive one, and even then
// all that it holds must be on its chain.
#pragma once

#include <set>
#include <stdexcept>

#include "sim/app.hpp"
#include "sim/naive_wallet.hpp"

namespace petal::sim {

struct Violation : std::runtime_error {
    using std::runtime_error::runtime_error;
};

void require(bool condition, std::string_view what);

/// How often each path of interest was reached.
using Paths = std::map<std::string_view, std::uint64_t>;

class Audit {
public:
    using Hides = std::function<bool(const Transaction&)>;

    /// `blocks` knows every block that any node has.
    Audit(WalletFile& file, App& app, Internet& internet, const loopback::Chain& blocks, Paths& paths);

    /// Makes the node leave these transactions out, every time.
    void make_liar(Node& node, const Hides& hides);
    void note_forger(const Node& node) { dishonest_.insert(&node); }
    [[nodiscard]] bool honest(const Node& node) const { return !dishonest_.contains(&node); }

    /// The wallet was made, or told to scan again, from this height.
    void note_birthday(Height birthday);
    /// All that liars have attested is to be scanned again.
    void forget_lies() { hidden_by_.clear(); }

    /// Checks what is committed, if it has changed.
    void check();
    /// As of the last check.
    [[nodiscard]] const scan::ScanState& state() const { return state_; }
    /// Whether the wallet was then complete and not excused, and so was found to be exactly right.
    [[nodiscard]] bool exact() const { return exact_; }

    void check_proofs();
    /// The pending transactions are the wallet's share of this mempool.
    void check_pending(const loopback::Mempool& mempool);
    /// The wallet's share of these, which spend nothing that is unconfirmed but each other, is pending.
    void check_seen(const std::vector<Transaction>& relayed);

    /// Prints every event, action and request.
    bool verbose = false;

private:
    /// One block as one node served it.
    struct Serving {
        /// For each keychain, how many of its first scripts the filter held.
        std::vector<std::size_t> scripts_held;
        /// The keyring's coins that were unspent before the block, and not in the filter.
        std::vector<OutPoint> coins_lacked;
    };
    /// A block that a liar served, and a transaction in it that it would not show.
    struct Omission {
        const Node* liar;
        BlockRef block;
        Txid txid;
        /// A commit has rested on the liar's word for this block, and only exposure could have undone that.
        bool believed = false;
    };

    void on_event(const Event& event);
    void on_reorg(const Reorg& reorg);
    void trace(const Action& action) const;
    void on_request(const Node& node, PeerId connection, const wire::Message& message);
    void on_filter(const Node& node, PeerId connection, const BloomFilter& filter);
    void on_filtering(const Node& node, const BlockHash& hash, const BloomFilter& filter);
    void on_compact_request(const Node& node, Height first, const BlockHash& stop);
    [[nodiscard]] const std::vector<OutPoint>& coins_after(const BlockHash& hash);
    [[nodiscard]] const Node& node_of(p2p::EndpointId attester);

    void check_commit(store::Store& store);
    void check_events(const std::vector<HistoryEntry>& history) const;
    void check_range() const;
    void check_rule(const NaiveWallet& naive);
    void check_liars(store::Store& store);
    void clear_suspicions();
    [[nodiscard]] bool knowable() const;
    [[nodiscard]] NaiveWallet naive_wallet() const;
    [[nodiscard]] BlockHash hash_at(Height height) const;

    WalletFile& file_;
    App& app_;
    Internet& internet_;
    const loopback::Chain& blocks_;
    Paths& paths_;
    Height start_ = scan::Coverage::beyond;

    // The last commit.
    std::int64_t changes_ = -1;
    scan::ScanState state_;
    std::vector<loopback::BlockPtr> chain_;
    std::vector<wallet::Keychain> keychains_;
    std::uint32_t script_count_ = 0;
    std::uint32_t gap_limit_ = 0;
    bool exact_ = false;

    /// The history, as an app would keep it from events alone.
    std::map<Txid, HistoryEntry> told_;
    bool just_synced_ = false;

    std::set<const Node*> dishonest_;
    std::set<const Node*> reported_;
    bool absent_liar_reported_ = false;
    std::map<const Node*, Hides> liars_;
    std::map<Txid, std::set<const Node*>> hidden_by_;
    std::vector<Omission> omissions_;

    std::map<p2p::EndpointId, const Node*> nodes_by_id_;
    /// Each node's latest filter: the connection that brought it, and the scripts that it holds.
    std::map<const Node*, std::pair<PeerId, std::vector<std::size_t>>> loaded_;
    std::map<std::pair<const Node*, BlockHash>, std::vector<Serving>> servings_;
    std::map<BlockHash, std::vector<OutPoint>> coins_after_;
};

}  // namespace petal::sim
