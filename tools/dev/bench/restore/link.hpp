// A loopback relay that makes a node seem far away, or slow. It keeps nothing, so that it costs the run
// little.
#pragma once

#include <atomic>
#include <chrono>
#include <thread>

#include "support/socket.hpp"

namespace petal::bench {

class Link {
public:
    struct Shape {
        std::chrono::milliseconds round_trip{};
        /// Zero for no limit. A limit needs an unencrypted connection, as the messages have to be counted.
        double blocks_per_second = 0;
    };

    Link(Endpoint node, Shape shape);
    /// Its clients must have hung up.
    ~Link();

    [[nodiscard]] Endpoint endpoint() const { return listener_.local(); }

private:
    void accept_clients();

    Endpoint node_;
    Shape shape_;
    test::Socket listener_ = test::Socket::listening();
    std::atomic<bool> stopping_ = false;
    std::thread acceptor_;
};

}  // namespace petal::bench
