#include "capi/results.hpp"

#include <deque>

#include "capi/boundary.hpp"

namespace petal::capi {
namespace {

template <typename Enum>
constexpr std::int32_t number(Enum value) {
    return static_cast<std::int32_t>(value);
}

std::int64_t seconds_or_none(const std::optional<UnixTime>& time) {
    return time ? time->time_since_epoch().count() : std::int64_t{PETAL_NONE};
}

static_assert(number(ScanMode::compact) == PETAL_MODE_COMPACT &&
              number(ScanMode::blocks) == PETAL_MODE_BLOCKS);
static_assert(number(Unconfirmed::fetch) == PETAL_UNCONFIRMED_FETCH &&
              number(Unconfirmed::off) == PETAL_UNCONFIRMED_OFF);
static_assert(number(TxState::pending) == PETAL_TX_PENDING &&
              number(TxState::conflicted) == PETAL_TX_CONFLICTED &&
              number(TxState::expired) == PETAL_TX_EXPIRED);
static_assert(number(BroadcastState::delivered) == PETAL_BROADCAST_DELIVERED &&
              number(BroadcastState::seen) == PETAL_BROADCAST_SEEN &&
              number(BroadcastState::confirmed) == PETAL_BROADCAST_CONFIRMED &&
              number(BroadcastState::conflicted) == PETAL_BROADCAST_CONFLICTED);
static_assert(number(NftCapability::mutating) == PETAL_NFT_MUTABLE &&
              number(NftCapability::minting) == PETAL_NFT_MINTING);
static_assert(number(Encryption::require) == PETAL_ENCRYPTION_REQUIRE &&
              number(Encryption::off) == PETAL_ENCRYPTION_OFF);
static_assert(number(LogLevel::info) == PETAL_LOG_INFO && number(LogLevel::error) == PETAL_LOG_ERROR);

/// Builds one result, and owns its parts. Each part follows the arena's address, which is how `petal_free`
/// finds the arena.
class Arena {
public:
    [[nodiscard]] static Arena* of(const void* part) { return static_cast<const Word*>(part)[-1].arena; }

    const char* add(std::string_view text) {
        auto* copy = allocate<char>(text.size() + 1);
        text.copy(copy, text.size());
        return copy;
    }
    const char* add(const std::string& text) { return add(std::string_view(text)); }
    const char* add(const std::optional<std::string>& text) { return text ? add(*text) : nullptr; }
    const char* add(const Txid& txid) { return add(txid.hex()); }
    const char* add(ExposureCause cause) { return add(to_string(cause)); }

    const petal_status* add(const Status& status) {
        const FilterSummary& filter = status.filter;
        return keep<petal_status>(
            {add(status.network), status.header_height, add(status.header_hash.hex()), status.scanned_height,
             status.cross_checked, status.complete, add(status.waiting_for), number(status.mode),
             filter.bytes, filter.hash_functions, filter.scripts, filter.rate,
             seconds_or_none(status.last_synced), status.bytes_received, status.bytes_sent});
    }
    const petal_balance* add(const Balance& balance) {
        return keep<petal_balance>({balance.confirmed, balance.spendable, balance.pending, balance.immature,
                                    balance.complete, balance.with_tokens});
    }
    const petal_history_entry* add(const HistoryEntry& entry) {
        return keep<petal_history_entry>(
            {add(entry.txid), number(entry.state), entry.height.value_or(PETAL_NONE),
             entry.time.time_since_epoch().count(), entry.confirmations, entry.amount,
             entry.fee.value_or(PETAL_NONE), seconds_or_none(entry.last_seen)});
    }
    const petal_history_page* add(const HistoryPage& page) {
        return keep<petal_history_page>({page.entries.size(), list<petal_history_entry>(page.entries),
                                         page.next.empty() ? nullptr : add(page.next)});
    }
    const petal_token* add(const Token& token) {
        return keep<petal_token>({add(token.category), token.amount,
                                  token.nft ? number(token.nft->capability) : PETAL_NONE,
                                  token.nft ? add(to_hex(token.nft->commitment)) : nullptr});
    }
    const petal_coin* add(const Coin& coin) {
        return keep<petal_coin>({add(coin.outpoint.txid), coin.outpoint.index, coin.value, coin.height,
                                 add(to_hex(coin.script)), add(coin.address), coin.mature, coin.locked,
                                 coin.token ? add(*coin.token) : nullptr});
    }
    const petal_coins* add(const std::vector<Coin>& coins) {
        return keep<petal_coins>({coins.size(), list<petal_coin>(coins)});
    }
    const petal_address* add(const ReceiveAddress& address) {
        return keep<petal_address>({add(address.address), address.index});
    }

