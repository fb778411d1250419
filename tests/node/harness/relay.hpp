// A loopback proxy between Petal and a node. It records every message, and can delay, throttle, drop, inject
// or rewrite them. It reads only the unencrypted framing, and hangs up on any other as an older node does.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "petal/endpoint.hpp"
#include "support/data.hpp"
#include "wire/messages.hpp"

namespace petal::test {

struct Frame {
    std::string command;
    Bytes payload;

    [[nodiscard]] static Frame of(const wire::Message& message) {
        return {std::string(wire::command_of(message)), wire::encode_payload(message)};
    }
    template <typename T>
    [[nodiscard]] T as() const {
        return std::get<T>(must(wire::decode_payload(command, payload)));
    }
};

/// Any thread may call it, and so may its hooks.
class Relay {
public:
    /// Runs on the relay's thread. It may change the frame, and returns whether to pass it on.
    using Hook = std::function<bool(Frame&)>;

    struct Rules {
        /// In each direction. Each message is held for a further random time up to `jitter`, in order.
        std::chrono::milliseconds delay{};
        std::chrono::milliseconds jitter{};
        /// Towards the client; zero for no limit.
        std::size_t bytes_per_second = 0;
        Hook on_request;
        Hook on_reply;
    };

    /// With no node, only the hooks answer. What the hooks refer to must outlive the relay.
    explicit Relay(const std::optional<Endpoint>& node);
    Relay(const std::optional<Endpoint>& node, Rules rules);
    ~Relay();

    [[nodiscard]] std::string address() const;
    /// Once it returns, the old hooks are never called again.
    void set_rules(Rules rules);

    /// On the newest connection, past the hooks.
    void send_to_client(const Frame& frame);
    void send_to_node(const Frame& frame);

    /// As they arrived, before any hook. An empty command gives them all.
    [[nodiscard]] std::vector<Frame> requests(std::string_view command = {}) const;
    [[nodiscard]] std::vector<Frame> replies(std::string_view command = {}) const;
    /// Each block asked for, whole or filtered, as often as it was.
    [[nodiscard]] std::vector<BlockHash> blocks_requested() const;
    void forget_messages();

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

}  // namespace petal::test
