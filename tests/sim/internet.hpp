// Stands in for the Asio driver and all that lies beyond it: loopback nodes at the far end of simulated
// links, on a virtual clock. Real framed bytes cross each link, in order, as over TCP. No socket is opened.
#pragma once

#include <deque>
#include <functional>
#include <limits>
#include <map>
#include <memory>

#include "base/machine.hpp"
#include "loopback/session.hpp"
#include "wire/transport.hpp"

namespace petal::sim {

using namespace std::chrono_literals;

/// A chain and its mempool at one moment.
using View = std::shared_ptr<const loopback::Chain>;

struct Node {
    enum class Door { open, refuses, ignores };

    Endpoint endpoint;
    /// Change it through `Internet::show`.
    View view;
    loopback::Session::Options options;
    Door door = Door::open;

    /// Each way.
    Duration latency = 10ms;
    double bytes_per_second = 1e8;
    /// The most bytes that arrive together.
    std::size_t fragment = 65'536;
    /// What it says is held up until then.
    Instant stalled_until;
    /// As Bitcoin Unlimited does, it serves one block of a request, and the rest after later messages.
    bool overtakes = false;

    /// Each may change a message, or swallow it by returning false.
    std::function<bool(wire::Message&)> hears;
    std::function<bool(wire::Message&)> says;
};

class Internet {
public:
    explicit Internet(const Network& network);

    [[nodiscard]] Now now() const;
    /// On the virtual clock.
    [[nodiscard]] double seconds() const { return std::chrono::duration<double>(now_ - start).count(); }
    /// Its address is on loopback, in a network group of its own.
    Node& add_node(const View& view);
    [[nodiscard]] std::vector<Endpoint> endpoints() const;

    /// Drives this machine from now on, or none. Every connection ends.
    void attach(Machine* machine);
    /// Goes on to the machine's next input or deadline. If there is none by `limit`, moves the clock there
    /// and returns false. Throws if the machine spins.
    bool step(Instant limit);

    /// The node moves to this chain and mempool, and announces what is new.
    void show(Node& node, View view);
    /// Sends what was not asked for, on each of the node's connections.
    void push(const Node& node, const wire::Message& message);
    /// Ends the node's connections.
    void cut(const Node& node);
    /// The node's connections stay open, but it never speaks on them again.
    void mute(const Node& node);

    std::deque<Node> nodes;
    /// What the stub resolver knows.
    std::map<std::string, std::vector<std::string>> dns;

    /// Sees each message that reaches a node, before `hears`.
    std::function<void(const Node&, PeerId, const wire::Message&)> on_request;
    /// Sees each filtered block that a node is about to build, with the filter that it then holds.
    std::function<void(const Node&, const BlockHash&, const BloomFilter&)> on_filtering;
    /// Sees each of the machine's actions, before it is carried out.
    std::function<void(const Action&)> on_action;
    /// Called after each `advance`.
    std::function<void()> on_advanced;

private:
    static constexpr Instant start{1h};

    struct Packet {
        Instant due;
        /// Empty for the end of the connection.
        Bytes bytes;
    };
    struct Link {
        Node* node;
        loopback::Session session;
        wire::V1Transport transport;
        std::deque<Packet> up;
        std::deque<Packet> down;
        bool muted = false;
    };
    /// A dial's or a lookup's answer.
    struct Answer {
        std::optional<PeerId> peer;
        std::function<void()> give;
    };

    void advance();
    void dial(const action::Dial& dial);
    void resolve(const std::string& name);
    void enqueue(const Node& node, std::deque<Packet>& queue, ByteView bytes, std::size_t fragment) const;
    void say(Link& link, loopback::Messages messages);
    void flush(Link& link);
    void serve(PeerId id, Link& link);
    void handle(Link& link, const wire::Message& message);
    void serve_next(Link& link);
    void deliver(PeerId id, Link& link);

    wire::Magic magic_;
    Instant now_ = start;
    Machine* machine_ = nullptr;
    std::map<PeerId, Link> links_;
    std::multimap<Instant, Answer> answers_;
    /// Deadlines met in a row without the clock moving.
    int spins_ = 0;
};

}  // namespace petal::sim
