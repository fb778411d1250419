// Sending: what to pay, the PSBT that comes of it, and how far a broadcast has come.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "petal/network.hpp"

namespace petal {

struct FeeRate {
    /// Satoshis per 1,000 virtual bytes.
    Amount sat_per_kvb = 0;

    /// Satoshis per virtual byte, with up to three decimals, such as `2.5`.
    [[nodiscard]] static Result<FeeRate> parse(std::string_view sat_per_vb);

    friend auto operator<=>(const FeeRate&, const FeeRate&) = default;
};

struct Recipient {
    /// An address, or a payment URI.
    std::string address;
    /// Unset for all that is left after the other recipients and the fee. At most one recipient may be so.
    std::optional<Amount> amount;
};

struct SpendRequest {
    std::vector<Recipient> recipients;
    /// A light client cannot estimate fees, so the caller gives the rate. It is met, and never undercut.
    FeeRate fee_rate;
    /// Coin control: if any are given, these are spent and no others.
    std::vector<OutPoint> coins;
    /// Lifts the refusal of a fee that looks like a mistake.
    bool allow_high_fee = false;
};

struct Spend {
    /// Unsigned, in base64. It carries what an external signer needs.
    std::string psbt;
    Amount fee = 0;
    /// Once signed, at most.
    std::uint32_t virtual_size = 0;
    /// What comes back to the wallet as change.
    Amount change = 0;
    /// What to tell the user before signing, such as that a sweep left coins behind.
    std::vector<std::string> warnings;
};

struct SignedPsbt {
    /// In base64.
    std::string psbt;
    /// Every input is signed and finalized, so `extract_transaction` will succeed.
    bool complete = false;
    /// If not, what the first unfinished input lacks.
    std::string missing;
};

/// Adds every signature that the keys can make, and finalizes the inputs that then have enough. `keys` holds
/// private descriptors, one a line, or a master extended key. Petal wipes its copies before it returns, and
/// stores none; the caller wipes its own. A PSBT that asks for another network's kind of signature gives
/// `wrong_network`. A coin that carries tokens is never signed for.
[[nodiscard]] Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys,
                                           const Network& network);
/// The same, for the keys of any built-in network that signs as the PSBT asks: with a fork ID, or without.
[[nodiscard]] Result<SignedPsbt> sign_psbt(std::string_view psbt, std::string_view keys);

/// The transaction in a fully signed PSBT, finalized first if need be, or in a raw transaction's hex.
[[nodiscard]] Result<Transaction> extract_transaction(std::string_view psbt_or_hex);

/// No node says that it has accepted a transaction, so none of these claims that one has.
enum class BroadcastState {
    queued,     ///< Stored. No peer has read it yet.
    delivered,  ///< A peer has read it, and may have refused it.
    seen,       ///< A peer that was not sent it has announced it.
    confirmed,
    conflicted,  ///< A conflicting transaction replaced it, or was confirmed.
};

[[nodiscard]] std::string_view to_string(BroadcastState state);

struct Broadcast {
    Txid txid;
    BroadcastState state = BroadcastState::queued;
    /// Why it has come no further, if that is known, such as a peer's fee floor.
    std::string note;

    friend bool operator==(const Broadcast&, const Broadcast&) = default;
};

}  // namespace petal
