// Checks on what people and apps supply: chain work as text, networks and checkpoints.
#include "petal/network.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include <fmt/core.h>

#include "base/text.hpp"
#include "chain/anchors.hpp"
#include "chain/work.hpp"
#include "petal/endpoint.hpp"

namespace petal {
namespace {

/// Leaves room above any anchor for more blocks than could ever be stored.
constexpr Height max_anchor_height = 1'000'000'000;
/// Times have 32 bits, so a longer period could never be measured.
constexpr std::int64_t max_period_seconds = std::numeric_limits<std::uint32_t>::max();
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

Fault address_fault(const Network& network) {
    const AddressFormat& format = network.addresses;
    if (format.p2sh_prefixes.empty()) return "addresses.p2sh_prefixes must not be empty";
    if (std::count(format.p2sh_prefixes.begin(), format.p2sh_prefixes.end(), format.p2pkh_prefix) != 0) {
        return "addresses.p2pkh_prefix must differ from every P2SH prefix";
    }
    const std::string& prefix = format.bech32_prefix;
    if ((prefix.empty() && network.payments.segwit) || prefix.size() > max_bech32_prefix ||
        !is_word(prefix) ||
        std::any_of(prefix.begin(), prefix.end(), [](char c) { return c >= 'A' && c <= 'Z'; })) {
        return "addresses.bech32_prefix must be 1 to 83 printable characters, none a capital";
    }
    if (format.extended_public_prefix == format.extended_private_prefix) {
        return "the extended public and private key prefixes must differ";
    }
    return std::nullopt;
}

/// Why the rules cannot start from this block.
Fault anchor_fault(const Network& network, const Anchor& anchor) {
    const Height period = network.pow.retarget_period;
    if (anchor.height < 0 || anchor.height > max_anchor_height) {
        return fmt::format("the height must be from 0 to {}", max_anchor_height);
    }
    if (period != 0 && !chain::opens_period(network.pow, anchor.height)) {
        return fmt::format(
            "the height must be a multiple of {}, such as {}, so that the next retarget can be "
            "checked",
            period, anchor.height - anchor.height % period);
    }
    if (!chain::Target(anchor.bits).within(chain::Target(network.pow.limit_bits))) {
        return fmt::format("the bits {:08x} are not a target within the network's limit", anchor.bits);
    }
    if (period == 0 && !network.anchors.empty() && anchor.bits != network.anchors.front().bits) {
        return fmt::format("the bits are {:08x}, but this network's never change from {:08x}", anchor.bits,
                           network.anchors.front().bits);
    }
    return std::nullopt;
}

Fault trust_fault(const Network& network) {
    if (network.anchors.empty() || network.anchors.front().height != 0) {
        return "the first anchor must be the genesis block, at height 0";
    }
    const Anchor* below = nullptr;
    for (const Anchor& anchor : network.anchors) {
        if (const Fault fault = anchor_fault(network, anchor)) {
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

Fault checkpoint_fault(const Network& network, const Anchor& anchor, const BlockHeader& header) {
    if (Fault fault = anchor_fault(network, anchor)) return fault;
    if (!chain::meets_target(network, header)) {
        return "the header does not meet its own target; check the network, and copy the header again";
    }
    for (const BlockRef& trusted : chain::trusted_blocks(network)) {
        for (const BlockRef& claimed :
             {BlockRef{anchor.height, anchor.hash}, {anchor.height - 1, header.previous}}) {
            if ((claimed.height == trusted.height) != (claimed.hash == trusted.hash)) {
                return fmt::format("it contradicts block {}, which is known to be {}", trusted.height,
                                   trusted.hash.hex());
            }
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
    for (const auto find_fault : {identity_fault, rules_fault, address_fault, trust_fault}) {
        if (const Fault fault = find_fault(*this)) {
            return fail(ErrorCode::invalid_argument,
                        fmt::format("the network '{}' is not usable: {}", printable(name, 40), *fault));
        }
    }
    return {};
}

Result<Anchor> Network::parse_checkpoint(std::string_view text) const {
    const auto refuse = [&](std::string_view why) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the checkpoint cannot anchor {}: {}", printable(name, 40), why));
    };
    text = trim(text);
    if (std::count(text.begin(), text.end(), ':') != 2) return refuse("write it as HEIGHT:HEADERHEX:WORKHEX");
    const std::size_t first = text.find(':');
    const std::size_t second = text.rfind(':');

    const std::optional<Height> height = parse_number<Height>(text.substr(0, first));
    if (!height) return refuse(fmt::format("the height must be a number from 0 to {}", max_anchor_height));
    const Result<BlockHeader> header =
        from_hex(text.substr(first + 1, second - first - 1)).and_then(BlockHeader::decode);
    if (!header) return refuse("the header must be 160 hex digits, as from `getblockheader HASH false`");
    const Result<ChainWork> work = ChainWork::from_hex(text.substr(second + 1));
    if (!work) return refuse(work.error().message);

    const Anchor anchor{*height, block_id(*header), header->time, header->bits, *work};
    if (const Fault fault = checkpoint_fault(*this, anchor, *header)) return refuse(*fault);
    return anchor;
}

}  // namespace petal
