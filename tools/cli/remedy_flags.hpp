// The command's flags for the remedies that the library gives in words.
#pragma once

#include <array>
#include <string>
#include <string_view>
#include <utility>

#include "base/remedies.hpp"

namespace petal::cli {

/// The library's message as the command shows it. Applying this twice changes nothing more.
[[nodiscard]] inline std::string with_flags(std::string message) {
    constexpr auto wordings = std::to_array<std::pair<std::string_view, std::string_view>>({
        {remedy::add_peer,
         "add a peer with --add-peer HOST:PORT, or a node that you trust with --connect HOST:PORT"},
        {remedy::name_peers, "only to peers that you name (--connect)"},
        {remedy::name_own_node, "name a node of your own (--connect HOST:PORT)"},
        {remedy::choose_rate, "choose a Bloom filter's rate (privacy --set balanced)"},
        {remedy::raise_data_limit, "raise the limit on data (--max-data)"},
        {remedy::use_proxy, "which needs a Tor proxy (--proxy 127.0.0.1:9050)"},
        {remedy::turn_encryption_off, "such a peer needs --encryption off"},
        {remedy::allow_high_fee, "if that is meant, allow it (--allow-high-fee)"},
        {remedy::name_newer_coin, "name a newer coin as well (--coin)"},
        {remedy::give_script_type, "add --type with"},
        {remedy::omit_script_type, "--type contradicts; leave --type out"},
    });
    for (const auto& [phrase, wording] : wordings) {
        for (std::size_t at = message.find(phrase); at != std::string::npos;
             at = message.find(phrase, at + wording.size())) {
            if (message.compare(at, wording.size(), wording) != 0)
                message.replace(at, phrase.size(), wording);
        }
    }
    return message;
}

}  // namespace petal::cli
