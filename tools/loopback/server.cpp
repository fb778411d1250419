#include "loopback/server.hpp"

#include <fcntl.h>

#include <mutex>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/write.hpp>

#include "crypto/ellswift.hpp"
#include "crypto/random.hpp"
#include "wire/v2_responder.hpp"

namespace petal::loopback {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

constexpr std::size_t read_size = 64 * 1024;
/// The messages taken and blocks served for one write, after which other clients get their turn.
constexpr int steps_per_turn = 256;
/// A turn ends early once it has this much to write.
constexpr std::size_t write_size = 256 * 1024;

/// Keeps the socket from child processes, which would hold it open.
void close_on_exec(int descriptor) {
    ::fcntl(descriptor, F_SETFD, FD_CLOEXEC);
}

/// What every connection serves.
struct Node {
    Server::Options options;
    wire::Magic magic;
    /// Never held while `observe` or `rewrite` runs, so that they may call the server.
    mutable std::mutex mutex;
    Chain chain;
    /// Adds a client's transaction to the mempool, and announces it.
    std::function<void(const Transaction&)> accept;
};

std::unique_ptr<wire::Transport> make_transport(const Node& node) {
    std::unique_ptr<wire::Transport> transport = std::make_unique<wire::V1Transport>(node.magic);
    if (node.options.encryption)
        transport = std::make_unique<wire::Responder>(node.magic, crypto::random_u64);
    const std::lock_guard lock(node.mutex);
    transport->set_dialect({node.chain.network().protocol});
    return transport;
}

/// Lives as long as it has an operation in flight.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    Connection(tcp::socket socket, Node& node)
        : socket_(std::move(socket)),
          node_(node),
          session_(node.options.session),
          transport_(make_transport(node)) {}

    /// Does a turn's work, then waits for whatever lets it do more.
    void serve() {
        if (writing_ || !socket_.is_open()) return;
        bool more = true;
        for (int i = 0; i < steps_per_turn && more && queued_.size() < write_size; ++i) more = step();
        if (more || !queued_.empty()) return write();
        if (hung_up()) return close();
        read();
    }

    void announce(const std::vector<Transaction>& transactions) {
        send(with_chain([&](const Chain& chain) { return session_.announce_tip(chain); }));
        for (const Transaction& tx : transactions) send(session_.announce_transaction(tx));
        serve();
    }

    void close() {
        error_code ignored;
        socket_.close(ignored);
    }

private:
    [[nodiscard]] bool hung_up() const { return garbled_ || session_.closed(); }

    template <typename Ask>
    Messages with_chain(Ask ask) {
        const std::lock_guard lock(node_.mutex);
        return ask(node_.chain);
    }

    /// Says whether there was anything to do.
    bool step() {
        if (hung_up()) return false;
        if (session_.busy()) {
            send(with_chain([&](const Chain& chain) { return session_.resume(chain); }));
            return true;
        }
        const Result<std::optional<wire::Message>> next = transport_->next();
        garbled_ = !next;
        if (next && !next->has_value()) send({});  // The encrypted handshake has output of its own.
        if (garbled_ || !next->has_value()) return false;
        const wire::Message& message = **next;
        if (node_.options.observe) node_.options.observe(message);
        send(with_chain([&](const Chain& chain) { return session_.begin(chain, message); }));
        if (const std::optional<Transaction> tx = session_.take_accepted()) node_.accept(*tx);
        return true;
    }

    void send(Messages messages) {
        for (wire::Message& message : messages) {
            if (!node_.options.rewrite) {
                transport_->send(message);
                continue;
            }
            for (const wire::Message& other : node_.options.rewrite(std::move(message)))
                transport_->send(other);
        }
        const Bytes framed = transport_->take_output();
        queued_.insert(queued_.end(), framed.begin(), framed.end());
    }

    /// With nothing queued, it just yields.
    void write() {
        writing_ = true;
        in_flight_.clear();
        in_flight_.swap(queued_);
        asio::async_write(socket_, asio::buffer(in_flight_),
                          [self = shared_from_this()](const error_code& error, std::size_t) {
                              self->writing_ = false;
                              if (error) return self->close();
                              self->serve();
                          });
    }

    void read() {
        if (std::exchange(reading_, true)) return;
        socket_.async_read_some(asio::buffer(input_),
                                [self = shared_from_this()](const error_code& error, std::size_t size) {
                                    self->reading_ = false;
                                    if (error) return self->close();
                                    self->transport_->receive(ByteView(self->input_).first(size));
                                    self->serve();
                                });
    }

