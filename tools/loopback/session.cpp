#include "loopback/session.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "base/overloaded.hpp"

namespace petal::loopback {
namespace {

using wire::InvType;

// Bitcoin Core's figures, from net_processing.cpp and node/protocol_version.h.
constexpr std::int32_t oldest_protocol = 31800;
constexpr Height pruned_depth = 288 + 2;
constexpr Height max_announced_headers = 8;
constexpr std::int64_t stale_age_limit = 30 * 24 * 60 * 60;

/// Fixed, so that a simulation repeats exactly.
constexpr std::uint64_t own_nonce = 0x6b63'6162'706f'6f6c;

template <typename... Items>
Messages say(Items&&... items) {
    Messages messages;
    (messages.emplace_back(std::forward<Items>(items)), ...);
    return messages;
}

Transaction stripped(const Transaction& tx) {
    const auto has_witness = [](const TxInput& input) { return !input.witness.empty(); };
    if (std::none_of(tx.inputs().begin(), tx.inputs().end(), has_witness)) return tx;
    std::vector<TxInput> inputs = tx.inputs();
    for (TxInput& input : inputs) input.witness.clear();
    return {std::move(inputs), tx.outputs(), tx.version(), tx.lock_time()};
}

Block stripped(const Block& block) {
    Block bare{block.header, {}};
    for (const Transaction& tx : block.transactions) bare.transactions.push_back(stripped(tx));
    return bare;
}

bool is_block(const wire::InvItem& item) {
    return item.type == InvType::block || item.type == InvType::witness_block ||
           item.type == InvType::filtered_block;
}

bool is_transaction(const wire::InvItem& item) {
    return item.type == InvType::tx || item.type == InvType::witness_tx;
}

/// A node relays from its mempool and its newest block, and from nowhere else.
const Transaction* find_relayable(const Chain& chain, const Txid& txid) {
    if (const Transaction* tx = chain.mempool().find(txid)) return tx;
    if (const BlockPtr& newest = chain.block_at(chain.height())) {
        for (const Transaction& tx : newest->transactions) {
            if (tx.txid() == txid) return &tx;
        }
    }
    return nullptr;
}

/// The block, unless it is unknown, or stale and too old to be given out.
BlockPtr find_servable(const Chain& chain, const BlockHash& hash) {
    BlockPtr block = chain.find(hash);
    if (!block || chain.height_of(hash)) return block;
    return std::int64_t{chain.tip_time()} - block->header.time < stale_age_limit ? block : nullptr;
}

/// Asks for the announced transactions that the node lacks.
Messages request_news(const Chain& chain, const wire::Inv& inv) {
    wire::GetData request;
    for (const wire::InvItem& item : inv.items) {
        if (item.type == InvType::tx && find_relayable(chain, Txid{item.hash}) == nullptr)
            request.items.push_back(
                {chain.network().payments.segwit ? InvType::witness_tx : InvType::tx, item.hash});
    }
    return request.items.empty() ? Messages{} : say(std::move(request));
}

bool spends_a_spent_coin(const Chain& chain, const Transaction& tx) {
    std::set<OutPoint> coins;
    for (const TxInput& input : tx.inputs()) coins.insert(input.previous);
    for (Height height = chain.height(); height > chain.start().height; --height) {
        for (const Transaction& mined : chain.block_at(height)->transactions) {
            for (const TxInput& input : mined.inputs()) {
                if (coins.contains(input.previous)) return true;
            }
        }
    }
    return false;
}

}  // namespace

Session::Session() : Session(Options{}) {}

Session::Session(Options options) : options_(std::move(options)) {}

Messages Session::handle(const Chain& chain, const wire::Message& message) {
    Messages answer = begin(chain, message);
    while (busy()) {
        Messages more = resume(chain);
        std::move(more.begin(), more.end(), std::back_inserter(answer));
    }
    return answer;
}

Messages Session::begin(const Chain& chain, const wire::Message& message) {
    if (closed_) return {};
    if (stage_ != Stage::ready) return shake_hands(chain, message);
    return std::visit(Overloaded{
                          [&](const wire::Ping& ping) { return say(wire::Pong{ping.nonce}); },
                          [&](const wire::GetHeaders& request) { return on_getheaders(chain, request); },
                          [&](const wire::GetData& request) {
                              if (request.items.size() > wire::max_inv_items) return hang_up();
                              requests_.insert(requests_.end(), request.items.begin(), request.items.end());
                              return Messages{};
                          },
                          [&](const wire::SendHeaders&) {
                              wants_headers_ = true;
                              return Messages{};
                          },
                          [&](const wire::FilterLoad&) { return on_filter_message(message); },
                          [&](const wire::FilterAdd&) { return on_filter_message(message); },
                          [&](const wire::FilterClear&) { return on_filter_message(message); },
                          [&](const wire::GetCFilters& request) { return on_getcfilters(chain, request); },
                          [&](const wire::GetCFHeaders& request) { return on_getcfheaders(chain, request); },
                          [&](const wire::FeeFilter& floor) {
                              quietened_ = floor.sat_per_kvb >= satoshis_per_coin;
                              return Messages{};
                          },
                          [&](const wire::Mempool&) { return on_mempool(chain); },
                          [&](const wire::Inv& inv) { return request_news(chain, inv); },
                          [&](const wire::Tx& sent) { return on_transaction(chain, sent.tx); },
                          [&](const wire::GetAddr&) { return on_getaddr(); },
                          // These two belong before `verack`.
                          [&](const wire::SendAddrV2&) { return hang_up(); },
                          [&](const wire::Unknown& other) {
                              return other.command == "wtxidrelay" ? hang_up() : Messages{};
                          },
                          [](const auto&) { return Messages{}; },
                      },
                      message);
}

Messages Session::hang_up() {
    closed_ = true;
    requests_.clear();
    return {};
}

/// Whatever does not belong to the handshake is discarded without a sign.
Messages Session::shake_hands(const Chain& chain, const wire::Message& message) {
    if (stage_ == Stage::before_version) {
        const auto* theirs = std::get_if<wire::Version>(&message);
        if (theirs == nullptr) return {};
        if (theirs->protocol < oldest_protocol) return hang_up();
        stage_ = Stage::before_verack;
        relay_ = theirs->relay;
        const Network& network = chain.network();
        payments_ = network.payments;
        options_.services |= network.protocol.chain_services;
        if (!network.payments.segwit) options_.services &= ~wire::service::witness;
        wire::Version ours{wire::protocol_version,
                           options_.services,
                           chain.tip_time(),
                           own_nonce,
                           options_.user_agent,
                           chain.height(),
                           true};
        if (theirs->protocol < wire::protocol_version) return say(std::move(ours), wire::Verack{});
        return say(std::move(ours), wire::Unknown{"wtxidrelay"}, wire::SendAddrV2{}, wire::Verack{});
    }
    if (std::holds_alternative<wire::SendAddrV2>(message)) wants_addr_v2_ = true;
    if (std::holds_alternative<wire::SendHeaders>(message)) wants_headers_ = true;
    if (!std::holds_alternative<wire::Verack>(message)) return {};
    stage_ = Stage::ready;
    announced_tip_ = chain.tip();
    return say(wire::Ping{own_nonce}, wire::FeeFilter{options_.fee_floor});
}

Messages Session::on_filter_message(const wire::Message& message) {
    if (!offers(wire::service::bloom)) return hang_up();
    if (const auto* add = std::get_if<wire::FilterAdd>(&message)) {
        if (!filter_ || add->element.size() > wire::max_filter_element_size) return hang_up();
        filter_->insert(add->element);
        return {};
    }
    filter_.reset();
    if (const auto* load = std::get_if<wire::FilterLoad>(&message)) filter_ = load->filter;
    relay_ = true;
    return {};
}

Messages Session::on_getheaders(const Chain& chain, const wire::GetHeaders& request) {
    if (request.locator.size() > wire::max_locator_hashes) return hang_up();
    if (request.locator.empty()) {
        const BlockPtr block = find_servable(chain, request.stop);
        if (!block) return {};
        client_tip_ = request.stop;
        return say(wire::Headers{{block->header}});
    }

    Height height = chain.start().height;
    for (const BlockHash& hash : request.locator) {
        if (const std::optional<Height> found = chain.height_of(hash)) {
            height = *found;
            break;
        }
    }
    wire::Headers answer;
    while (height < chain.height() && answer.headers.size() < wire::max_headers) {
        answer.headers.push_back(chain.block_at(++height)->header);
        if (chain.hash_at(height) == request.stop) break;
    }
    client_tip_ = chain.hash_at(height);
    return say(std::move(answer));
}

bool Session::passes_filter(const Transaction& tx) {
    return !filter_ || filter_->match_and_update(tx, payments_);
}

Messages Session::on_mempool(const Chain& chain) {
    if (!offers(wire::service::bloom)) return hang_up();
    Messages answer;
    for (const Transaction& tx : chain.mempool().transactions()) {
        if (!passes_filter(tx)) continue;
        announced_transactions_.insert(tx.txid());
        if (answer.empty() || std::get<wire::Inv>(answer.back()).items.size() == wire::max_inv_items) {
            answer.emplace_back(wire::Inv{});
        }
        std::get<wire::Inv>(answer.back()).items.push_back({InvType::tx, tx.txid().bytes});
    }
    return answer;
}

Messages Session::on_transaction(const Chain& chain, const Transaction& tx) {
    // It is never announced back to its sender.
    announced_transactions_.insert(tx.txid());
    if (!(options_.refuse && options_.refuse(tx)) && !spends_a_spent_coin(chain, tx)) accepted_ = tx;
    return {};
}

Messages Session::on_getaddr() {
    if (std::exchange(sent_addresses_, true)) return {};
    std::vector<wire::NetAddress> addresses = options_.addresses;
    if (!wants_addr_v2_)
        std::erase_if(addresses, [](const wire::NetAddress& address) { return !address.is_ip(); });
    if (addresses.size() > wire::max_addresses) addresses.resize(wire::max_addresses);
    if (addresses.empty()) return {};
    return wants_addr_v2_ ? say(wire::AddrV2{std::move(addresses)}) : say(wire::Addr{std::move(addresses)});
}

Messages Session::resume(const Chain& chain) {
    if (!busy()) return {};
    const wire::InvItem item = requests_.front();
    if (is_transaction(item)) return serve_transactions(chain);
    requests_.pop_front();
    return is_block(item) ? serve_block(chain, item) : Messages{};
}

/// Serves a run of transaction requests, with one `notfound` at its end.
Messages Session::serve_transactions(const Chain& chain) {
    Messages answer;
    wire::NotFound missing;
    for (; busy() && is_transaction(requests_.front()); requests_.pop_front()) {
        // Nodes that answer out of order descend from a Core that always answered.
        if (!relay_ && !offers(wire::service::bloom) && chain.network().protocol.answers_in_order) continue;
        const wire::InvItem& item = requests_.front();
        if (const Transaction* tx = find_relayable(chain, Txid{item.hash})) {
            answer.emplace_back(wire::Tx{item.type == InvType::witness_tx ? *tx : stripped(*tx)});
        } else {
            missing.items.push_back(item);
        }
    }
    if (!missing.items.empty()) answer.emplace_back(std::move(missing));
    return answer;
}

Messages Session::serve_block(const Chain& chain, const wire::InvItem& item) {
    const bool filtered = item.type == InvType::filtered_block;
    if (filtered && !offers(wire::service::bloom)) return hang_up();
    const BlockHash hash{item.hash};
    const BlockPtr block = find_servable(chain, hash);
    if (!block) return {};
    if (!offers(wire::service::network) &&
        chain.height() - chain.known_height(hash).value_or(0) > pruned_depth) {
        return hang_up();
    }
    if (filtered) return serve_filtered_block(*block);
    return item.type == InvType::witness_block ? say(*block) : say(stripped(*block));
}

Messages Session::serve_filtered_block(const Block& block) {
    if (!filter_) return {};

    FilteredBlock filtered = filter_block(block, *filter_, payments_);
    const auto omitted = [&](std::uint32_t position) { return options_.omit(block.transactions[position]); };
    if (options_.omit && std::erase_if(filtered.positions, omitted) > 0) {
        filtered.proof = MerkleBlock::build(block.header, block.txids(), filtered.positions);
    }
    Messages answer = say(std::move(filtered.proof));
    for (const std::uint32_t position : filtered.positions) {
        answer.emplace_back(wire::Tx{stripped(block.transactions[position])});
    }
    return answer;
}

template <typename Request>
std::vector<BlockHash> Session::requested_blocks(const Chain& chain, const Request& request,
                                                 std::size_t limit) {
    const bool servable = chain.height_of(request.stop) || find_servable(chain, request.stop);
    const std::int64_t count =
        chain.known_height(request.stop).value_or(0) - std::int64_t{request.start_height} + 1;
    if (!offers(wire::service::compact_filters) || request.type != CompactFilter::basic_type || !servable ||
        count < 1 || std::cmp_greater(count, limit)) {
        hang_up();
        return {};
    }
    // Core, too, is silent about blocks that its index lacks.
    if (std::cmp_less(request.start_height, chain.start().height)) return {};
    std::vector<BlockHash> hashes(count, request.stop);
    for (std::size_t i = hashes.size() - 1; i > 0; --i) hashes[i - 1] = chain.parent_of(hashes[i]);
    return hashes;
}

const FilterIndex::Entry& Session::filter_of(const Chain& chain, const BlockHash& hash) {
    if (!options_.omit) return chain.filter_of(hash);
    if (!false_filters_) false_filters_ = std::make_shared<FilterIndex>(options_.omit);
    return false_filters_->at(chain, hash);
}

Messages Session::on_getcfilters(const Chain& chain, const wire::GetCFilters& request) {
    Messages answer;
    for (const BlockHash& hash : requested_blocks(chain, request, wire::max_cfilters)) {
        answer.emplace_back(wire::CFilter{request.type, hash, filter_of(chain, hash).filter.encoded()});
    }
    return answer;
}

Messages Session::on_getcfheaders(const Chain& chain, const wire::GetCFHeaders& request) {
    const std::vector<BlockHash> hashes = requested_blocks(chain, request, wire::max_cfheaders);
    if (hashes.empty()) return {};
    wire::CFHeaders answer{request.type, request.stop, filter_of(chain, hashes.front()).previous_header, {}};
    for (const BlockHash& hash : hashes) answer.filter_hashes.push_back(filter_of(chain, hash).filter.hash());
    return say(std::move(answer));
}

Messages Session::announce_tip(const Chain& chain) {
    if (closed_ || stage_ != Stage::ready) return {};
    const Height announced = chain.fork_height(announced_tip_).value_or(chain.start().height);
    const std::optional<Height> client_has = chain.fork_height(client_tip_);
    announced_tip_ = chain.tip();
    if (announced == chain.height() || client_has == chain.height()) return {};

    if (!wants_headers_ || !client_has || *client_has < announced ||
        chain.height() - announced > max_announced_headers) {
        return say(wire::Inv{{{InvType::block, chain.tip().bytes}}});
    }
    wire::Headers news;
    for (Height height = *client_has + 1; height <= chain.height(); ++height) {
        news.headers.push_back(chain.block_at(height)->header);
    }
    client_tip_ = chain.tip();
    return say(std::move(news));
}

Messages Session::announce_transaction(const Transaction& tx) {
    if (closed_ || stage_ != Stage::ready || !relay_ || quietened_ ||
        announced_transactions_.contains(tx.txid()))
        return {};
    if (!passes_filter(tx)) return {};
    announced_transactions_.insert(tx.txid());
    return say(wire::Inv{{{InvType::tx, tx.txid().bytes}}});
}

}  // namespace petal::loopback
