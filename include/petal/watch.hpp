// What a wallet watches, and since when.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "petal/types.hpp"

namespace petal {

/// What a bare `xpub` or `tpub` pays to, which the key itself does not say.
enum class ScriptType { pkh, sh_wpkh, wpkh, tr };

/// `pkh`, `sh-wpkh`, `wpkh` or `tr`.
[[nodiscard]] Result<ScriptType> parse_script_type(std::string_view name);

/// A height or a time before which nothing was paid to the scripts.
using Birthday = std::variant<Height, UnixTime>;

/// A height, or a date as `YYYY-MM-DD`.
[[nodiscard]] Result<Birthday> parse_birthday(std::string_view text);

struct Watch {
    /// Each is a descriptor, an extended key, an address or a payment URI; or the contents of a file of
    /// those, one a line; or the JSON of Bitcoin Core's `listdescriptors`. Private keys are reduced to public
    /// ones.
    std::vector<std::string> items;
    /// Required for a bare `xpub` or `tpub`, except on a network without segwit, where it is `pkh`.
    std::optional<ScriptType> type;
    std::optional<Birthday> birthday;
};

}  // namespace petal
