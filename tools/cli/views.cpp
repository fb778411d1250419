#include "views.hpp"

#include <cmath>
#include <ctime>

#include <fmt/chrono.h>
#include <fmt/core.h>

#include "base/data_size.hpp"
#include "remedy_flags.hpp"

namespace petal::cli {

std::string format_amount(Amount amount) {
    return fmt::format("{}{}.{:08}", amount < 0 ? "-" : "", std::abs(amount / satoshis_per_coin),
                       std::abs(amount % satoshis_per_coin));
}

std::string format_change(Amount amount) {
    return (amount > 0 ? "+" : "") + format_amount(amount);
}

std::string format_count(std::uint64_t count) {
    return count < 1000 ? std::to_string(count)
                        : fmt::format("{},{:03}", format_count(count / 1000), count % 1000);
}

std::string format_count(std::uint64_t count, std::string_view noun) {
    return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_rate(double rate) {
    if (rate < 1e-12 || rate > 0.1) return fmt::format("{:.3g}", rate);
    return fmt::format("{:.3g} (1 in {})", rate, format_count(std::llround(1 / rate)));
}

std::string format_time(UnixTime time) {
    return fmt::format("{:%Y-%m-%d %H:%M}", fmt::gmtime(std::time_t{time.time_since_epoch().count()}));
}

void report_warnings(Client& client) {
    while (const std::optional<Event> event = client.next_event({})) {
        if (const auto* warning = std::get_if<Warning>(&*event)) report("Warning: " + warning->message);
    }
}

std::string describe(const FilterSummary& filter) {
    return fmt::format("{}, {}, {}, false-positive rate {}", format_count(filter.bytes, "byte"),
                       format_count(filter.hash_functions, "hash function"),
                       format_count(filter.scripts, "script"), format_rate(filter.rate));
}

std::string describe(const Token& token) {
    std::string held = token.amount == 0 ? "" : format_count(token.amount, "token");
    if (token.nft) {
        constexpr std::array<std::string_view, 3> kinds{"an NFT", "a mutable NFT", "a minting NFT"};
        held.append(held.empty() ? "" : " and ")
            .append(kinds.at(static_cast<std::size_t>(token.nft->capability)));
    }
    return fmt::format("{} of category {}", held, token.category.hex());
}

std::string describe_traffic(const Status& status) {
    return fmt::format("{} received, {} sent", format_data_size(status.bytes_received),
                       format_data_size(status.bytes_sent));
}

std::string network_names() {
    std::string names;
    for (const Network& network : Network::built_in()) names += (names.empty() ? "" : ", ") + network.name;
    return names;
}

std::string describe(const Broadcast& broadcast) {
    constexpr std::array<std::string_view, 5> states{"queued",
                                                     "delivered to a peer, which may have refused it",
                                                     "seen from another peer", "confirmed", "conflicted"};
    return fmt::format("Broadcast {}: {}{}{}", broadcast.txid.hex(),
                       states.at(static_cast<std::size_t>(broadcast.state)),
                       broadcast.note.empty() ? "" : "; ", with_flags(broadcast.note));
}

void print_history(const std::vector<HistoryEntry>& history, const Network& network,
                   std::string_view indent) {
    Table table("lrrrl");
    table.add({"Time (UTC)", "Height", fmt::format("Amount ({})", network.ticker), "Fee", "Transaction"});
    for (const HistoryEntry& entry : history) {
        const std::string seen = entry.last_seen ? "  last seen " + format_time(*entry.last_seen) : "";
        table.add({format_time(entry.time),
                   entry.height ? std::to_string(*entry.height) : std::string(to_string(entry.state)),
                   format_change(entry.amount), entry.fee ? format_amount(*entry.fee) : "",
                   entry.txid.hex() + seen});
    }
    table.print(indent);
}

}  // namespace petal::cli
