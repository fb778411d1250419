// Reading a checkpoint that a person copied from a node.
#include <algorithm>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "chain/anchors.hpp"
#include "chain/difficulty.hpp"
#include "chain/work.hpp"

namespace petal {
namespace {

/// None unless the text is exactly that many.
std::vector<BlockHeader> parse_headers(std::string_view hex, std::size_t count) {
    const Result<Bytes> bytes = from_hex(hex);
    if (!bytes || bytes->size() != count * BlockHeader::size) return {};
    Reader reader(*bytes);
    std::vector<BlockHeader> headers(count);
    for (BlockHeader& header : headers) header = BlockHeader::read(reader);
    return headers;
}

/// Why these cannot be the network's headers from this height on.
std::optional<std::string> headers_fault(const Network& network, Height height,
                                         std::span<const BlockHeader> headers) {
    std::vector<BlockRef> claims{{height - 1, headers.front().previous}};
    for (const BlockHeader& header : headers) {
        if (header.previous != claims.back().hash) return "the second header does not follow the first";
        if (!chain::meets_target(network, header)) {
            return "the header does not meet its own target; check the network, and copy the header again";
        }
        claims.push_back({claims.back().height + 1, network.block_id(header)});
    }
    for (const BlockRef& trusted : chain::trusted_blocks(network)) {
        for (const BlockRef& claimed : claims) {
            if ((claimed.height == trusted.height) != (claimed.hash == trusted.hash)) {
                return fmt::format("it contradicts block {}, which is known to be {}", trusted.height,
                                   trusted.hash.hex());
            }
        }
    }
    return std::nullopt;
}

}  // namespace

Result<Anchor> Network::parse_checkpoint(std::string_view text) const {
    const auto refuse = [&](std::string_view why) { return fail(chain::refused_checkpoint(*this, why)); };
    text = trim(text);
    if (std::count(text.begin(), text.end(), ':') != 2) return refuse("write it as HEIGHT:HEADERHEX:WORKHEX");
    const std::size_t first = text.find(':');
    const std::size_t second = text.rfind(':');

    const std::optional<Height> height = parse_number<Height>(text.substr(0, first));
    if (!height)
        return refuse(fmt::format("the height must be a number from 0 to {}", chain::max_anchor_height));
    if (const auto fault = chain::anchor_height_fault(pow, *height)) return refuse(*fault);

    const bool with_next = chain::holds_next_bits(pow, *height);
    const std::vector<BlockHeader> headers =
        parse_headers(text.substr(first + 1, second - first - 1), with_next ? 2 : 1);
    if (headers.empty()) {
        return refuse(with_next ? "give this block's header and then the next one's: 320 hex digits, as from "
                                  "`getblockheader HASH false` twice"
                                : "the header must be 160 hex digits, as from `getblockheader HASH false`");
    }
    const Result<ChainWork> work = ChainWork::from_hex(text.substr(second + 1));
    if (!work) return refuse(work.error().message);

    const Anchor anchor{*height, block_id(headers.front()), headers.front().time, headers.back().bits, *work};
    if (const auto fault = chain::anchor_fault(*this, anchor)) return refuse(*fault);
    if (const auto fault = headers_fault(*this, *height, headers)) return refuse(*fault);
    return anchor;
}

}  // namespace petal
