#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "crypto/random.hpp"
#include "petal/relay.hpp"
#include "relay/iblt_sizing.hpp"
#include "relay/messages.hpp"
#include "relay/sizing.hpp"

namespace petal::relay {
namespace {

/// Within a few bytes, without encoding it.
std::size_t size_of(const Block& block) {
    std::size_t size = BlockHeader::size;
    for (const Transaction& tx : block.transactions) size += tx.stripped_size() + witness_size(tx);
    return size;
}

std::vector<Transaction> copies_of(const TxPointers& transactions) {
    std::vector<Transaction> copies;
    copies.reserve(transactions.size());
    for (const Transaction* tx : transactions) copies.push_back(*tx);
    return copies;
}

std::vector<std::uint32_t> ranks_of(const ShortIds& ids) {
    std::vector<std::uint32_t> ranks(ids.size());
    for (std::uint32_t i = 0; i < ranks.size(); ++i) ranks[i] = i;
    std::sort(ranks.begin(), ranks.end(), [&](std::uint32_t a, std::uint32_t b) { return ids[a] < ids[b]; });
    return ranks;
}

tl::unexpected<Error> out_of_turn(std::string_view request, std::string_view needed) {
    return fail(ErrorCode::malformed,
                fmt::format("the peer sent `{}` before it had a `{}`", request, needed));
}

}  // namespace

class Sender::Impl {
public:
    Impl(const Block& block, const Terms& terms, const SenderOptions& options)
        : block_(block),
          hash_(block.header.hash()),
          transactions_(pointers_to(block.transactions)),
          size_(size_of(block)),
          terms_(terms),
          always_send_ranks_(options.always_send_ranks),
          nonce_(options.seed ? *options.seed : crypto::random_u64()) {}

    Result<Message> answer(const Message& request) {
        if (transactions_.empty())
            return fail(ErrorCode::invalid_argument, "the block to be served has no transactions");
        const std::string& command = request.command;
        if (command == GetGraphene::command) return serve<GetGraphene>(request);
        if (command == GetRecovery::command) return serve<GetRecovery>(request);
        if (command == GetMissing<Protocol::graphene>::command)
            return serve<GetMissing<Protocol::graphene>>(request);
        if (command == GetXthin::command) return serve<GetXthin>(request);
        if (command == GetThin::command) return serve<GetThin>(request);
        // Once after the `xthinblock`, and once after a `thinblock`.
        if (command == GetMissing<Protocol::xthin>::command)
            return serve<GetMissing<Protocol::xthin>>(request, 2);
        if (command == GetBlock::command && block_of(request)) return serve<GetBlock>(request);
        return fail(ErrorCode::invalid_argument,
                    fmt::format("this `{}` message does not ask for a block", printable(command)));
    }

private:
    /// What the Graphene block that was sent fixes for the rounds after it.
    struct Sent {
        ShortIds ids;
        std::uint64_t mempool_size = 0;
        double rate = 1;
        std::uint32_t recovery_salt = 0;
    };

    /// Each kind of request has an allowance, so that all a peer can draw is a few times the block.
    template <typename Request>
    Result<Message> serve(const Message& message, int allowance = 1) {
        if (const Result<void> ours = check_subject(message, hash_); !ours) return fail(ours.error());
        int& times = times_asked_[Request::command];
        if (times == allowance)
            return fail(ErrorCode::malformed,
                        fmt::format("the peer sent `{}` too often for one block", Request::command));
        ++times;
        return decode<Request>(message.payload, terms_).and_then([&](const Request& request) {
            return reply_to(request);
        });
    }

    [[nodiscard]] Message whole_block(Witness witness = Witness::keep) const {
        return {std::string(block_command), block_.encode(witness)};
    }

    [[nodiscard]] Message or_whole_block(Message reply, std::uint64_t bytes_to_follow = 0) const {
        return reply.payload.size() + bytes_to_follow < size_ ? std::move(reply) : whole_block();
    }

    /// About what it costs to ask for, and send, the transactions that so small a mempool cannot hold.
    [[nodiscard]] std::uint64_t bytes_lacked_by(std::uint64_t mempool_size) const {
        const std::uint64_t relayed = transactions_.size() - 1;
        const std::uint64_t lacked = relayed - std::min(relayed, mempool_size);
        return lacked * sizeof(ShortId) + lacked * size_ / transactions_.size();
    }

    Result<Message> reply_to(const GetBlock& request) const { return whole_block(request.witness); }

    Result<Message> reply_to(const GetXthin& request) {
        if (!terms_.xthin) return whole_block();
        held_ = request.filter.contains_each(txid_elements(transactions_));
        held_.front() = 0;  // The coinbase, which can only have matched by chance.
        ShortIds ids = xthin_ids(transactions_);
        if (!all_distinct(ids)) return reply_to(GetThin{hash_});
        return or_whole_block(encode(XthinBlock{block_.header, std::move(ids), not_held()}));
    }

