// A synced wallet with two coins, and loopback nodes that note what they are sent.
#pragma once

#include <deque>
#include <mutex>

#include "unit/client/fixture.hpp"

namespace petal::test {

using namespace std::chrono_literals;
using testing::ElementsAre;
using testing::IsEmpty;

/// With a made-up witness for each input, which loopback nodes do not check.
inline Transaction signed_spend(const std::vector<OutPoint>& coins, std::vector<TxOutput> outputs,
                                std::uint8_t signature = 7) {
    std::vector<TxInput> inputs;
    inputs.reserve(coins.size());
    for (const OutPoint& coin : coins) inputs.push_back({coin, {}, 0xfffffffd, {1, 1, signature}});
    return {std::move(inputs), std::move(outputs)};
}

class Node {
public:
    explicit Node(const Chain& chain, Server::Options options = {})
        : server(start(chain, std::move(options))) {}

    [[nodiscard]] std::string address() const { return server.endpoint().text(); }
    [[nodiscard]] bool holds(const Transaction& tx) const {
        const Chain chain = server.chain();
        const Transaction* held = chain.mempool().find(tx.txid());
        return held != nullptr && *held == tx;
    }
    template <typename T>
    [[nodiscard]] std::vector<T> received() const {
        const std::lock_guard lock(mutex_);
        std::vector<T> found;
        for (const wire::Message& message : messages_) {
            if (const T* wanted = std::get_if<T>(&message)) found.push_back(*wanted);
        }
        return found;
    }

    void add(const Transaction& tx) {
        server.update([&](Chain& chain) { chain.mempool().add(tx); });
    }
    void forget(const Transaction& tx) {
        server.update([&](Chain& chain) { chain.mempool().remove(tx.txid()); });
    }
    Height mine(const std::vector<Transaction>& transactions = {}) {
        server.update([&](Chain& chain) { chain.mine(transactions); });
        return server.chain().height();
    }

private:
    Server start(const Chain& chain, Server::Options options) {
        options.observe = [this, also = options.observe](const wire::Message& message) {
            if (also) also(message);
            const std::lock_guard lock(mutex_);
            messages_.push_back(message);
        };
        return must(Server::start(chain, std::move(options)));
    }

    mutable std::mutex mutex_;
    loopback::Messages messages_;

public:
    /// Last, so that it stops before its notes go.
    Server server;
};

class Spender : public testing::Test {
protected:
    explicit Spender(const WalletOptions& options = small_wallet(), Server::Options serving = {})
        : node(funded_chain(), std::move(serving)), client(must(Client::create(directory.path(), options))) {
        must(client.sync(via({&node})));
    }

    [[nodiscard]] Chain funded_chain() const {
        Chain chain(regtest());
        chain.mine({first_payment, second_payment});
        return chain;
    }

    [[nodiscard]] static SyncOptions via(std::initializer_list<const Node*> nodes, bool follow = false) {
        SyncOptions options{.follow = follow, .timeout = 90s};
        for (const Node* one : nodes) options.peers.push_back(one->address());
        return options;
    }

    /// Pays a stranger 30,000 from the first coin, with change.
    [[nodiscard]] Transaction paying(Amount fee) const {
        return signed_spend({first}, {{30'000, loopback::stranger_script(1)}, {70'000 - fee, own_script(2)}});
    }

    [[nodiscard]] std::vector<BroadcastState> states() const {
        std::vector<BroadcastState> found;
        for (const Broadcast& one : must(client.broadcasts())) found.push_back(one.state);
        return found;
    }

    /// The history outside blocks, which must be the same when it is read a page at a time.
    [[nodiscard]] std::vector<std::pair<Txid, TxState>> unconfirmed() const {
        const std::vector<HistoryEntry> history = must(client.history());
        std::deque<HistoryEntry> paged;
        std::string cursor;
        do {
            const HistoryPage page = must(client.history_page(1, cursor));
            for (const HistoryEntry& entry : page.entries) paged.push_front(entry);
            cursor = page.next;
        } while (!cursor.empty());
        EXPECT_THAT(paged, testing::ElementsAreArray(history));

        std::vector<std::pair<Txid, TxState>> found;
        for (const HistoryEntry& entry : history) {
            if (!entry.height) found.emplace_back(entry.txid, entry.state);
        }
        return found;
    }

    /// Confirmed, pending and spendable.
    [[nodiscard]] std::array<Amount, 3> figures() const {
        const Balance balance = must(client.balance());
        Amount unlocked = 0;
        for (const Coin& coin : must(client.coins())) unlocked += coin.locked ? 0 : coin.value;
        EXPECT_EQ(balance.spendable, unlocked);
        return {balance.confirmed, balance.pending, balance.spendable};
    }

    void await_state(const Transaction& tx, BroadcastState state) {
        await<BroadcastChanged>(client, [&](const BroadcastChanged& changed) {
            return changed.broadcast.txid == tx.txid() && changed.broadcast.state == state;
        });
    }

    void await_state(const Transaction& tx, TxState state) {
        await<TransactionChanged>(client, [&](const TransactionChanged& changed) {
            return changed.entry.txid == tx.txid() && changed.entry.state == state;
        });
    }

    const Transaction first_payment = loopback::payment(own_script(0), 100'000, 1);
    const Transaction second_payment = loopback::payment(own_script(1), 50'000, 2);
    const OutPoint first{first_payment.txid(), 0};
    const OutPoint second{second_payment.txid(), 0};
    Node node;
    TempDirectory directory;
    Client client;
};

}  // namespace petal::test
