#include "p2p/witness_id.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::p2p {

WitnessId witness_of(const Endpoint& remote) {
    const auto id = Reader(crypto::sha256(bytes_of(remote.text()))).integer<std::uint64_t>();
    return std::max(WitnessId{id}, first_real_endpoint);
}

}  // namespace petal::p2p
