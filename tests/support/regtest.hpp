#pragma once

#include "petal/network.hpp"
#include "support/data.hpp"

namespace petal::test {

inline const Network& regtest() {
    static const Network network = must(Network::named("regtest"));
    return network;
}

}  // namespace petal::test
