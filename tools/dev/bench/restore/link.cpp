#include "link.hpp"

#include <condition_variable>
#include <deque>
#include <list>
#include <mutex>

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "frames.hpp"

namespace petal::bench {
namespace {

using Clock = std::chrono::steady_clock;

/// One direction of a connection: a thread that stamps what arrives, and one that sends it when it is due.
class Pipe {
public:
    Pipe(int from, int to, Clock::duration delay, double blocks_per_second)
        : reader_([=, this] { read(from, delay, blocks_per_second); }),
          writer_([=, this] { write(from, to); }) {}

private:
    struct Chunk {
        Clock::time_point due;
        /// Empty at the end of the stream.
        Bytes bytes;
    };

    void read(int from, Clock::duration delay, double blocks_per_second) {
        FrameSplitter frames;
        Clock::time_point paced;
        Bytes buffer(1 << 18);
        for (ssize_t size = 0; (size = ::recv(from, buffer.data(), buffer.size(), 0)) > 0;) {
            const ByteView bytes(buffer.data(), static_cast<std::size_t>(size));
            if (blocks_per_second == 0) {
                push({Clock::now() + delay, to_bytes(bytes)});
                continue;
            }
            frames.add(bytes, [&](std::string_view command, ByteView frame) {
                paced = std::max(paced, Clock::now());
                if (command == "merkleblock") {
                    paced += std::chrono::duration_cast<Clock::duration>(
                        std::chrono::duration<double>(1 / blocks_per_second));
                }
                push({paced + delay, to_bytes(frame)});
            });
        }
        push({});
    }

    void push(Chunk chunk) {
        const std::lock_guard lock(mutex_);
        chunks_.push_back(std::move(chunk));
        pushed_.notify_one();
    }

    void write(int from, int to) {
        for (bool open = true; open;) {
            std::unique_lock lock(mutex_);
            pushed_.wait(lock, [&] { return !chunks_.empty(); });
            // In steps of a millisecond, so that paced messages leave in groups.
            const auto due = std::chrono::ceil<std::chrono::milliseconds>(chunks_.front().due);
            lock.unlock();
            std::this_thread::sleep_until(due);

            Bytes bytes;
            lock.lock();
            for (; open && !chunks_.empty() && chunks_.front().due <= Clock::now(); chunks_.pop_front()) {
                open = !chunks_.front().bytes.empty();
                Writer(bytes).bytes(chunks_.front().bytes);
            }
            lock.unlock();
            open = ::send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL) == std::ssize(bytes) && open;
        }
        ::shutdown(from, SHUT_RDWR);
        ::shutdown(to, SHUT_RDWR);
    }

    std::mutex mutex_;
    std::condition_variable pushed_;
    std::deque<Chunk> chunks_;
    std::jthread reader_;
    std::jthread writer_;
};

struct End {
    explicit End(test::Socket opened) : descriptor(opened.release()), socket(descriptor) {
        const int on = 1;
        ::setsockopt(descriptor, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    }

    int descriptor;
    test::Socket socket;
};

struct Connection {
    Connection(test::Socket accepted, const Endpoint& remote, const Link::Shape& shape)
        : client(std::move(accepted)),
          node(test::Socket::connected(remote)),
          up(client.descriptor, node.descriptor, shape.round_trip / 2, 0),
          down(node.descriptor, client.descriptor, shape.round_trip / 2, shape.blocks_per_second) {}

    End client;
    End node;
    Pipe up;
    Pipe down;
};

}  // namespace

Link::Link(Endpoint node, Shape shape)
    : node_(std::move(node)), shape_(shape), acceptor_([this] { accept_clients(); }) {}

Link::~Link() {
    stopping_ = true;
    (void)test::Socket::connected(endpoint());
    acceptor_.join();
}

void Link::accept_clients() {
    std::list<Connection> connections;
    while (!stopping_) {
        try {
            test::Socket client = listener_.accept();
            if (!stopping_) connections.emplace_back(std::move(client), node_, shape_);
        } catch (const std::runtime_error&) {
            // No client came within the socket's patience.
        }
    }
}

}  // namespace petal::bench
