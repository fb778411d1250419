#include "filter/murmur3.hpp"

#include "petal/bloom_filter.hpp"

namespace petal {

std::uint32_t murmur3(std::uint32_t seed, ByteView data) {
    using namespace filter::murmur;
    std::uint32_t state = seed;
    for (std::size_t i = 0; i < data.size() / 4; ++i) {
        state = std::rotl(state ^ scramble(word(data.data(), i)), state_rotation) * 5 + state_addend;
    }
    state ^= ending(data);
    state = (state ^ state >> 16) * final_factor_1;
    state = (state ^ state >> 13) * final_factor_2;
    return state ^ state >> 16;
}

}  // namespace petal
