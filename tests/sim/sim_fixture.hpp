// A wallet, a chain and some peers, for tests that direct each step themselves.
#pragma once

#include <gmock/gmock.h>

#include "sim/app.hpp"

namespace petal::sim {

class SimFixture {
public:
    explicit SimFixture(const Keyring& keyring = Keyring::singles(), Network its_network = test_network())
        : network(std::move(its_network)),
          file(keyring, 1, {tiny_rate, Privacy{}.coin_cap}, network.payments) {
        file.reset(scan::initial_state(network, {}, {}).value());
        app.on_event = [this](Event event) { events.push_back(std::move(event)); };
    }

    [[nodiscard]] const Bytes& own_script() const { return file.keyring.scripts(0)[0]; }
    /// A payment to the wallet that conflicts with no other.
    [[nodiscard]] Transaction payment(Amount value) {
        return loopback::payment(own_script(), value, ++payments_);
    }
    /// Spends a payment with no change, so that only the carried coin can match it.
    [[nodiscard]] static Transaction spend_of(const Transaction& paid, Amount fee = 1) {
        return loopback::spend({{paid.txid(), 0}},
                               {{paid.outputs()[0].value - fee, loopback::stranger_script(99)}});
    }

    /// A node with the chain as it now stands.
    Node& add_node() { return internet.add_node(view()); }
    /// Every node moves to the chain as it now stands.
    void publish() {
        const View now = view();
        for (Node& node : internet.nodes) internet.show(node, now);
    }
    [[nodiscard]] View view() const { return std::make_shared<const loopback::Chain>(chain); }

    /// With every node as a named peer.
    void start(const scan::ScanGoal& goal = {}) {
        app.start({.route = {internet.endpoints()}, .goal = goal});
    }
    /// Waits for the run to end.
    Result<void> finish(Duration longest = 1h) {
        app.run_for(longest);
        if (app.running())
            return fail(ErrorCode::timed_out, "the run never ended: " + app.status().waiting_for);
        return app.stop();
    }
    /// A whole run, which must succeed. Returns the virtual seconds that it took.
    double sync(const scan::ScanGoal& goal = {}) {
        const double began = internet.seconds();
        start(goal);
        must(finish());
        return internet.seconds() - began;
    }
    /// Starts following, and lets the first sync and the first look at the mempool pass.
    void follow() {
        start({.follow = true});
        app.run_for(5s);
    }

    template <typename Kind>
    [[nodiscard]] std::vector<Kind> all() const {
        std::vector<Kind> found;
        for (const Event& event : events) {
            if (const auto* one = std::get_if<Kind>(&event)) found.push_back(*one);
        }
        return found;
    }

    Network network;
    WalletFile file;
    loopback::Chain chain{network};
    Internet internet{network};
    std::vector<Event> events;
    App app{network, file, internet};

private:
    std::uint64_t payments_ = 0;
};

/// With no coin locked or immature.
[[nodiscard]] constexpr Balance complete_balance(Amount confirmed, Amount pending = 0) {
    return {.confirmed = confirmed, .pending = pending, .complete = true, .spendable = confirmed};
}

/// Whether a message asks for filtered blocks.
[[nodiscard]] inline bool asks_for_proofs(const wire::Message& message) {
    const auto* request = std::get_if<wire::GetData>(&message);
    return request != nullptr && request->items.front().type == wire::InvType::filtered_block;
}

}  // namespace petal::sim
