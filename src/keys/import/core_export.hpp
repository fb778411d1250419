// The JSON that Bitcoin Core's `listdescriptors` prints.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "petal/result.hpp"

namespace petal::keys {

struct ExportedDescriptor {
    /// Its place in the list, from 1.
    std::size_t number = 0;
    std::string text;
    bool active = false;
    /// Core says this only of active descriptors.
    std::optional<bool> internal;
    std::uint32_t next_index = 0;
};

/// Whether the text opens as a JSON object or a list of them, which no other form of item does.
[[nodiscard]] bool looks_like_json(std::string_view text);

/// Takes the result, the whole RPC reply, or the bare list. Active descriptors come first, and of those
/// `wpkh`, which is the type that Core hands out. The error never repeats the text.
[[nodiscard]] Result<std::vector<ExportedDescriptor>> read_core_export(std::string_view text);

}  // namespace petal::keys
