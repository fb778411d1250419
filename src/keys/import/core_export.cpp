#include "keys/import/core_export.hpp"

#include <algorithm>
#include <tuple>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "keys/import/watch_list.hpp"
#include "keys/invalid.hpp"

namespace petal::keys {
namespace {

using nlohmann::json;

/// A whole RPC reply nests five deep.
constexpr int max_nesting = 8;

/// Checked before parsing, since each open bracket costs the parser tens of bytes.
bool nests_too_deep(std::string_view text) {
    int depth = 0;
    bool in_string = false;
    for (std::size_t i = 0; i < text.size() && depth <= max_nesting; ++i) {
        const char c = text[i];
        if (c == '"') in_string = !in_string;
        if (in_string && c == '\\') ++i;
        if (!in_string && (c == '[' || c == '{')) ++depth;
        if (!in_string && (c == ']' || c == '}')) --depth;
    }
    return depth > max_nesting;
}

Result<json> parse_json(std::string_view text) {
    if (nests_too_deep(text)) return invalid(fmt::format("the JSON nests more than {} deep", max_nesting));
    // The library's own messages quote the text, which may hold private keys.
    try {
        return json::parse(text);
    } catch (const json::parse_error& error) {
        const std::string_view read = text.substr(0, error.byte - 1);
        return invalid(
            fmt::format("line {}: the JSON is broken or cut short; save listdescriptors' output again",
                        1 + std::count(read.begin(), read.end(), '\n')));
    } catch (const json::out_of_range&) {
        return invalid("the JSON holds a number that is out of range");
    }
}

/// Null if the value is not an object, or lacks the member.
const json* member(const json& object, const char* name) {
    const auto found = object.find(name);
    return found == object.end() || found->is_null() ? nullptr : &*found;
}

Result<ExportedDescriptor> read_entry(const json& entry, std::size_t number) {
    const auto refuse = [&](std::string_view why) {
        return invalid(fmt::format("descriptor {}: {}", number, why));
    };
    const json* text = member(entry, "desc");
    const json* active = member(entry, "active");
    const json* internal = member(entry, "internal");
    const json* next = member(entry, "next_index");
    if (next == nullptr) next = member(entry, "next");

    if (text == nullptr || !text->is_string()) return refuse("\"desc\" is missing, or is not a string");
    if ((active != nullptr && !active->is_boolean()) || (internal != nullptr && !internal->is_boolean())) {
        return refuse("\"active\" and \"internal\" must be true or false");
    }
    if (next != nullptr && (!next->is_number_unsigned() || next->get<std::uint64_t>() > max_next_index)) {
        return refuse(fmt::format("\"next_index\" must be a whole number from 0 to {}", max_next_index));
    }
    ExportedDescriptor read{number, text->get<std::string>(), active != nullptr && active->get<bool>()};
    if (internal != nullptr) read.internal = internal->get<bool>();
    if (next != nullptr) read.next_index = next->get<std::uint32_t>();
    return read;
}

auto rank(const ExportedDescriptor& entry) {
    return std::tuple(!entry.active, !entry.text.starts_with("wpkh("), entry.internal.value_or(false),
                      entry.number);
}

}  // namespace

bool looks_like_json(std::string_view text) {
    text = trim(text);
    if (text.starts_with('[')) text = trim(text.substr(1));
    return text.starts_with('{');
}

Result<std::vector<ExportedDescriptor>> read_core_export(std::string_view text) {
    const Result<json> root = parse_json(text);
    if (!root) return fail(root.error());
    const json* list = &*root;
    for (const char* wrapper : {"result", "descriptors"}) {
        if (const json* inner = member(*list, wrapper)) list = inner;
    }
    if (!list->is_array()) {
        return invalid(
            "the JSON has no \"descriptors\" list; only that of Bitcoin Core's listdescriptors is read");
    }

    std::vector<ExportedDescriptor> entries;
    std::size_t number = 0;
    for (const json& element : *list) {
        Result<ExportedDescriptor> entry = read_entry(element, ++number);
        if (!entry) return fail(entry.error());
        // Core keeps a key that has no scripts yet as unused(KEY).
        if (!entry->text.starts_with("unused(")) entries.push_back(std::move(*entry));
    }
    std::sort(entries.begin(), entries.end(), [](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return entries;
}

}  // namespace petal::keys