    const petal_spend* add(const Spend& spend) {
        return keep<petal_spend>(
            {add(spend.psbt), spend.fee, spend.virtual_size, spend.change, strings(spend.warnings)});
    }
    const petal_signed_psbt* add(const SignedPsbt& psbt) {
        return keep<petal_signed_psbt>({add(psbt.psbt), psbt.complete, add(psbt.missing)});
    }
    const petal_broadcast* add(const Broadcast& broadcast) {
        return keep<petal_broadcast>({add(broadcast.txid), number(broadcast.state), add(broadcast.note)});
    }
    const petal_broadcasts* add(const std::vector<Broadcast>& broadcasts) {
        return keep<petal_broadcasts>({broadcasts.size(), list<petal_broadcast>(broadcasts)});
    }

    const petal_privacy_change* add(const PrivacyChange& change) {
        return keep<petal_privacy_change>({change.changed, strings(change.warnings), strings(change.notes)});
    }
    const petal_exposed_script* add(const ExposedScript& exposed) {
        return keep<petal_exposed_script>(
            {add(to_hex(exposed.script)), add(exposed.address), strings(exposed.causes)});
    }
    const petal_disclosure* add(const Disclosure& told) {
        const std::int64_t time = told.last_told.time_since_epoch().count();
        return keep<petal_disclosure>({add(told.peer), told.named, told.filter_rate.value_or(PETAL_NONE),
                                       told.matched_blocks, time != 0 ? time : std::int64_t{PETAL_NONE}});
    }
    const petal_privacy_report* add(const PrivacyReport& report) {
        return keep<petal_privacy_report>({.preset = add(report.setting.preset()),
                                           .setting_rate = report.setting.filter_rate(),
                                           .rate = report.rate,
                                           .wire_rate = report.wire_rate,
                                           .lowest_rate_sent = report.lowest_rate_sent.value_or(PETAL_NONE),
                                           .measured_blocks = report.measured_blocks,
                                           .bytes_a_day = report.bytes_a_day.value_or(PETAL_NONE),
                                           .own_scripts = report.own_scripts,
                                           .own_coins = report.own_coins,
                                           .decoy_scripts = report.decoy_scripts,
                                           .decoy_coins = report.decoy_coins,
                                           .script_precision = report.script_precision.value_or(PETAL_NONE),
                                           .coin_precision = report.coin_precision.value_or(PETAL_NONE),
                                           .exposed_count = report.exposed.size(),
                                           .exposed = list<petal_exposed_script>(report.exposed),
                                           .advice = strings(report.advice),
                                           .disclosure_count = report.disclosures.size(),
                                           .disclosures = list<petal_disclosure>(report.disclosures)});
    }

    const petal_event* add(const Event& event) {
        return keep(std::visit([this](const auto& kind) { return fields_of(kind); }, event));
    }

private:
    union Word {
        Arena* arena;
        std::uint64_t alignment;
    };

