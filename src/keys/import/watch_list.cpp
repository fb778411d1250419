#include "keys/import/watch_list.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "keys/descriptor_tree.hpp"
#include "keys/import/core_export.hpp"
#include "keys/import/watch_item.hpp"
#include "keys/text_file.hpp"

namespace petal::keys {
namespace {

/// How much a descriptor tells a signer: an address nothing, a key more, and a key with its origin most.
std::size_t detail_of(const Descriptor& descriptor) {
    std::size_t detail = 0;
    for (const KeyExpression* key : descriptor.tree().all_keys()) detail += key->origin ? 2 : 1;
    return detail;
}

class ListBuilder {
public:
    ListBuilder(std::optional<ScriptType> type, const Network& network) : type_(type), network_(network) {}

    /// One item, or the contents of a file.
    Result<void> add(std::string_view raw) {
        const PlainText text(raw);
        if (looks_like_json(text.view())) return add_core_export(text.view());
        return text.for_each_item([&](std::string_view item) { return add_item(item, std::nullopt, 0); });
    }

    std::vector<WatchEntry> take() { return std::move(entries_); }

private:
    struct DigestHash {
        std::size_t operator()(const Hash256& digest) const { return Reader(digest).integer<std::size_t>(); }
    };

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
        Result<std::vector<WatchEntry>> entries = parse_watch_item(item, type_, network_);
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
    const Network& network_;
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

    ListBuilder list(watch.type, network);
    for (std::size_t i = 0; i < watch.items.size(); ++i) {
        const Result<void> added = list.add(watch.items[i]);
        if (added) continue;
        return watch.items.size() == 1 ? fail(added.error()) : located("item", i + 1, added.error());
    }
    std::vector<WatchEntry> entries = list.take();
    if (entries.empty()) {
        return fail(ErrorCode::invalid_argument,
                    "there is nothing to watch; give a descriptor, an extended public key or an address");
    }
    return entries;
}

}  // namespace petal::keys
