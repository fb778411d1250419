// Petal's side of a test: a client in a temporary directory, the events that it gave, and what it holds.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "petal/client.hpp"
#include "support/data.hpp"

namespace petal::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

/// What Petal and a node's wallet must agree on. Entries have the fields that the command prints.
struct WalletSnapshot {
    std::string tip;
    /// Confirmed transactions, in chain order.
    std::vector<Json> history;
    /// Mature coins, in any order.
    std::vector<Json> coins;
    Amount confirmed = 0;
    Amount immature = 0;

    [[nodiscard]] Json json() const;
};

[[nodiscard]] Json view_of(const Client& client);
/// The proof of each confirmed transaction, by txid.
[[nodiscard]] Json proofs_of(const Client& client);
/// On failure, lists the first differences.
[[nodiscard]] testing::AssertionResult same_wallet(const Json& petal, const Json& node);

/// Failures throw.
class LightWallet {
public:
    /// Bounds a test that would otherwise hang.
    static constexpr std::chrono::seconds patience{90};

    explicit LightWallet(const WalletOptions& options);

    Client* operator->() { return &*client_; }
    [[nodiscard]] const Client& client() const { return *client_; }
    [[nodiscard]] const std::filesystem::path& path() const { return directory_.path(); }
    /// Closes the wallet, calls `meanwhile`, and opens it again.
    void restart(const std::function<void()>& meanwhile = {});

    Status sync(const Words& peers) { return must(try_sync({.peers = peers})); }
    [[nodiscard]] Result<Status> try_sync(SyncOptions options);
    /// Returns once it has synced, and goes on in the background.
    void follow(const Words& peers, std::uint32_t witnesses = 2);
    /// Takes events until the condition holds.
    void wait_until(std::string_view what, const std::function<bool()>& condition);
    /// Until it reports being synced to this block.
    void wait_for_tip(const BlockHash& tip);
    void wait_for_state(const Transaction& tx, TxState state);

    [[nodiscard]] Status status() const { return must(client_->status()); }
    [[nodiscard]] Balance balance() const { return must(client_->balance()); }
    /// Nothing if it is not in the history.
    [[nodiscard]] std::optional<TxState> state_of(const Transaction& tx) const;

    template <typename T>
    [[nodiscard]] std::vector<T> events() const {
        std::vector<T> found;
        for (const Event& event : events_) {
            if (const T* wanted = std::get_if<T>(&event)) found.push_back(*wanted);
        }
        return found;
    }
    /// The peers that it dropped for misbehaving.
    [[nodiscard]] Words blamed() const;

private:
    TempDirectory directory_;
    std::optional<Client> client_;
    std::vector<Event> events_;
};

}  // namespace petal::test
