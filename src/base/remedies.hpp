// Remedies that the library's messages give in words, since an app has options of its own. The command finds
// each phrase in a message and names its flag there, so no other message may contain one.
#pragma once

#include <string_view>

namespace petal::remedy {

inline constexpr std::string_view add_peer = "add a peer to connect to";
inline constexpr std::string_view name_peers = "only to peers that you name";
inline constexpr std::string_view name_own_node = "name a node of your own";
inline constexpr std::string_view choose_rate = "choose a Bloom filter's rate";
inline constexpr std::string_view raise_data_limit = "raise the limit on data";
inline constexpr std::string_view use_proxy = "which needs a Tor proxy";
inline constexpr std::string_view turn_encryption_off = "such a peer needs encryption turned off";
inline constexpr std::string_view allow_high_fee = "if that is meant, allow a high fee";
inline constexpr std::string_view name_newer_coin = "name a newer coin as well";
inline constexpr std::string_view give_script_type = "give its script type as";
inline constexpr std::string_view omit_script_type =
    "the script type given contradicts; leave the script type out";

}  // namespace petal::remedy
