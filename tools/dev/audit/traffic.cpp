#include "audit/traffic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <set>

#include "audit/model.hpp"
#include "crypto/hash.hpp"
#include "petal/compact_filter.hpp"
#include "primitives/script.hpp"
#include "privacy/base_filter.hpp"

namespace petal::audit {
namespace {

/// BIP158's M: a script that is absent from a filter matches once in this many times.
constexpr double compact_odds = 784'931;

std::vector<ByteView> pushes_of(ByteView code) {
    std::vector<ByteView> pushes;
    (void)script::any_push(code, [&](ByteView push) {
        pushes.push_back(push);
        return false;
    });
    return pushes;
}

/// Its independent chances of a false positive: equal elements give equal answers.
std::size_t distinct_elements(const Transaction& tx) {
    std::set<Bytes> pushes;
    const auto add = [&](ByteView code) {
        for (const ByteView push : pushes_of(code)) pushes.insert(to_bytes(push));
    };
    for (const TxInput& input : tx.inputs()) add(input.script);
    for (const TxOutput& output : tx.outputs()) add(output.script);
    return 1 + tx.inputs().size() + pushes.size();
}

/// The script that an input spends, if the input shows it. Otherwise a stand-in that equals no other script,
/// which can only overstate a filter's size.
Bytes spent_script(const TxInput& input) {
    const auto is_key = [](ByteView item) { return item.size() == 33 && (item[0] == 2 || item[0] == 3); };
    if (const std::vector<ByteView> pushes = pushes_of(input.script); !pushes.empty()) {
        const auto hash = crypto::hash160(pushes.back());
        return is_key(pushes.back()) ? script::pay_to_key_hash(hash) : script::pay_to_script_hash(hash);
    }
    Reader stack(input.witness);
    const std::size_t items = stack.count(1);
    ByteView last;
    for (std::size_t i = 0; i < items; ++i) last = stack.sized_bytes();
    if (items == 2 && is_key(last)) return script::pay_to_witness(0, crypto::hash160(last));
    const bool taproot = items < 2 || last.empty() || (last[0] & 0xfe) == 0xc0;
    return taproot ? to_bytes(input.previous.bytes()) : script::pay_to_witness(0, crypto::sha256(last));
}

std::size_t compact_filter_size(const Block& block) {
    std::map<OutPoint, const Bytes*> made;
    for (const Transaction& tx : block.transactions) {
        for (std::uint32_t i = 0; i < tx.outputs().size(); ++i)
            made[{tx.txid(), i}] = &tx.outputs()[i].script;
    }
    std::vector<Bytes> spent;
    for (const Transaction& tx : block.transactions) {
        if (tx.is_coinbase()) continue;
        for (const TxInput& input : tx.inputs()) {
            const auto found = made.find(input.previous);
            spent.push_back(found != made.end() ? *found->second : spent_script(input));
        }
    }
    return CompactFilter::build(block, spent).encoded().size();
}

}  // namespace

Traffic Traffic::of(std::span<const Block> blocks) {
    const double share = 1 / static_cast<double>(blocks.size());
    Traffic traffic;
    for (const Block& block : blocks) {
        traffic.transactions += share * static_cast<double>(block.transactions.size());
        traffic.block_bytes += share * static_cast<double>(block.encode(Witness::strip).size());
        traffic.filter_bytes += share * static_cast<double>(compact_filter_size(block));
        for (const Transaction& tx : block.transactions) {
            const std::size_t elements = distinct_elements(tx);
            const std::size_t power_of_four = (std::bit_width(elements) - 1) / 2;
            SizeClass& size = traffic.classes[std::min(power_of_four, traffic.classes.size() - 1)];
            const double bytes = share * (message_header + static_cast<double>(tx.stripped_size()));
            size.bytes += bytes;
            size.elements += bytes * static_cast<double>(elements);
            size.inputs += bytes * static_cast<double>(tx.inputs().size());
        }
    }
    for (SizeClass& size : traffic.classes) {
        if (size.bytes == 0) continue;
        size.elements /= size.bytes;
        size.inputs /= size.bytes;
    }
    return traffic;
}

Traffic Traffic::of_2024() {
    return {.classes = {{{100'408, 3, 1},
                         {389'630, 5.893, 2.056},
                         {104'816, 33.99, 16.59},
                         {115'504, 172.9, 37.62},
                         {62'951, 532.8, 132.6},
                         {30'784, 1502, 1500}}},
            .transactions = 2600,
            .block_bytes = 741'769,
            .filter_bytes = 28'937};
}

double Traffic::matching_bytes(double rate, double coin_share) const {
    double bytes = 0;
    for (const SizeClass& size : classes)
        bytes -= size.bytes * std::expm1(-size.elements * rate - size.inputs * coin_share);
    return bytes;
}

double Traffic::whole_block() const {
    return (2 * message_header + 1 + inventory_item + block_bytes) / 1e6;
}

double Traffic::whole_blocks_a_month() const {
    return blocks_a_month * (whole_block() + listed_header / 1e6);
}

double Traffic::compact_filters_a_month() const {
    constexpr double type_hash_and_length = 1 + 32 + 3;
    const double message = message_header + type_hash_and_length + filter_bytes;
    return blocks_a_month * (listed_header + message + witnesses * sizeof(Hash256)) / 1e6;
}

double Traffic::false_blocks_a_month(double scripts) const {
    return blocks_a_month * -std::expm1(-scripts / compact_odds) * whole_block();
}

double Traffic::compact_wallet_a_month(const Privacy& setting) const {
    const double own_blocks = double{Wallet::payments + Wallet::spends} * blocks_a_month / blocks_a_year;
    return compact_filters_a_month() + false_blocks_a_month(watched_scripts(setting)) +
           own_blocks * whole_block();
}

double Traffic::relay_an_hour() const {
    // Two announcements and a request.
    double bytes = transactions * 3 * inventory_item;
    for (const SizeClass& size : classes) bytes += size.bytes;
    return bytes * blocks_a_day / 24 / 1e6;
}

double watched_scripts(const Privacy& setting) {
    const std::uint64_t padded = privacy::elements_for(setting.filter_rate());
    return static_cast<double>(std::max<std::uint64_t>(2 * Wallet::keys_a_chain, padded));
}

}  // namespace petal::audit
