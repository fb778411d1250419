#include "floor.hpp"

#include <thread>

#include "frames.hpp"
#include "petal/network.hpp"
#include "support/data.hpp"
#include "support/socket.hpp"
#include "wire/transport.hpp"

namespace petal::bench {
namespace {

using test::must;

/// Sends the requests after a handshake, and shows each reply to `visit` until the last has come.
template <typename Visit>
void drain(const Endpoint& node, const std::vector<wire::Message>& requests, Visit visit) {
    wire::V1Transport transport(must(Network::named("regtest")).magic);
    const test::Socket socket = test::Socket::connected(node);
    FrameSplitter frames;
    const auto read_until = [&](std::string_view last) {
        bool done = false;
        while (!done) {
            const Bytes bytes = socket.read_some(1 << 18);
            if (bytes.empty()) throw std::runtime_error("the node hung up on the floor client");
            frames.add(bytes, [&](std::string_view command, ByteView frame) {
                done |= command == last;
                visit(command, frame.subspan(FrameSplitter::header_size));
            });
        }
    };
    transport.send(wire::Version{});
    socket.write(transport.take_output());
    read_until("verack");

    transport.send(wire::Verack{});
    for (const wire::Message& request : requests) transport.send(request);
    transport.send(wire::Ping{});
    // A node reads no further while its replies go unread.
    const std::jthread writer([&] { socket.write(transport.take_output()); });
    read_until("pong");
}

void ask_for(wire::InvType type, std::span<const BlockHash> hashes, std::vector<wire::Message>& requests) {
    for (std::size_t i = 0; i < hashes.size(); ++i) {
        if (i % wire::max_inv_items == 0) requests.emplace_back(wire::GetData{});
        std::get<wire::GetData>(requests.back()).items.push_back({type, hashes[i].bytes});
    }
}

void expect_count(std::size_t received, std::size_t asked) {
    if (received != asked)
        throw std::runtime_error("the node did not send the floor client all that it asked for");
}

}  // namespace

double bloom_floor(const Endpoint& node, std::span<const BlockHash> hashes, const BloomFilter& filter) {
    std::vector<wire::Message> requests{wire::FilterLoad{filter}};
    ask_for(wire::InvType::filtered_block, hashes.subspan(1), requests);
    std::size_t proofs = 0;
    const double seconds = seconds_for([&] {
        drain(node, requests,
              [&](std::string_view command, ByteView) { proofs += command == "merkleblock" ? 1 : 0; });
    });
    expect_count(proofs, hashes.size() - 1);
    return seconds;
}

double blocks_floor(const Endpoint& node, std::span<const BlockHash> hashes) {
    std::vector<wire::Message> requests;
    ask_for(wire::InvType::block, hashes, requests);
    std::size_t blocks = 0;
    const double seconds = seconds_for([&] {
        drain(node, requests,
              [&](std::string_view command, ByteView) { blocks += command == "block" ? 1 : 0; });
    });
    expect_count(blocks, hashes.size());
    return seconds;
}

double compact_floor(const Endpoint& node, std::span<const BlockHash> hashes, const ScriptSet& scripts) {
    std::vector<wire::Message> requests;
    for (std::size_t first = 1; first < hashes.size(); first += wire::max_cfilters) {
        const BlockHash& stop = hashes[std::min(first + wire::max_cfilters, hashes.size()) - 1];
        requests.emplace_back(
            wire::GetCFilters{CompactFilter::basic_type, static_cast<std::uint32_t>(first), stop});
    }
    std::vector<Bytes> payloads;
    const double draining = seconds_for([&] {
        drain(node, requests, [&](std::string_view command, ByteView payload) {
            if (command == "cfilter") payloads.push_back(to_bytes(payload));
        });
    });
    expect_count(payloads.size(), hashes.size() - 1);

    std::vector<BlockHash> matching;
    const double matching_time = seconds_for([&] {
        for (const Bytes& payload : payloads) {
            auto reply = std::get<wire::CFilter>(must(wire::decode_payload("cfilter", payload)));
            const CompactFilter filter = must(CompactFilter::decode(reply.block, std::move(reply.filter)));
            if (must(filter.matches_any(scripts))) matching.push_back(reply.block);
        }
    });

    return std::max(draining + blocks_floor(node, matching), matching_time);
}

}  // namespace petal::bench
