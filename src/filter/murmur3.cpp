#include "filter/murmur3.hpp"

#include "petal/bloom_filter.hpp"

namespace petal {

std::uint32_t murmur3(std::uint32_t seed, ByteView data) {
    using namespace filter::murmur;
    std::uint32_t state = seed;
    for (std::size_t i = 0; i < data.size() / 4; ++i) state = absorb(state, scramble(word(data.data(), i)));
    return finish(state ^ ending(data));
}

}  // namespace petal
