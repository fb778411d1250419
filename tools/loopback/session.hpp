// One connection to a loopback node, with no I/O: messages in, messages out, as Bitcoin Core would answer a
// light client. Unlike Core it announces and asks without delay, ignores `getcfcheckpt`, and runs no script.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "loopback/chain.hpp"
#include "wire/messages.hpp"

namespace petal::loopback {

using Messages = std::vector<wire::Message>;

/// Each call is given the chain as it then stands.
class Session {
public:
    struct Options {
        /// Without `network` it acts as a pruning node. Without `bloom` it hangs up on BIP37, and without
        /// `compact_filters` on BIP157. It adds the chain's own bits, and drops `witness` if the chain has
        /// none.
        std::uint64_t services = wire::service::network | wire::service::bloom | wire::service::witness |
                                 wire::service::network_limited;
        std::string user_agent = "/petal-loopback/";
        /// The answer to `getaddr`.
        std::vector<wire::NetAddress> addresses;
        /// Makes it a liar: transactions for which this holds are left out of otherwise valid proofs, and
        /// their scripts out of compact filters, with filter headers to suit. Whole blocks stay true.
        std::function<bool(const Transaction&)> omit;
        /// What it sends as `feefilter`, in satoshis per 1,000 virtual bytes. It knows no fee, so enforces
        /// none.
        std::int64_t fee_floor = 100;
        /// Transactions for which this holds are read and dropped without a sign, as invalid ones are.
        std::function<bool(const Transaction&)> refuse;
    };

    Session();
    explicit Session(Options options);

    /// The whole answer to a message.
    [[nodiscard]] Messages handle(const Chain& chain, const wire::Message& message);

    /// The same in steps, for a caller that bounds its memory. After `begin`, call `resume` for as long as
    /// `busy` holds, and only then pass the next message. Each step serves at most one block.
    [[nodiscard]] Messages begin(const Chain& chain, const wire::Message& message);
    [[nodiscard]] Messages resume(const Chain& chain);
    [[nodiscard]] bool busy() const { return !requests_.empty(); }
    /// While it is busy, what `resume` serves next.
    [[nodiscard]] const wire::InvItem& next_request() const { return requests_.front(); }

    /// `headers` or `inv` if the chain has blocks that were not there at the last call or the handshake.
    [[nodiscard]] Messages announce_tip(const Chain& chain);
    /// An `inv`, if relay is on, the filter matches and the transaction is news. It updates the filter.
    [[nodiscard]] Messages announce_transaction(const Transaction& tx);

    /// The transaction that the last message brought, if it belongs in the mempool. The caller adds it.
    [[nodiscard]] std::optional<Transaction> take_accepted() {
        return std::exchange(accepted_, std::nullopt);
    }

    /// It has hung up: deliver what it last answered, then end the connection. It says nothing more.
    [[nodiscard]] bool closed() const { return closed_; }
    /// The filter as the node now holds it, updates included.
    [[nodiscard]] const std::optional<BloomFilter>& filter() const { return filter_; }

private:
    enum class Stage { before_version, before_verack, ready };

    [[nodiscard]] bool offers(std::uint64_t service) const { return (options_.services & service) != 0; }
    [[nodiscard]] bool passes_filter(const Transaction& tx);
    Messages hang_up();

    Messages shake_hands(const Chain& chain, const wire::Message& message);
    Messages on_filter_message(const wire::Message& message);
    Messages on_getheaders(const Chain& chain, const wire::GetHeaders& request);
    Messages on_mempool(const Chain& chain);
    Messages on_getaddr();
    Messages on_transaction(const Chain& chain, const Transaction& tx);
    Messages serve_transactions(const Chain& chain);
    Messages serve_block(const Chain& chain, const wire::InvItem& item);
    Messages serve_filtered_block(const Block& block);

    /// The blocks that a BIP157 request covers, oldest first; none if it goes unanswered.
    template <typename Request>
    std::vector<BlockHash> requested_blocks(const Chain& chain, const Request& request, std::size_t limit);
    [[nodiscard]] const FilterIndex::Entry& filter_of(const Chain& chain, const BlockHash& hash);
    Messages on_getcfilters(const Chain& chain, const wire::GetCFilters& request);
    Messages on_getcfheaders(const Chain& chain, const wire::GetCFHeaders& request);

    Options options_;
    /// Of the chain at the handshake.
    PaymentRules payments_;
    Stage stage_ = Stage::before_version;
    bool closed_ = false;
    bool relay_ = false;
    /// It knows no fee, but none reaches a `feefilter` of a whole coin.
    bool quietened_ = false;
    bool wants_headers_ = false;
    bool wants_addr_v2_ = false;
    bool sent_addresses_ = false;
    std::optional<BloomFilter> filter_;
    /// A liar's own, in place of the chain's.
    std::shared_ptr<FilterIndex> false_filters_;
    std::deque<wire::InvItem> requests_;
    std::set<Txid> announced_transactions_;
    std::optional<Transaction> accepted_;
    BlockHash announced_tip_;
    /// The newest header that the client is believed to have.
    BlockHash client_tip_;
};

}  // namespace petal::loopback
