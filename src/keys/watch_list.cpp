#include "keys/watch_list.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "base/text.hpp"
#include "crypto/secret.hpp"
#include "keys/core_export.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/watch_item.hpp"

namespace petal::keys {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Stands for a character that no item can hold. Comments and JSON strings take it.
constexpr std::uint8_t foreign_character = 0x7f;

/// Nothing for a byte that is no part of the text: the zero half of a UTF-16 unit, a byte of a byte-order
/// mark, or the first of a UTF-8 non-breaking space.
std::optional<std::uint8_t> to_ascii(std::uint8_t byte) {
    if (byte == 0 || byte == 0xef || byte == 0xbb || byte == 0xbf || byte == 0xc2 || byte >= 0xfe) {
        return std::nullopt;
    }
    if (byte == '\t' || byte == 0xa0) return ' ';
    return byte == '\r' || byte == '\n' || (byte >= ' ' && byte <= '~') ? byte : foreign_character;
}

/// Every valid item is ASCII, so one pass over the bytes reads UTF-8, UTF-16 and the 8-bit code pages alike.
/// Lines come out ending in LF. The result never grows, so wiping it leaves no copy.
Bytes plain_text(std::string_view raw) {
    // In UTF-16, half of a letter in a comment or a wallet's name can look like a line end or a quote.
    const bool utf16 = raw.starts_with("\xff\xfe") || raw.starts_with("\xfe\xff");
    const std::size_t high_half = raw.starts_with('\xff') ? 1 : 0;

    Bytes text;
    text.reserve(raw.size());
    bool after_cr = false;
    for (std::size_t i = utf16 ? 2 : 0; i < raw.size(); ++i) {
        const std::size_t high = i - i % 2 + high_half;
        const bool wide_letter = utf16 && high < raw.size() && raw[high] != 0;
        const auto character = wide_letter ? foreign_character : to_ascii(static_cast<std::uint8_t>(raw[i]));
        if (!character) continue;
        if (!(after_cr && *character == '\n')) text.push_back(*character == '\r' ? '\n' : *character);
        after_cr = *character == '\r';
    }
    return text;
}

/// The line without its comment, and without the blanks and quotes around its item. A checksum's `#` follows
/// no blank.
std::string_view item_in(std::string_view line) {
    line = trim(line.substr(0, line.find(" #")));
    if (line.starts_with('#')) return {};
    const bool quoted =
        line.size() >= 2 && line.front() == line.back() && (line[0] == '"' || line[0] == '\'');
    return quoted ? trim(line.substr(1, line.size() - 2)) : line;
}

tl::unexpected<Error> located(std::string_view unit, std::size_t number, const Error& error) {
    return fail(error.code, fmt::format("{} {}: {}", unit, number, error.message));
}

/// How much a descriptor tells a signer: an address nothing, a key more, and a key with its origin most.
std::size_t detail_of(const Descriptor& descriptor) {
    std::size_t detail = 0;
    for (const KeyExpression* key : descriptor.tree().all_keys()) detail += key->origin ? 2 : 1;
    return detail;
}

class ListBuilder {
public:
    ListBuilder(std::optional<ScriptType> type, const AddressFormat& format) : type_(type), format_(format) {}

    /// One item, or the contents of a file.
    Result<void> add(std::string_view raw) {
        Bytes plain = plain_text(raw);
        const crypto::WipeOnExit may_hold_keys(plain);
        const std::string_view text(reinterpret_cast<const char*>(plain.data()), plain.size());
        if (looks_like_json(text)) return add_core_export(text);
        return text.find('\n') == npos ? add_line(text) : add_lines(text);
    }

    std::vector<WatchEntry> take() { return std::move(entries_); }

private:
    struct DigestHash {
        std::size_t operator()(const Hash256& digest) const { return Reader(digest).integer<std::size_t>(); }
    };

    Result<void> add_lines(std::string_view text) {
        for (std::size_t start = 0, number = 1; start < text.size(); ++number) {
            const std::size_t end = std::min(text.find('\n', start), text.size());
            const Result<void> added = add_line(text.substr(start, end - start));
            if (!added) return located("line", number, added.error());
            start = end + 1;
        }
        return {};
    }

    Result<void> add_line(std::string_view line) {
        const std::string_view item = item_in(line);
        return item.empty() ? Result<void>() : add_item(item, std::nullopt, 0);
    }

    Result<void> add_core_export(std::string_view text) {
        const Result<std::vector<ExportedDescriptor>> exported = read_core_export(text);
        if (!exported) return fail(exported.error());
        for (const ExportedDescriptor& entry : *exported) {
            const Result<void> added = add_item(entry.text, entry.internal, entry.next_index);
            if (!added) return located("descriptor", entry.number, added.error());
        }
        return {};
    }

    Result<void> add_item(std::string_view item, std::optional<bool> change, std::uint32_t next_index) {
        Result<std::vector<WatchEntry>> entries = parse_watch_item(item, type_, format_);
        if (!entries) return fail(entries.error());
        for (WatchEntry& entry : *entries) {
            if (change && entries->size() == 1) entry.change = *change;
            if (entry.descriptor.ranged()) entry.next_index = next_index;
            merge(std::move(entry));
        }
        if (entries_.size() <= max_watch_entries) return {};
        return fail(ErrorCode::invalid_argument,
                    fmt::format("the list passes the limit of {} entries; watch a descriptor in place of its "
                                "addresses, or split the list among wallets",
                                max_watch_entries));
    }

    /// A duplicate keeps the place and the role of the first.
    void merge(WatchEntry entry) {
        const auto [place, is_new] = places_.try_emplace(entry.descriptor.identity(), entries_.size());
        if (is_new) {
            entries_.push_back(std::move(entry));
            return;
        }
        WatchEntry& known = entries_[place->second];
        known.next_index = std::max(known.next_index, entry.next_index);
        if (detail_of(entry.descriptor) > detail_of(known.descriptor)) known.descriptor = entry.descriptor;
    }

    std::optional<ScriptType> type_;
    const AddressFormat& format_;
    std::vector<WatchEntry> entries_;
    std::unordered_map<Hash256, std::size_t, DigestHash> places_;
};

}  // namespace

Result<std::vector<WatchEntry>> parse_watch_list(const Watch& watch, const Network& network) {
    std::size_t size = 0;
    for (const std::string& item : watch.items) size += item.size();
    if (size > max_watch_bytes) {
        return fail(
            ErrorCode::invalid_argument,
            fmt::format("the list to watch passes the limit of {} MiB; check that it is the right file",
                        max_watch_bytes >> 20));
    }

    ListBuilder list(watch.type, network.addresses);
    for (std::size_t i = 0; i < watch.items.size(); ++i) {
        const Result<void> added = list.add(watch.items[i]);
        if (added) continue;
        Error error = added.error();
        if (error.code == ErrorCode::wrong_network) {
            error.message += fmt::format("; this wallet is on {}", printable(network.name));
        }
        return watch.items.size() == 1 ? fail(error) : located("item", i + 1, error);
    }
    std::vector<WatchEntry> entries = list.take();
    if (entries.empty()) {
        return fail(ErrorCode::invalid_argument,
                    "there is nothing to watch; give a descriptor, an extended public key or an address");
    }
    return entries;
}

}  // namespace petal::keys
