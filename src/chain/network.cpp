// Checks on what people and apps supply: chain work as text, and networks.
#include "petal/network.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "chain/anchors.hpp"
#include "chain/difficulty.hpp"
#include "chain/work.hpp"
#include "petal/endpoint.hpp"

namespace petal {
namespace {

/// Times have 32 bits, so a longer period could never be measured.
constexpr std::int64_t max_period_seconds = std::numeric_limits<std::uint32_t>::max();
/// Bounds the size of a cursor, which holds what the rules read.
constexpr Height max_rule_blocks = 10'000;
/// One input and one output, both with empty scripts.
constexpr std::uint32_t least_transaction_bytes = 60;
constexpr std::size_t max_bech32_prefix = 83;  // BIP173

/// What is wrong, if anything.
using Fault = std::optional<std::string>;

bool is_word(std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c > ' ' && c <= '~'; });
}

Fault identity_fault(const Network& network) {
    if (network.name.empty() || !is_word(network.name)) return "name must be printable ASCII, without spaces";
    if (network.ticker.empty() || !is_word(network.ticker)) {
        return "ticker must be printable ASCII, without spaces";
    }
    if (network.port == 0) return "port must not be 0";
    for (const DnsSeed& seed : network.dns_seeds) {
        const Result<Endpoint> parsed = Endpoint::parse(seed.host, network.port);
        if (!parsed || parsed->host != seed.host) {
            return fmt::format("the DNS seed '{}' is not a host name", printable(seed.host));
        }
    }
    return std::nullopt;
}

Fault rules_fault(const Network& network) {
    const ProofOfWork& pow = network.pow;
    if (!chain::Target(pow.limit_bits).valid()) return "pow.limit_bits is negative, zero or over 256 bits";
    if (pow.spacing_seconds <= 0) return "pow.spacing_seconds must be positive";
    if (pow.retarget_period < 0 || pow.retarget_period == 1) {
        return "pow.retarget_period must be 0, or at least 2";
    }
    if (std::int64_t{pow.spacing_seconds} * pow.retarget_period > max_period_seconds) {
        return "a retarget period must last less than 2^32 seconds";
    }
    if (network.max_tip_age.count() < 0) return "max_tip_age must not be negative";
    // Two amounts in range must add without overflow.
    if (network.max_money <= 0 || network.max_money > std::numeric_limits<Amount>::max() / 2) {
        return "max_money must be positive, and below 2^62";
    }
    if (network.coinbase_maturity < 0) return "coinbase_maturity must not be negative";
    for (const Amount rate : {network.relay.dust_rate, network.relay.incremental_rate}) {
        if (rate < 0 || rate > satoshis_per_coin) return "each relay rate must be from 0 to 100,000,000";
    }
    return std::nullopt;
}

Fault payments_fault(const Network& network) {
    const PaymentRules& rules = network.payments;
    // It shares 32 bits with the sighash type's byte.
    if (rules.fork_id && (*rules.fork_id >> 24 != 0 || rules.segwit)) {
        return "payments.fork_id must be below 2^24, and is for a chain without segwit";
    }
    if (rules.first_token_height < 0) return "payments.first_token_height must not be negative";
    if (rules.peg_out_maturity.value_or(0) < 0) return "payments.peg_out_maturity must not be negative";
    return std::nullopt;
}

Fault protocol_fault(const Network& network) {
    const PeerProtocol& protocol = network.protocol;
    if (std::min({protocol.max_block_bytes, protocol.max_transaction_bytes, protocol.max_held_bytes}) >=
        least_transaction_bytes)
        return std::nullopt;
    return fmt::format(
        "protocol.max_block_bytes, max_transaction_bytes and max_held_bytes must each be at least {}",
        least_transaction_bytes);
}

Fault rule_fault(const ProofOfWork& pow, const DifficultyEra& era) {
    const auto emergency = [&](const EmergencyRule&) -> Fault {
        if (&era == &pow.eras.front() && pow.retarget_period != 0 && !pow.minimum_difficulty_rule)
            return std::nullopt;
        return "an emergency rule must come first, and needs a retarget_period and no "
               "minimum_difficulty_rule";
    };
    const auto window = [](const WindowRule& rule) -> Fault {
        // Any shorter, and its two ends could be the same block.
        if (rule.blocks >= 3 && rule.blocks <= max_rule_blocks) return std::nullopt;
        return fmt::format("a window must have 3 to {} blocks", max_rule_blocks);
    };
    const auto asert = [&](const AsertRule& rule) -> Fault {
        if (rule.half_life_seconds <= 0) return "half_life_seconds must be positive";
        if (chain::Target(rule.reference_bits).within(chain::Target(pow.limit_bits))) return std::nullopt;
        return "reference_bits must be a target within the network's limit";
    };
    const auto own = [](const OwnRule& rule) -> Fault {
        if (rule.bits && rule.past_blocks >= 1 && rule.past_blocks <= max_rule_blocks) return std::nullopt;
        return fmt::format("an own rule needs a function, and 1 to {} past_blocks", max_rule_blocks);
    };
    return std::visit(Overloaded{emergency, window, asert, own}, era.rule);
}