    petal_event fields_of(const Progress& now) {
        return {
            .type = PETAL_EVENT_PROGRESS,
            .progress = keep<petal_progress>({now.header_height, now.first, now.reached, now.last, now.pass,
                                              now.peers, add(now.waiting_for), now.totals.bytes_received,
                                              now.totals.bytes_sent, now.totals.relayed_transactions})};
    }
    petal_event fields_of(const PeerConnected& peer) {
        return {.type = PETAL_EVENT_PEER_CONNECTED,
                .text = add(peer.user_agent),
                .peer = add(peer.peer),
                .encrypted = peer.encrypted};
    }
    petal_event fields_of(const PeerDropped& peer) {
        return {.type = PETAL_EVENT_PEER_DROPPED,
                .text = add(peer.reason),
                .peer = add(peer.peer),
                .misbehaved = peer.misbehaved};
    }
    petal_event fields_of(const TransactionChanged& changed) {
        return {.type = PETAL_EVENT_TRANSACTION, .entry = add(changed.entry)};
    }
    petal_event fields_of(const Reorg& reorg) {
        return {.type = PETAL_EVENT_REORG,
                .reorg = keep<petal_reorg>(
                    {reorg.fork_height, reorg.old_height, add(reorg.old_hash.hex()), strings(reorg.undone)})};
    }
    petal_event fields_of(const ModeChanged& changed) {
        return {.type = PETAL_EVENT_MODE_CHANGED, .text = add(changed.reason), .mode = number(changed.mode)};
    }
    petal_event fields_of(const Warning& warning) {
        return {.type = PETAL_EVENT_WARNING, .text = add(warning.message)};
    }
    petal_event fields_of(const Synced& synced) {
        return {.type = PETAL_EVENT_SYNCED, .status = add(synced.status)};
    }
    petal_event fields_of(const Stopped& stopped) {
        if (!stopped.error) return {.type = PETAL_EVENT_STOPPED};
        return {.type = PETAL_EVENT_STOPPED,
                .text = add(stopped.error->message),
                .code = code_of(stopped.error->code)};
    }
    petal_event fields_of(const BroadcastChanged& changed) {
        return {.type = PETAL_EVENT_BROADCAST, .broadcast = add(changed.broadcast)};
    }

    /// Zeroed.
    template <typename T>
    T* allocate(std::size_t count) {
        static_assert(alignof(T) <= alignof(Word) && std::is_trivial_v<T>);
        const std::size_t bytes = count * sizeof(T);  // NOLINT(bugprone-sizeof-expression)
        std::vector<Word>& block = blocks_.emplace_back(1 + (bytes + sizeof(Word) - 1) / sizeof(Word));
        block.front().arena = this;
        auto* items = reinterpret_cast<T*>(block.data() + 1);
        std::uninitialized_value_construct_n(items, count);
        return items;
    }

    template <typename T>
    const T* keep(const T& value) {
        return &(*allocate<T>(1) = value);
    }

    template <typename Item, typename T>
    const Item* const* list(const std::vector<T>& values) {
        auto* items = allocate<const Item*>(values.size());
        for (std::size_t i = 0; i < values.size(); ++i) items[i] = add(values[i]);
        return items;
    }

    template <typename T>
    const petal_strings* strings(const std::vector<T>& values) {
        return keep<petal_strings>({values.size(), list<char>(values)});
    }

    std::deque<std::vector<Word>> blocks_;
};

template <typename T>
auto result_of(const T& value) {
    auto arena = std::make_unique<Arena>();
    const auto* result = arena->add(value);
    (void)arena.release();  // NOLINT(bugprone-unused-return-value): the result holds its address.
    return result;
}

}  // namespace

const char* to_c(const std::string& text) {
    return result_of(text);
}

const petal_status* to_c(const Status& status) {
    return result_of(status);
}

const petal_balance* to_c(const Balance& balance) {
    return result_of(balance);
}

const petal_history_page* to_c(const HistoryPage& page) {
    return result_of(page);
}

const petal_coins* to_c(const std::vector<Coin>& coins) {
    return result_of(coins);
}

const petal_address* to_c(const ReceiveAddress& address) {
    return result_of(address);
}

const petal_spend* to_c(const Spend& spend) {
    return result_of(spend);
}

const petal_signed_psbt* to_c(const SignedPsbt& psbt) {
    return result_of(psbt);
}

const petal_broadcast* to_c(const Broadcast& broadcast) {
    return result_of(broadcast);
}

const petal_broadcasts* to_c(const std::vector<Broadcast>& broadcasts) {
    return result_of(broadcasts);
}

const petal_privacy_change* to_c(const PrivacyChange& change) {
    return result_of(change);
}

const petal_privacy_report* to_c(const PrivacyReport& report) {
    return result_of(report);
}

const petal_event* to_c(const Event& event) {
    return result_of(event);
}

}  // namespace petal::capi

void petal_free(const void* result) {
    if (result != nullptr) delete petal::capi::Arena::of(result);
}
