// The rounds that a receiver can go through, each at most once. Any may end with the block.
//
//   Graphene   get_grblk -> get_grrec, if the table does not peel -> get_grblktx, for what is missing
//   Xthin      get_xthin -> get_xblocktx, for what is missing
//   full txids get_thin  -> get_xblocktx, for what is missing
//   the block  getdata
//
// A line that fails leads to the next. Wrong witnesses lead straight to the last, as the lines between would
// take the same transactions from the mempool again.
#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include "crypto/random.hpp"
#include "petal/relay.hpp"
#include "primitives/block_check.hpp"
#include "relay/messages.hpp"
#include "relay/partial_block.hpp"
#include "relay/sizing.hpp"

namespace petal::relay {
namespace {

/// Bitcoin Unlimited's, once it has been up for half a day.
constexpr double xthin_filter_rate = 0.005;

/// Never past BIP37's limits: Bitcoin Unlimited bans for that, whatever its `filtersizext` said.
BloomFilter xthin_filter(const TxPointers& mempool, std::uint32_t tweak) {
    BloomSize size =
        BloomSize::for_elements(std::max<std::size_t>(mempool.size(), 1), xthin_filter_rate).value();
    if (size.hash_functions == 0) size = {};  // It matches everything, which takes no bits to say.
    BloomFilter filter = BloomFilter::create(size, tweak, BloomUpdate::none).value();
    filter.insert_all(txid_elements(mempool));
    return filter;
}

TxIndex xthin_index(const TxPointers& transactions) {
    return {transactions, xthin_ids(transactions)};
}

TxIndex graphene_index(const GrapheneKey& key, const TxPointers& transactions) {
    return {transactions, graphene_ids(key, transactions)};
}

ShortIds united(const ShortIds& a, const ShortIds& b) {
    ShortIds both;
    both.reserve(a.size() + b.size());
    std::set_union(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(both));
    return both;
}

/// The IDs in the table, found from those of the candidates. Both ascend. Nothing if it does not peel.
std::optional<ShortIds> reconcile(Iblt table, const ShortIds& candidates) {
    table.erase_all(candidates);
    IbltDifference difference = table.peel();
    if (!difference.complete) return std::nullopt;
    std::sort(difference.added.begin(), difference.added.end());
    std::sort(difference.removed.begin(), difference.removed.end());
    ShortIds kept;
    std::set_difference(candidates.begin(), candidates.end(), difference.removed.begin(),
                        difference.removed.end(), std::back_inserter(kept));
    ShortIds ids = united(kept, difference.added);
    // A crafted table may give a key twice.
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    return ids;
}

/// The transactions from which a Graphene block can be filled.
struct Sources {
    TxIndex sent;
    TxIndex held;

    Sources(const GrapheneBlock& graphene, const TxPointers& candidates)
        : sent(graphene_index(graphene.key, pointers_to(graphene.transactions))),
          held(graphene_index(graphene.key, candidates)) {}
};

ShortIds in_block_order(const ShortIds& ascending, const std::vector<std::uint32_t>& ranks) {
    ShortIds ids(ranks.size());
    for (std::size_t i = 0; i < ranks.size(); ++i) ids[ranks[i]] = ascending[i];
    return ids;
}

}  // namespace

class Receiver::Impl {
public:
    Impl(const BlockHash& block, const Terms& terms, const ReceiverOptions& options)
        : hash_(block),
          terms_(terms),
          tweak_(static_cast<std::uint32_t>(options.seed ? *options.seed : crypto::random_u64())) {}

    Message request(const TxPointers& mempool) {
        if (line_ < Line::graphene && terms_.graphene)
            return start(Line::graphene,
                         GetGraphene{hash_, std::min<std::uint64_t>(mempool.size(), max_mempool_size)},
                         GrapheneBlock::command);
        if (line_ < Line::xthin && terms_.xthin)
            return start(Line::xthin, GetXthin{hash_, xthin_filter(mempool, tweak_)}, XthinBlock::command);
        return ask_for_whole_block();
    }

