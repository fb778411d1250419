// Sends a block to a peer that already holds most of its transactions, by Xthin or by Graphene version 6, on
// Bitcoin Unlimited's wire. There is no socket, clock or thread here: messages go in and messages come out.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "petal/block.hpp"

namespace petal {
struct Network;
}

namespace petal::relay {

/// A peer-to-peer message without its frame.
struct Message {
    std::string command;
    Bytes payload;

    friend bool operator==(const Message&, const Message&) = default;
};

/// The block that a message for a `Sender` or a `Receiver` is about, so that an app can route it. Nothing for
/// any other message, or for a `getdata` that is not for exactly one whole block.
[[nodiscard]] std::optional<BlockHash> block_of(const Message& message);

/// The filter of a Graphene block. The message does not say which it holds, so both ends must agree.
enum class FilterKind : std::uint8_t {
    regular,  ///< BIP37's, without the cap on its size.
    fast,     ///< Probes with words of the txid. It has no salt, so a txid can be ground to pass it.
};

/// What the two ends of a connection have agreed on, and what their chain allows.
struct Terms {
    bool xthin = true;
    bool graphene = true;
    FilterKind filter = FilterKind::regular;
    /// With segwit, a block must match the witness commitment in its coinbase. Without, it has no witness.
    bool segwit = true;
    /// The largest block, without witnesses. Every count that a peer sends is held to what such a block can
    /// have, and every payload to four times this size.
    std::uint32_t max_block_bytes = 32'000'000;

    friend bool operator==(const Terms&, const Terms&) = default;
};

/// What this end is willing to use.
struct Offer {
    bool xthin = true;
    bool graphene = true;
    /// Nothing takes either kind, which means the fast one unless the peer insists on the regular one. Peers
    /// that insist on different kinds cannot use Graphene.
    std::optional<FilterKind> filter = FilterKind::regular;
};

/// The part of one connection's handshake that follows `version`. It sends the `verack`, as `extversion` must
/// come before that.
class Negotiation {
public:
    explicit Negotiation(const Network& network, const Offer& offer = {});

    /// The bits to add to the services in our `version`: 4 for Xthin, and 6 and 11 for Graphene. Where those
    /// two have other meanings, as on Bitcoin, Graphene is not offered: ends that know each other can set
    /// `Terms`. Neither is offered on a chain with its own block hash or transaction format.
    [[nodiscard]] std::uint64_t services() const;

    /// Reads the peer's `version`, `extversion`, `verack` and `filtersizext`, and ignores any other message.
    /// Gives what to send once our own `version` has gone. Fails if one is malformed or out of turn.
    [[nodiscard]] Result<std::vector<Message>> receive(const Message& message);

    /// Whether the peer's `verack` has come.
    [[nodiscard]] bool done() const { return stage_ == Stage::done; }
    /// Final once `done`. Until then they may allow less.
    [[nodiscard]] const Terms& terms() const { return terms_; }

private:
    enum class Stage : std::uint8_t { version, extversion, verack, done };

    [[nodiscard]] Result<std::vector<Message>> on_version(ByteView payload);
    [[nodiscard]] Result<std::vector<Message>> on_extversion(ByteView payload);
    [[nodiscard]] Result<std::vector<Message>> on_verack();

    Offer offer_;
    Terms terms_;
    Stage stage_ = Stage::version;
    std::uint64_t shared_services_ = 0;
};

struct SenderOptions {
    /// Graphene leaves out the order of a block that is sorted by txid. Bitcoin Unlimited needs it even then,
    /// if its chain does not sort blocks.
    bool always_send_ranks = false;
    /// Makes the messages repeatable, for tests. A peer that knows it can make relay fail, so by default it
    /// is drawn from the system.
    std::optional<std::uint64_t> seed;
};

/// Serves one block to one peer.
class Sender {
public:
    /// The block must outlive the sender, and stay as it is.
    Sender(const Block& block, const Terms& terms, const SenderOptions& options = {});
    Sender(Block&&, const Terms&, const SenderOptions& = {}) = delete;
    Sender(Sender&&) noexcept;
    Sender& operator=(Sender&&) noexcept;
    ~Sender();

    /// Answers `get_grblk`, `get_grrec`, `get_grblktx`, `get_xthin`, `get_xblocktx`, `get_thin` or `getdata`.
    /// A request for the block gets a plain `block` where that is smaller, counting the transactions that
    /// the peer's mempool is too small to hold, or where the terms allow nothing else.
    ///
    /// Fails with `malformed` on a request that is so, comes out of turn, or comes more often than one relay
    /// needs; and with `invalid_argument` on any other command, one that is about another block, or if the
    /// block has no transactions.
    [[nodiscard]] Result<Message> answer(const Message& request);

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

/// Points to the transactions that a receiver already has, orphans included. It copies none, and they need
/// only last for the call that it is passed to.
class Mempool {
public:
    Mempool() = default;
    /// From any range of transactions, of pointers to them, or of map entries that hold either.
    template <typename Range>
    requires requires(const Range& range) { range.begin(); }
    Mempool(const Range& transactions) {
        for (auto&& entry : transactions)
            transactions_.push_back(address_of(std::forward<decltype(entry)>(entry)));
    }

    void add(const Transaction& tx) { transactions_.push_back(&tx); }
    void add(Transaction&&) = delete;
    [[nodiscard]] const std::vector<const Transaction*>& transactions() const { return transactions_; }

private:
    template <typename Entry>
    static const Transaction* address_of(Entry&& entry) {
        if constexpr (std::is_same_v<std::remove_cvref_t<Entry>, Transaction>) {
            static_assert(std::is_lvalue_reference_v<Entry>, "the range gives copies, which would not last");
            return &entry;
        } else if constexpr (requires { entry.second; }) {
            return address_of(std::forward<Entry>(entry).second);
        } else {
            return &*entry;
        }
    }

    std::vector<const Transaction*> transactions_;
};

/// The next message to send, or the finished block.
using Step = std::variant<Message, Block>;

struct ReceiverOptions {
    /// As in `SenderOptions`.
    std::optional<std::uint64_t> seed;
};

/// Fetches one block from one peer: by Graphene, failing that by Xthin, and failing that whole, as far as the
/// terms allow. It ends within eight round trips. The mempool may change from one call to the next.
///
/// A block that it gives is exactly the one asked for: its header has the hash, its transactions are distinct
/// and match the Merkle root, and its witnesses match their commitment. Whether it is valid is not checked.
class Receiver {
public:
    Receiver(const BlockHash& block, const Terms& terms, const ReceiverOptions& options = {});
    Receiver(Receiver&&) noexcept;
    Receiver& operator=(Receiver&&) noexcept;
    ~Receiver();

    /// The first message to send. Called again, say when an answer is overdue, it gives up on the protocol in
    /// use and asks by the next one. `getdata` is the last: if that goes unanswered, try another peer.
    [[nodiscard]] Message request(const Mempool& mempool);

    /// Takes the peer's answer. A plain `block` is welcome at any point.
    ///
    /// Fails with `malformed` or `invalid_proof` if the peer is at fault, and with `invalid_argument` on a
    /// message that is not awaited or is about another block. A failure changes nothing.
    [[nodiscard]] Result<Step> receive(const Message& message, const Mempool& mempool);

private:
    class Impl;
    std::unique_ptr<Impl> impl_;
};

}  // namespace petal::relay
