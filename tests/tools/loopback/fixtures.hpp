#pragma once

#include <string>

#include "loopback/session.hpp"
#include "support/data.hpp"

namespace petal::loopback {

inline Chain regtest_chain(Height height = 0) {
    Chain chain(test::must(Network::named("regtest")));
    chain.mine_empty(height);
    return chain;
}

/// The script that `load_filter` watches.
inline Bytes watched_script() {
    return stranger_script(1000);
}

inline wire::FilterLoad load_filter() {
    BloomFilter filter = test::must(BloomFilter::create({1000, 10}, 0, BloomUpdate::all));
    const Bytes script = watched_script();
    filter.insert(ByteView(script).subspan(2));
    return {filter};
}

inline wire::GetData get_blocks(const Chain& chain, Height first, Height last) {
    wire::GetData request;
    for (Height height = first; height <= last; ++height) {
        request.items.push_back({wire::InvType::filtered_block, chain.hash_at(height).bytes});
    }
    return request;
}

/// Joined by spaces.
inline std::string commands(const Messages& messages) {
    std::string text;
    for (const wire::Message& message : messages) {
        if (!text.empty()) text += ' ';
        text += wire::command_of(message);
    }
    return text;
}

}  // namespace petal::loopback
