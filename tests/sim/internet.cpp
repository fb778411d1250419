#include "sim/internet.hpp"

#include <algorithm>
#include <stdexcept>

#include <fmt/core.h>

#include "base/overloaded.hpp"

namespace petal::sim {
namespace {

/// Later than any block that a simulation mines.
constexpr UnixTime wall_at_start{1'700'000'000s};
/// Growth takes a few turns at one instant, and nothing else needs more than one.
constexpr int max_spins = 50;

}  // namespace

Internet::Internet(const Network& network) : magic_(network.magic) {}

Now Internet::now() const {
    return {now_, wall_at_start + std::chrono::duration_cast<std::chrono::seconds>(now_.time_since_epoch())};
}

Node& Internet::add_node(const View& view) {
    return nodes.emplace_back(
        Node{{fmt::format("127.{}.0.1", nodes.size() + 1), view->network().port}, view});
}

std::vector<Endpoint> Internet::endpoints() const {
    std::vector<Endpoint> all;
    all.reserve(nodes.size());
    for (const Node& node : nodes) all.push_back(node.endpoint);
    return all;
}

void Internet::attach(Machine* machine) {
    machine_ = machine;
    links_.clear();
    answers_.clear();
    if (machine_ != nullptr) advance();
}

void Internet::advance() {
    for (const Action& next : machine_->advance(now())) {
        if (on_action) on_action(next);
        std::visit(Overloaded{[&](const action::Dial& request) { dial(request); },
                              [&](const action::Resolve& request) { resolve(request.name); },
                              [&](const action::Send& send) {
                                  const auto link = links_.find(send.peer);
                                  if (link == links_.end()) return;
                                  enqueue(*link->second.node, link->second.up, send.bytes, send.bytes.size());
                              },
                              [&](const action::Close& close) {
                                  links_.erase(close.peer);
                                  std::erase_if(answers_, [&](const auto& answer) {
                                      return answer.second.peer == close.peer;
                                  });
                              }},
                   next);
    }
    if (on_advanced) on_advanced();
}

void Internet::dial(const action::Dial& dial) {
    const auto found =
        std::find_if(nodes.begin(), nodes.end(), [&](const Node& n) { return n.endpoint == dial.endpoint; });
    if (found == nodes.end() || found->door == Node::Door::ignores) return;
    const auto connect = [this, id = dial.peer, node = &*found] {
        if (node->door != Node::Door::open) return machine_->on_closed(id, "connection refused", now());
        links_.emplace(id, Link{node, loopback::Session(node->options), wire::V1Transport(magic_)});
        machine_->on_connected(id, node->endpoint, now());
    };
    answers_.emplace(now_ + 2 * found->latency, Answer{dial.peer, connect});
}

void Internet::resolve(const std::string& name) {
    const auto answer = [this, name] {
        const auto known = dns.find(name);
        if (known == dns.end())
            return machine_->on_resolved(name, fail(ErrorCode::network, "no such host"), now());
        machine_->on_resolved(name, known->second, now());
    };
    answers_.emplace(now_ + 20ms, Answer{std::nullopt, answer});
}

void Internet::enqueue(const Node& node, std::deque<Packet>& queue, ByteView bytes,
                       std::size_t fragment) const {
    do {
        const ByteView piece = bytes.first(std::min(bytes.size(), fragment));
        const std::chrono::duration<double> on_wire(static_cast<double>(piece.size()) /
                                                    node.bytes_per_second);
        const Instant after = std::max(now_ + node.latency, queue.empty() ? now_ : queue.back().due);
        queue.push_back(
            {after + std::chrono::duration_cast<Duration>(on_wire), {piece.begin(), piece.end()}});
        bytes = bytes.subspan(piece.size());
    } while (!bytes.empty());
}

void Internet::say(Link& link, loopback::Messages messages) {
    for (wire::Message& message : messages) {
        if (!link.node->says || link.node->says(message)) link.transport.send(message);
    }
}

void Internet::flush(Link& link) {
    const Bytes output = link.transport.take_output();
    if (link.muted) return;
    if (!output.empty()) enqueue(*link.node, link.down, output, link.node->fragment);
    if (link.session.closed()) enqueue(*link.node, link.down, {}, 0);
}

void Internet::serve(PeerId id, Link& link) {
    link.transport.receive(link.up.front().bytes);
    link.up.pop_front();
    while (true) {
        // A bad frame is the wallet's fault, and so is a wrong magic, for which some real nodes ban.
        std::optional<wire::Message> message = link.transport.next().value();
        if (!message) break;
        if (on_request) on_request(*link.node, id, *message);
        if (!link.node->hears || link.node->hears(*message)) handle(link, *message);
    }
    while (link.session.busy()) serve_next(link);
    flush(link);
}

void Internet::handle(Link& link, const wire::Message& message) {
    say(link, link.session.begin(*link.node->view, message));
    while (link.session.busy()) {
        serve_next(link);
        if (link.node->overtakes) return;
    }
}

void Internet::serve_next(Link& link) {
    const wire::InvItem& item = link.session.next_request();
    if (on_filtering && link.session.filter() && item.type == wire::InvType::filtered_block)
        on_filtering(*link.node, BlockHash{item.hash}, *link.session.filter());
    say(link, link.session.resume(*link.node->view));
}

void Internet::deliver(PeerId id, Link& link) {
    const Bytes bytes = std::move(link.down.front().bytes);
    link.down.pop_front();
    if (!bytes.empty()) return machine_->on_bytes(id, bytes, now());
    links_.erase(id);
    machine_->on_closed(id, "it closed the connection", now());
}

bool Internet::step(Instant limit) {
    enum class Next { deadline, answer, request, reply };
    while (machine_ != nullptr && !machine_->finished()) {
        Instant due = machine_->next_deadline();
        Next next = Next::deadline;
        PeerId peer{};
        const auto consider = [&](Instant time, Next kind, PeerId id) {
            if (time < due) std::tie(due, next, peer) = std::tuple(time, kind, id);
        };
        if (!answers_.empty()) consider(answers_.begin()->first, Next::answer, {});
        for (const auto& [id, link] : links_) {
            if (!link.up.empty()) consider(link.up.front().due, Next::request, id);
            if (!link.down.empty())
                consider(std::max(link.down.front().due, link.node->stalled_until), Next::reply, id);
        }
        if (due > limit) break;

        spins_ = next == Next::deadline && due <= now_ ? spins_ + 1 : 0;
        if (spins_ > max_spins) throw std::runtime_error("the engine spins: its deadline does not move on");
        now_ = std::max(now_, due);
        if (next == Next::request) {
            serve(peer, links_.at(peer));
            continue;
        }
        if (next == Next::answer) answers_.extract(answers_.begin()).mapped().give();
        if (next == Next::reply) deliver(peer, links_.at(peer));
        advance();
        return true;
    }
    if (machine_ == nullptr || !machine_->finished()) now_ = std::max(now_, limit);
    return false;
}

void Internet::show(Node& node, View view) {
    const View before = std::exchange(node.view, std::move(view));
    for (auto& [id, link] : links_) {
        if (link.node != &node) continue;
        say(link, link.session.announce_tip(*node.view));
        for (const Transaction& tx : node.view->mempool().transactions()) {
            if (before->mempool().find(tx.txid()) == nullptr)
                say(link, link.session.announce_transaction(tx));
        }
        flush(link);
    }
}

void Internet::push(const Node& node, const wire::Message& message) {
    for (auto& [id, link] : links_) {
        if (link.node != &node) continue;
        link.transport.send(message);
        flush(link);
    }
}

void Internet::cut(const Node& node) {
    for (auto& [id, link] : links_) {
        if (link.node == &node) link.down = {Packet{now_, {}}};
    }
}

void Internet::mute(const Node& node) {
    for (auto& [id, link] : links_) {
        if (link.node != &node) continue;
        link.muted = true;
        link.down.clear();
    }
}

}  // namespace petal::sim
