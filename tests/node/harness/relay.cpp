#include "node/harness/relay.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <deque>
#include <list>
#include <mutex>
#include <random>
#include <thread>

#include "base/codec.hpp"
#include "petal/network.hpp"
#include "support/socket.hpp"
#include "wire/transport.hpp"

namespace petal::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int tick_ms = 2;

/// A socket whose descriptor can be polled.
struct Polled {
    explicit Polled(Socket opened) : descriptor(opened.release()), socket(descriptor) {}

    int descriptor;
    Socket socket;
};

bool is_built_in(const wire::Magic& magic) {
    const std::vector<Network>& all = Network::built_in();
    return std::any_of(all.begin(), all.end(),
                       [&](const Network& network) { return network.magic == magic; });
}

/// One of a connection's two sockets. It never blocks.
class End {
public:
    explicit End(Socket socket) : polled_(std::move(socket)) {
        const int on = 1;
        ::setsockopt(descriptor(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }

    [[nodiscard]] int descriptor() const { return polled_.descriptor; }
    [[nodiscard]] bool closed() const { return closed_; }
    [[nodiscard]] bool drained() const { return output_.empty(); }

    /// Sets `magic` to that of the frames.
    std::vector<Frame> read(wire::Magic& magic) {
        std::array<std::uint8_t, 65536> buffer;
        const ssize_t size = ::recv(descriptor(), buffer.data(), buffer.size(), MSG_DONTWAIT);
        if (size <= 0) {
            closed_ |= size == 0 || errno != EAGAIN;
            return {};
        }
        input_.insert(input_.end(), buffer.begin(), buffer.begin() + size);

        std::vector<Frame> frames;
        ByteView rest = input_;
        for (Reader reader(rest); rest.size() >= magic.size(); rest = reader.rest()) {
            const wire::Magic its_magic = reader.array<4>();
            closed_ |= !is_built_in(its_magic);
            const auto name = reader.array<12>();
            const auto payload_size = reader.integer<std::uint32_t>();
            reader.take(4);  // the checksum
            const ByteView payload = reader.take(payload_size);
            if (closed_ || !reader.ok()) break;
            magic = its_magic;
            frames.push_back({{name.begin(), std::find(name.begin(), name.end(), 0)}, to_bytes(payload)});
        }
        input_.erase(input_.begin(), input_.end() - std::ssize(rest));
        return frames;
    }

    /// Sends it in slices, so that a throttled message trickles.
    void queue(const wire::Magic& magic, const Frame& frame, Clock::time_point due,
               std::size_t bytes_per_second) {
        const Bytes bytes = wire::v1_frame(magic, frame.command, frame.payload);
        if (!output_.empty()) due = std::max(due, output_.back().due);
        for (ByteView rest = bytes; !rest.empty();) {
            const std::size_t size = bytes_per_second == 0 ? rest.size() : std::min(rest.size(), slice_size);
            if (bytes_per_second > 0) due += std::chrono::microseconds(size * 1'000'000 / bytes_per_second);
            output_.push_back({due, to_bytes(rest.first(size))});
            rest = rest.subspan(size);
        }
    }

    void write_what_is_due() {
        for (const auto now = Clock::now(); !output_.empty() && output_.front().due <= now;) {
            const Bytes& bytes = output_.front().bytes;
            unsent_.insert(unsent_.end(), bytes.begin(), bytes.end());
            output_.pop_front();
        }
        if (unsent_.empty()) return;
        const ssize_t size =
            ::send(descriptor(), unsent_.data(), unsent_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (size > 0) unsent_.erase(unsent_.begin(), unsent_.begin() + size);
    }

private:
    static constexpr std::size_t slice_size = 256;

    struct Slice {
        Clock::time_point due;
        Bytes bytes;
    };

    Polled polled_;
    Bytes input_;
    std::deque<Slice> output_;
    Bytes unsent_;
    bool closed_ = false;
};

struct Connection {
    explicit Connection(Socket accepted) : client(std::move(accepted)) {}

    [[nodiscard]] bool over() const {
        return client.closed() || (node && node->closed() && client.drained());
    }

    End client;
    std::optional<End> node;
};

std::vector<Frame> only(std::vector<Frame> frames, std::string_view command) {
    if (!command.empty()) std::erase_if(frames, [&](const Frame& frame) { return frame.command != command; });
    return frames;
}

}  // namespace

class Relay::Impl {
public:
    Impl(std::optional<Endpoint> its_node, Rules its_rules)
        : rules(std::move(its_rules)), node_(std::move(its_node)), thread_([this] { run(); }) {}
    ~Impl() {
        stopping_ = true;
        thread_.join();
    }

    void send(End& end, const Frame& frame, std::size_t bytes_per_second) {
        const std::chrono::milliseconds jitter(random_() % (rules.jitter.count() + 1));
        end.queue(magic_, frame, Clock::now() + rules.delay + jitter, bytes_per_second);
    }

    const Polled listener{Socket::listening()};
    std::recursive_mutex mutex;
    Rules rules;
    std::list<Connection> connections;
    std::vector<Frame> requests;
    std::vector<Frame> replies;

private:
    void run() {
        try {
            while (!stopping_) turn();
        } catch (const std::exception& error) {
            ADD_FAILURE() << "the relay failed: " << error.what();
        }
    }

    void turn() {
        // Only this thread changes the list.
        std::vector<pollfd> sockets{{listener.descriptor, POLLIN, 0}};
        for (const Connection& connection : connections) {
            sockets.push_back({connection.client.descriptor(), POLLIN, 0});
            if (connection.node && !connection.node->closed()) {
                sockets.push_back({connection.node->descriptor(), POLLIN, 0});
            }
        }
        ::poll(sockets.data(), sockets.size(), tick_ms);

        const std::lock_guard lock(mutex);
        if (sockets[0].revents != 0) {
            Connection& accepted = connections.emplace_back(listener.socket.accept());
            if (node_) accepted.node.emplace(Socket::connected(*node_));
        }
        for (Connection& connection : connections) pump(connection);
        connections.remove_if([](const Connection& connection) { return connection.over(); });
    }

    void pump(Connection& connection) {
        for (Frame& frame : connection.client.read(magic_)) {
            requests.push_back(frame);
            const bool passes = !rules.on_request || rules.on_request(frame);
            if (passes && connection.node) send(*connection.node, frame, 0);
        }
        if (connection.node) {
            connection.node->write_what_is_due();
            for (Frame& frame : connection.node->read(magic_)) {
                replies.push_back(frame);
                const bool passes = !rules.on_reply || rules.on_reply(frame);
                if (passes) send(connection.client, frame, rules.bytes_per_second);
            }
        }
        connection.client.write_what_is_due();
    }

    std::optional<Endpoint> node_;
    wire::Magic magic_{};
    std::mt19937 random_{1};
    std::atomic<bool> stopping_ = false;
    std::thread thread_;
};

Relay::Relay(const std::optional<Endpoint>& node) : Relay(node, Rules{}) {}
Relay::Relay(const std::optional<Endpoint>& node, Rules rules)
    : impl_(std::make_unique<Impl>(node, std::move(rules))) {}
Relay::~Relay() = default;

std::string Relay::address() const {
    return impl_->listener.socket.local().text();
}

void Relay::set_rules(Rules rules) {
    const std::lock_guard lock(impl_->mutex);
    impl_->rules = std::move(rules);
}

void Relay::send_to_client(const Frame& frame) {
    const std::lock_guard lock(impl_->mutex);
    if (impl_->connections.empty()) throw std::runtime_error("no client is connected to the relay");
    impl_->send(impl_->connections.back().client, frame, impl_->rules.bytes_per_second);
}

void Relay::send_to_node(const Frame& frame) {
    const std::lock_guard lock(impl_->mutex);
    if (impl_->connections.empty()) throw std::runtime_error("no client is connected to the relay");
    impl_->send(impl_->connections.back().node.value(), frame, 0);
}

std::vector<Frame> Relay::requests(std::string_view command) const {
    const std::lock_guard lock(impl_->mutex);
    return only(impl_->requests, command);
}

std::vector<Frame> Relay::replies(std::string_view command) const {
    const std::lock_guard lock(impl_->mutex);
    return only(impl_->replies, command);
}

std::vector<BlockHash> Relay::blocks_requested() const {
    std::vector<BlockHash> blocks;
    for (const Frame& frame : requests("getdata")) {
        const auto request = frame.as<wire::GetData>();
        for (const wire::InvItem& item : request.items) {
            if (item.type != wire::InvType::tx && item.type != wire::InvType::witness_tx) {
                blocks.push_back({item.hash});
            }
        }
    }
    return blocks;
}

void Relay::forget_messages() {
    const std::lock_guard lock(impl_->mutex);
    impl_->requests.clear();
    impl_->replies.clear();
}

}  // namespace petal::test