    tcp::socket socket_;
    Node& node_;
    Session session_;
    std::unique_ptr<wire::Transport> transport_;
    Bytes input_ = Bytes(read_size);
    Bytes queued_;
    Bytes in_flight_;
    bool reading_ = false;
    bool writing_ = false;
    bool garbled_ = false;
};

}  // namespace

class Server::Impl {
public:
    Impl(Chain chain, Options options)
        : node_{std::move(options), chain.network().magic, {}, std::move(chain)}, acceptor_(io_) {
        node_.accept = [this](const Transaction& tx) {
            update([&](Chain& served) { served.mempool().add(tx); });
        };
    }

    ~Impl() {
        io_.stop();
        if (thread_.joinable()) thread_.join();
    }

    Result<void> listen() {
        const Endpoint wanted{node_.options.address, node_.options.port};
        error_code error;
        const tcp::endpoint local(asio::ip::make_address(wanted.host, error), wanted.port);
        if (error || !local.address().is_loopback()) {
            return fail(
                ErrorCode::invalid_argument,
                fmt::format("'{}' is not a loopback address; use 127.0.0.1 or ::1", printable(wanted.host)));
        }
        acceptor_.open(local.protocol(), error);
        if (!error) close_on_exec(acceptor_.native_handle());
        if (!error) acceptor_.set_option(tcp::acceptor::reuse_address(true), error);
        if (!error) acceptor_.bind(local, error);
        if (!error) acceptor_.listen(tcp::acceptor::max_listen_connections, error);
        if (!error) endpoint_ = {wanted.host, acceptor_.local_endpoint(error).port()};
        if (error) {
            return fail(ErrorCode::network,
                        fmt::format("cannot listen on {}: {}", wanted.text(), error.message()));
        }
        accept();
        thread_ = std::thread([this] { io_.run(); });
        return {};
    }

    [[nodiscard]] const Endpoint& endpoint() const { return endpoint_; }

    void update(const std::function<void(Chain&)>& change) {
        const std::lock_guard lock(node_.mutex);
        const Mempool before = node_.chain.mempool();
        change(node_.chain);
        std::vector<Transaction> news = node_.chain.mempool().transactions();
        std::erase_if(news, [&](const Transaction& tx) { return before.find(tx.txid()) != nullptr; });
        for_each_connection([news = std::move(news)](Connection& connection) { connection.announce(news); });
    }

    [[nodiscard]] Chain chain() const {
        const std::lock_guard lock(node_.mutex);
        return node_.chain;
    }

    /// Soon, on the server's thread.
    void for_each_connection(std::function<void(Connection&)> visit) {
        asio::post(io_, [this, visit = std::move(visit)] {
            for (const std::weak_ptr<Connection>& entry : connections_) {
                if (const std::shared_ptr<Connection> connection = entry.lock()) visit(*connection);
            }
        });
    }

private:
    void accept() {
        acceptor_.async_accept([this](error_code error, tcp::socket socket) {
            accept();
            if (error) return;
            close_on_exec(socket.native_handle());
            socket.set_option(tcp::no_delay(true), error);
            const auto connection = std::make_shared<Connection>(std::move(socket), node_);
            std::erase_if(connections_,
                          [](const std::weak_ptr<Connection>& entry) { return entry.expired(); });
            connections_.push_back(connection);
            connection->serve();
        });
    }

    Node node_;
    asio::io_context io_{1};
    tcp::acceptor acceptor_;
    Endpoint endpoint_;
    std::vector<std::weak_ptr<Connection>> connections_;
    std::thread thread_;
};

Result<Server> Server::start(Chain chain) {
    return start(std::move(chain), Options{});
}

Result<Server> Server::start(Chain chain, Options options) {
    options.encryption =
        options.encryption && crypto::has_ellswift() && chain.network().protocol.v2_transport;
    if (options.encryption) options.session.services |= wire::service::p2p_v2;
    auto impl = std::make_unique<Impl>(std::move(chain), std::move(options));
    if (const Result<void> listening = impl->listen(); !listening) return fail(listening.error());
    return Server(std::move(impl));
}

Server::Server(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Server::Server(Server&&) noexcept = default;
Server& Server::operator=(Server&&) noexcept = default;
Server::~Server() = default;

const Endpoint& Server::endpoint() const {
    return impl_->endpoint();
}

void Server::update(const std::function<void(Chain&)>& change) {
    impl_->update(change);
}

Chain Server::chain() const {
    return impl_->chain();
}

void Server::disconnect_all() {
    impl_->for_each_connection([](Connection& connection) { connection.close(); });
}

}  // namespace petal::loopback