    Result<Message> reply_to(const GetThin& /*request*/) {
        if (!terms_.xthin) return whole_block();
        if (held_.empty()) {  // With no filter, Bitcoin Unlimited sends the coinbase alone.
            held_.assign(transactions_.size(), 1);
            held_.front() = 0;
        }
        return or_whole_block(encode(ThinBlock{block_.header, block_.txids(), not_held()}));
    }

    [[nodiscard]] std::vector<Transaction> not_held() const {
        return copies_of(those_marked(transactions_, held_, false));
    }

    Result<Message> reply_to(const GetMissing<Protocol::xthin>& request) const {
        if (held_.empty()) return out_of_turn(request.command, XthinBlock::command);
        return missing(request, xthin_ids(transactions_));
    }

    Result<Message> reply_to(const GetMissing<Protocol::graphene>& request) const {
        if (!sent_) return out_of_turn(request.command, GrapheneBlock::command);
        return missing(request, sent_->ids);
    }

    /// Passes over an ID that is not in the block: a table can peel wrongly, through nobody's fault.
    template <Protocol Kind>
    [[nodiscard]] Message missing(const GetMissing<Kind>& request, const ShortIds& ids) const {
        Missing<Kind> reply{hash_, {}};
        for (std::size_t i = 0; i < ids.size(); ++i) {
            if (std::binary_search(request.ids.begin(), request.ids.end(), ids[i]))
                reply.transactions.push_back(*transactions_[i]);
        }
        return encode(reply);
    }

    Result<Message> reply_to(const GetGraphene& request) {
        if (!terms_.graphene) return whole_block();
        const std::uint64_t mempool_size = std::min(request.mempool_size, max_mempool_size);
        const FilterPlan plan = plan_first_filter(transactions_.size(), mempool_size, terms_.filter);
        TxidFilter filter(terms_.filter, plan, static_cast<std::uint32_t>(nonce_ >> 32U), transactions_);
        const double rate = filter.rate();
        const IbltShape shape = plan_first_table(transactions_.size(), mempool_size, plan, rate);
        const GrapheneKey key = graphene_key(block_.header, nonce_);
        ShortIds ids = graphene_ids(key, transactions_);
        std::optional<Iblt> table = table_of(ids, shape, static_cast<std::uint32_t>(nonce_));
        if (!table || !all_distinct(ids)) return whole_block();

        const bool sorted =
            std::is_sorted(block_.transactions.begin() + 1, block_.transactions.end(), sorts_before);
        Message reply = encode(GrapheneBlock{
            .key = key,
            .nonce = nonce_,
            .header = block_.header,
            .transactions = {block_.transactions.front()},
            .transaction_count = ids.size(),
            .mempool_size = mempool_size,
            .ranks = sorted && !always_send_ranks_ ? std::vector<std::uint32_t>() : ranks_of(ids),
            .filter = std::move(filter),
            .table = std::move(*table),
            .rate = rate,
        });
        reply = or_whole_block(std::move(reply), bytes_lacked_by(mempool_size));
        if (reply.command == GrapheneBlock::command)
            sent_ = Sent{std::move(ids), mempool_size, rate, static_cast<std::uint32_t>(key[0])};
        return reply;
    }

    Result<Message> reply_to(const GetRecovery& request) const {
        if (!sent_) return out_of_turn(GetRecovery::command, GrapheneBlock::command);
        const TxPointers lacked =
            those_marked(transactions_, request.filter.contains_each(transactions_), false);
        const FailedRound round{transactions_.size(), sent_->mempool_size, request.candidates, sent_->rate};
        const IbltShape shape = plan_recovery_table(round, lacked.size(), request.filter.rate());
        std::optional<Iblt> table = table_of(sent_->ids, shape, sent_->recovery_salt);
        if (!table) return whole_block();
        return or_whole_block(encode(Recovery{copies_of(lacked), std::move(*table), hash_}));
    }

    /// Nothing if it would outgrow the block. A peer's figures set the shape, so that is settled first.
    [[nodiscard]] std::optional<Iblt> table_of(const ShortIds& ids, const IbltShape& shape,
                                               std::uint32_t salt) const {
        if (expected_bytes(shape, ids.size()) >= static_cast<double>(size_)) return std::nullopt;
        Result<Iblt> table = Iblt::create(shape, salt);
        if (!table) return std::nullopt;
        table->insert_all(ids);
        return std::move(*table);
    }

    const Block& block_;
    BlockHash hash_;
    TxPointers transactions_;
    std::size_t size_;
    Terms terms_;
    bool always_send_ranks_;
    std::uint64_t nonce_;
    std::map<std::string_view, int> times_asked_;
    /// For each transaction, whether the peer's Xthin filter says that it has it. Empty until it asks.
    std::vector<std::uint8_t> held_;
    std::optional<Sent> sent_;
};

Sender::Sender(const Block& block, const Terms& terms, const SenderOptions& options)
    : impl_(std::make_unique<Impl>(block, terms, options)) {}
Sender::Sender(Sender&&) noexcept = default;
Sender& Sender::operator=(Sender&&) noexcept = default;
Sender::~Sender() = default;

Result<Message> Sender::answer(const Message& request) {
    return impl_->answer(request);
}

}  // namespace petal::relay