Fault eras_fault(const Network& network) {
    Height below = 0;
    for (const DifficultyEra& era : network.pow.eras) {
        Fault fault = rule_fault(network.pow, era);
        if (!fault && era.first_height <= below) fault = "eras must ascend from height 1";
        if (!fault && era.first_height < chain::past_needed(era))
            fault = "its rule would read blocks before genesis";
        if (fault) return fmt::format("the era from height {}: {}", era.first_height, *fault);
        below = era.first_height;
    }
    return std::nullopt;
}

Fault address_fault(const Network& network) {
    const AddressFormat& format = network.addresses;
    if (format.p2sh_prefixes.empty()) return "addresses.p2sh_prefixes must not be empty";
    if (std::count(format.p2sh_prefixes.begin(), format.p2sh_prefixes.end(), format.p2pkh_prefix) != 0) {
        return "addresses.p2pkh_prefix must differ from every P2SH prefix";
    }
    const std::string& prefix = format.bech32_prefix;
    if (!network.payments.segwit && !prefix.empty())
        return "addresses.bech32_prefix must be empty without segwit";
    if ((prefix.empty() && network.payments.segwit) || prefix.size() > max_bech32_prefix ||
        !is_word(prefix) ||
        std::any_of(prefix.begin(), prefix.end(), [](char c) { return c >= 'A' && c <= 'Z'; })) {
        return "addresses.bech32_prefix must be 1 to 83 printable characters, none a capital";
    }
    if (format.cashaddr_prefix.size() > max_bech32_prefix ||
        format.cashaddr_prefix.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789") !=
            std::string::npos) {
        return "addresses.cashaddr_prefix must be at most 83 small letters and digits";
    }
    if (format.coin_type > std::numeric_limits<std::int32_t>::max())
        return "addresses.coin_type must be below 2^31";
    if (format.extended_public_prefix == format.extended_private_prefix) {
        return "the extended public and private key prefixes must differ";
    }
    return std::nullopt;
}

Fault trust_fault(const Network& network) {
    if (network.anchors.empty() || network.anchors.front().height != 0) {
        return "the first anchor must be the genesis block, at height 0";
    }
    const Anchor* below = nullptr;
    for (const Anchor& anchor : network.anchors) {
        if (const Fault fault = chain::anchor_fault(network, anchor)) {
            return fmt::format("anchor {}: {}", anchor.height, *fault);
        }
        if (below != nullptr && (anchor.height <= below->height || anchor.work <= below->work)) {
            return fmt::format("anchor {}: anchors must ascend in height and in work", anchor.height);
        }
        below = &anchor;
    }
    std::map<Height, BlockHash> hashes;
    for (const BlockRef& block : chain::trusted_blocks(network)) {
        if (block.height < 0) return "a known block has a negative height";
        if (hashes.emplace(block.height, block.hash).first->second != block.hash) {
            return fmt::format("two different blocks are trusted at height {}", block.height);
        }
    }
    return std::nullopt;
}

}  // namespace

Result<ChainWork> ChainWork::from_hex(std::string_view hex) {
    if (hex.starts_with("0x") || hex.starts_with("0X")) hex.remove_prefix(2);
    ChainWork work;
    const std::size_t digits = work.bytes.size() * 2;
    if (!hex.empty() && hex.size() <= digits) {
        if (const Result<Bytes> value = petal::from_hex(std::string(digits - hex.size(), '0').append(hex))) {
            std::copy(value->begin(), value->end(), work.bytes.begin());
            return work;
        }
    }
    return fail(ErrorCode::invalid_argument, "chain work must be 1 to 64 hex digits");
}

std::string ChainWork::hex() const {
    return to_hex(bytes);
}

Result<void> Network::validate() const {
    for (const auto find_fault : {identity_fault, rules_fault, eras_fault, payments_fault, protocol_fault,
                                  address_fault, trust_fault}) {
        if (const Fault fault = find_fault(*this)) {
            return fail(ErrorCode::invalid_argument,
                        fmt::format("the network '{}' is not usable: {}", printable(name, 40), *fault));
        }
    }
    return {};
}

}  // namespace petal