    Result<Step> receive(const Message& message, const TxPointers& mempool) {
        const std::string& command = message.command;
        if (!awaits(command))
            return fail(ErrorCode::invalid_argument,
                        fmt::format("no `{}` message is awaited", printable(command)));
        if (const Result<void> ours = check_subject(message, hash_); !ours) return fail(ours.error());
        if (command == GrapheneBlock::command) return take<GrapheneBlock>(message, mempool);
        if (command == Recovery::command) return take<Recovery>(message, mempool);
        if (command == Missing<Protocol::graphene>::command)
            return take<Missing<Protocol::graphene>>(message, mempool);
        if (command == XthinBlock::command) return take<XthinBlock>(message, mempool);
        if (command == ThinBlock::command) return take<ThinBlock>(message, mempool);
        if (command == Missing<Protocol::xthin>::command)
            return take<Missing<Protocol::xthin>>(message, mempool);
        return take<Block>(message, mempool);
    }

private:
    enum class Line : std::uint8_t { none, graphene, xthin, full_txids, whole_block };

    [[nodiscard]] bool awaits(std::string_view command) const {
        if (awaited_.empty()) return false;
        // A sender whose block has a collision answers `get_xthin` with full txids.
        const bool unasked_txids = awaited_ == XthinBlock::command && command == ThinBlock::command;
        return command == awaited_ || command == block_command || unasked_txids;
    }

    template <typename Request>
    Message ask(const Request& request, std::string_view answer) {
        awaited_ = answer;
        return encode(request);
    }

    void enter(Line line) {
        line_ = line;
        graphene_.reset();
        candidate_ids_ = ShortIds();
        partial_.reset();
    }

    template <typename Request>
    Message start(Line line, const Request& request, std::string_view answer) {
        enter(line);
        return ask(request, answer);
    }

    Message ask_for_whole_block() {
        return start(Line::whole_block, GetBlock{hash_, terms_.segwit ? Witness::keep : Witness::strip},
                     block_command);
    }

    Message next_line(const TxPointers& mempool) {
        if (line_ == Line::xthin) return start(Line::full_txids, GetThin{hash_}, ThinBlock::command);
        return request(mempool);
    }

    Step deliver(Block block) {
        enter(Line::whole_block);
        awaited_ = {};
        return block;
    }

    template <typename Answer>
    Result<Step> take(const Message& message, const TxPointers& mempool) {
        Result<Answer> answer = decode<Answer>(message.payload, terms_);
        if (!answer) return fail(answer.error());
        return on(std::move(*answer), mempool);
    }

    Result<Step> on(Block&& block, const TxPointers& /*mempool*/) {
        std::optional<std::string> fault = fault_in_txids(block);
        if (!fault) fault = fault_in_witnesses(block, terms_.segwit);
        if (fault) return fail(ErrorCode::invalid_proof, fmt::format("block {} {}", hash_.hex(), *fault));
        return deliver(std::move(block));
    }

    Step on(GrapheneBlock&& message, const TxPointers& mempool) {
        GrapheneBlock& graphene = graphene_.emplace(std::move(message));
        TxPointers candidates = candidates_in(graphene, mempool);
        const Sources sources(graphene, candidates);
        candidate_ids_ = sources.held.ids();
        if (std::optional<PartialBlock> partial = partial_from(graphene, graphene.table, sources))
            return complete<Protocol::graphene>(std::move(*partial), mempool);

        for (const Transaction& tx : graphene.transactions) candidates.push_back(&tx);
        const std::size_t distinct = united(sources.sent.ids(), candidate_ids_).size();
        const FailedRound round{graphene.transaction_count, mempool.size(), distinct, graphene.rate};
        const TxidFilter filter(FilterKind::fast, plan_recovery_filter(round), 0, candidates);
        return ask(GetRecovery{filter, distinct, hash_}, Recovery::command);
    }

    Step on(Recovery&& message, const TxPointers& mempool) {
        GrapheneBlock& graphene = graphene_.value();
        std::move(message.transactions.begin(), message.transactions.end(),
                  std::back_inserter(graphene.transactions));
        const Sources sources(graphene, candidates_in(graphene, mempool));
        std::optional<PartialBlock> partial = partial_from(graphene, message.table, sources);
        if (!partial) return next_line(mempool);
        return complete<Protocol::graphene>(std::move(*partial), mempool);
    }

    static TxPointers candidates_in(const GrapheneBlock& graphene, const TxPointers& mempool) {
        return those_marked(mempool, graphene.filter.contains_each(mempool), true);
    }

