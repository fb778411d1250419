#pragma once

#include "wire/messages.hpp"

namespace petal::wire {

/// One message of every kind, in the order of `Message`, with no field left at its default.
inline std::vector<Message> sample_messages() {
    const std::vector<InvItem> items{{InvType::witness_tx, {1, 2}}, {static_cast<InvType>(0xdeadbeef), {3}}};
    const BlockHeader header{4, BlockHash{{5}}, {6}, 7, 8, 9};
    BloomFilter filter = BloomFilter::create({10, 3}, 77, BloomUpdate::all).value();
    filter.insert(bytes_of("element"));
    const Transaction tx({{OutPoint{Txid{{1}}, 2}, {0x51}, 3, {1, 1, 0xaa}}}, {{1000, {0x52}}});
    const NetAddress ipv4{1, 0x40d, network_id::ipv4, {127, 0, 0, 1}, 8333};
    const NetAddress ipv6{2, 1, network_id::ipv6, Bytes(16, 0x20), 1};
    const NetAddress onion{3, ~0ULL, network_id::tor_v3, Bytes(32, 7), 2};
    const NetAddress future{4, 0, 200, Bytes(5, 1), 3};
    return {Version{70015, 9, -2, 3, "/x/", 4, true},
            Verack{},
            SendAddrV2{},
            SendHeaders{},
            GetAddr{},
            Mempool{},
            FilterClear{},
            Ping{0x0102030405060708},
            Pong{9},
            FeeFilter{1000},
            Inv{items},
            GetData{items},
            NotFound{items},
            GetHeaders{{BlockHash{{1}}, BlockHash{{2}}}, BlockHash{{3}}},
            Headers{{header, header}},
            FilterLoad{filter},
            FilterAdd{{1, 2, 3}},
            MerkleBlock{header, 1, {{6}}, {1}},
            Tx{tx},
            Block{header, {tx, tx}},
            GetCFilters{1, 2, BlockHash{{3}}},
            CFilter{1, BlockHash{{2}}, {3, 4}},
            GetCFHeaders{1, 2, BlockHash{{3}}},
            CFHeaders{1, BlockHash{{2}}, {3}, {{4}, {5}}},
            Addr{{ipv4, ipv6}},
            AddrV2{{ipv4, ipv6, onion, future}},
            Reject{"tx", 0x10, "why", Bytes(32, 1)},
            Unknown{"twelve_bytes"}};
}

}  // namespace petal::wire
