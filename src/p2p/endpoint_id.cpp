#include "p2p/endpoint_id.hpp"

#include <algorithm>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::p2p {

EndpointId endpoint_id_of(const Endpoint& remote) {
    const auto id = Reader(crypto::sha256(bytes_of(remote.text()))).integer<std::uint64_t>();
    return std::max(EndpointId{id}, first_real_endpoint);
}

}  // namespace petal::p2p