    /// Nothing unless the table peels to as many IDs as the block is said to have.
    [[nodiscard]] std::optional<PartialBlock> partial_from(const GrapheneBlock& graphene, const Iblt& table,
                                                           const Sources& sources) const {
        std::optional<ShortIds> ids = reconcile(table, united(sources.sent.ids(), candidate_ids_));
        if (!ids || ids->size() != graphene.transaction_count) return std::nullopt;
        PartialBlock partial = graphene.ranks.empty()
                                   ? PartialBlock(graphene.header, std::move(*ids),
                                                  PartialBlock::Order::by_txid, terms_.max_block_bytes)
                                   : PartialBlock(graphene.header, in_block_order(*ids, graphene.ranks),
                                                  PartialBlock::Order::as_listed, terms_.max_block_bytes);
        partial.fill(sources.sent);
        partial.fill(sources.held);
        return partial;
    }

    Step on(XthinBlock&& message, const TxPointers& mempool) {
        if (!all_distinct(message.ids)) return next_line(mempool);
        PartialBlock partial(message.header, std::move(message.ids), PartialBlock::Order::as_listed,
                             terms_.max_block_bytes);
        return fill_by_xthin(std::move(partial), message.transactions, mempool);
    }

    Result<Step> on(ThinBlock&& message, const TxPointers& mempool) {
        if (const std::optional<std::string> fault = fault_in_txids(message.header, message.txids))
            return fail(ErrorCode::invalid_proof, fmt::format("block {} {}", hash_.hex(), *fault));
        line_ = Line::full_txids;
        PartialBlock partial(message.header, std::move(message.txids), terms_.max_block_bytes);
        return fill_by_xthin(std::move(partial), message.transactions, mempool);
    }

    /// What the sender attached comes first, as a transaction in the mempool may only share its ID.
    Step fill_by_xthin(PartialBlock partial, const std::vector<Transaction>& attached,
                       const TxPointers& mempool) {
        partial.fill(xthin_index(pointers_to(attached)));
        partial.fill(xthin_index(mempool));
        return complete<Protocol::xthin>(std::move(partial), mempool);
    }

    /// Asks for the gaps, if there are any.
    template <Protocol Kind>
    Step complete(PartialBlock partial, const TxPointers& mempool) {
        ShortIds missing = partial.missing();
        if (missing.empty()) return conclude(std::move(partial), mempool);
        partial_ = std::move(partial);
        return ask(GetMissing<Kind>{hash_, std::move(missing)}, Missing<Kind>::command);
    }

    template <Protocol Kind>
    Step on(Missing<Kind>&& message, const TxPointers& mempool) {
        const TxPointers sent = pointers_to(message.transactions);
        PartialBlock partial = std::move(partial_.value());
        partial.fill(Kind == Protocol::xthin ? xthin_index(sent)
                                             : graphene_index(graphene_.value().key, sent));
        return conclude(std::move(partial), mempool);
    }

    /// A mismatch is not held against the peer, since the mempool can cause one.
    Step conclude(PartialBlock partial, const TxPointers& mempool) {
        std::optional<Block> block = std::move(partial).finish();
        if (!block || fault_in_txids(*block)) return next_line(mempool);
        if (fault_in_witnesses(*block, terms_.segwit)) return ask_for_whole_block();
        return deliver(std::move(*block));
    }

    BlockHash hash_;
    Terms terms_;
    std::uint32_t tweak_;
    Line line_ = Line::none;
    /// The command of the answer to the last request. Empty before the first, and once the block is given.
    std::string_view awaited_;
    /// From its arrival until its line ends. Transactions that recovery brings join its own.
    std::optional<GrapheneBlock> graphene_;
    /// Of the mempool's transactions that passed its filter when it came. Recovery's table is sized for
    /// these, whatever has become of the mempool since.
    ShortIds candidate_ids_;
    /// While its gaps are being asked for.
    std::optional<PartialBlock> partial_;
};

Receiver::Receiver(const BlockHash& block, const Terms& terms, const ReceiverOptions& options)
    : impl_(std::make_unique<Impl>(block, terms, options)) {}
Receiver::Receiver(Receiver&&) noexcept = default;
Receiver& Receiver::operator=(Receiver&&) noexcept = default;
Receiver::~Receiver() = default;

Message Receiver::request(const Mempool& mempool) {
    return impl_->request(mempool.transactions());
}

Result<Step> Receiver::receive(const Message& message, const Mempool& mempool) {
    return impl_->receive(message, mempool.transactions());
}

}  // namespace petal::relay
