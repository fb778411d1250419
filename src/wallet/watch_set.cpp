#include "wallet/watch_set.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/interruption.hpp"

namespace petal::wallet {
namespace {

constexpr std::uint32_t indexes_per_slice = 6000;

std::uint64_t least_size(std::uint32_t used, std::uint32_t gap_limit) {
    return std::uint64_t{used} + gap_limit + (gap_limit + 3) / 4;
}

tl::unexpected<Error> too_many_scripts() {
    return fail(
        ErrorCode::unsupported,
        fmt::format("the wallet would watch more than {} derived scripts; split it, or lower its gap limit",
                    WatchSet::max_scripts));
}

Keychain keychain_for(const keys::WatchEntry& entry, std::uint32_t size) {
    const bool ranged = entry.descriptor.ranged();
    return {.identity = entry.descriptor.identity(),
            .descriptor = entry.descriptor.text(),
            .ranged = ranged,
            .change = entry.change,
            .size = size,
            .goal = size,
            .used = ranged ? entry.next_index : 0};
}

/// `scripts[i]` holds those of index `first + i`.
void collect(std::vector<std::vector<Bytes>> scripts, std::int64_t keychain, std::uint32_t first,
             std::vector<WatchedScript>& into) {
    for (std::vector<Bytes>& at_index : scripts) {
        for (Bytes& script : at_index) into.push_back({std::move(script), {keychain, first}});
        ++first;
    }
}

/// A new wallet's scripts, derived on demand and kept, since a second tweak may need them again.
class Lookahead {
public:
    explicit Lookahead(const keys::Descriptor& descriptor) : descriptor_(descriptor) {}

    const std::vector<Bytes>& at(std::uint32_t index, std::uint32_t expected_size) {
        if (index >= scripts_.size()) {
            constexpr std::uint32_t slack = 32;
            const std::uint32_t count =
                descriptor_.ranged() ? std::max(expected_size, index) + slack - index : 1;
            for (std::vector<Bytes>& derived : descriptor_.scripts(index, count)) {
                scripts_.push_back(std::move(derived));
            }
        }
        return scripts_[index];
    }

    std::vector<std::vector<Bytes>> take() {
        scripts_.resize(size);
        return std::move(scripts_);
    }

    std::uint32_t size = 0;

private:
    keys::Descriptor descriptor_;
    std::vector<std::vector<Bytes>> scripts_;
};

/// Takes whole rounds over the ranged descriptors, so that their order does not change the result.
privacy::BaseFilter fill(std::span<const keys::WatchEntry> entries, std::vector<Lookahead>& lookaheads,
                         const Settings& settings, std::uint32_t tweak) {
    privacy::BaseFilter base = privacy::BaseFilter::empty(tweak);
    const auto take_next = [&](std::size_t entry, std::uint32_t expected_size) {
        Lookahead& lookahead = lookaheads[entry];
        for (const Bytes& script : lookahead.at(lookahead.size++, expected_size)) base.add(script);
    };

    std::vector<std::size_t> ranged;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        lookaheads[i].size = 0;
        if (entries[i].descriptor.ranged()) {
            ranged.push_back(i);
        } else {
            take_next(i, 1);
        }
    }
    if (ranged.empty()) {
        base.pad_to(settings.privacy.filter_rate(), settings.secret);
        return base;
    }

    const auto share =
        static_cast<std::uint32_t>(privacy::elements_for(settings.privacy.filter_rate()) / ranged.size());
    const auto least_rounds = static_cast<std::uint32_t>(least_size(0, settings.gap_limit));
    for (std::uint32_t round = 0; round < least_rounds || base.filter.rate() < settings.privacy.filter_rate();
         ++round) {
        for (const std::size_t entry : ranged) take_next(entry, std::max(share, least_rounds));
    }
    return base;
}

}  // namespace

bool needs_growth(const Keychain& keychain, std::uint32_t gap_limit) {
    return keychain.ranged && std::uint64_t{keychain.used} + gap_limit > keychain.size;
}

keys::Descriptor descriptor_of(const Keychain& keychain, const AddressFormat& format) {
    return keys::Descriptor::parse(keychain.descriptor, format).value().at(0);
}

privacy::Secret WatchSet::secret_for(std::span<const keys::WatchEntry> entries, const Hash256& random) {
    std::vector<Bytes> keys;
    for (const keys::WatchEntry& entry : entries) {
        for (Bytes& key : entry.descriptor.extended_keys()) keys.push_back(std::move(key));
    }
    return keys.empty() ? privacy::Secret(random) : privacy::Secret::from_extended_keys(std::move(keys));
}

Result<void> WatchSet::create(WalletStorage& storage, std::span<const keys::WatchEntry> entries) {
    const Settings settings = storage.settings();
    std::uint64_t least_total = 0;
    std::vector<Lookahead> lookaheads;
    for (const keys::WatchEntry& entry : entries) {
        if (entry.descriptor.ranged()) least_total += least_size(entry.next_index, settings.gap_limit);
        lookaheads.emplace_back(entry.descriptor);
    }
    if (least_total > max_scripts) return too_many_scripts();

    constexpr std::uint32_t max_tweaks = 8;  // An overfull filter matches the empty push under every tweak.
    privacy::BaseFilter base = fill(entries, lookaheads, settings, settings.secret.tweak(0));
    for (std::uint32_t attempt = 1; attempt < max_tweaks && base.matches_empty_push(); ++attempt) {
        base = fill(entries, lookaheads, settings, settings.secret.tweak(attempt));
    }

    FilterRecord record{std::move(base)};
    std::vector<WatchedScript> scripts;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const std::uint32_t size = lookaheads[i].size;
        if (const auto id = storage.add_keychain(keychain_for(entries[i], size))) {
            collect(lookaheads[i].take(), *id, 0, scripts);
            record.founders = *id;
        }
    }
    storage.add_scripts(std::move(scripts));
    storage.put_filter(record);
    return {};
}

void WatchSet::recreate(WalletStorage& storage, std::span<const keys::WatchEntry> entries,
                        const Remains& remains) {
    const FilterRecipe& recipe = remains.recipe;
    FilterRecord record{privacy::BaseFilter::empty(recipe.tweak), recipe.goal_rate, recipe.founders};
    std::vector<WatchedScript> scripts;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        const Keychain& keychain = remains.keychains[i];
        const std::optional<std::int64_t> id = storage.add_keychain(keychain);
        for (std::uint32_t first = 0; id && first < keychain.size; first += indexes_per_slice) {
            Interruption::throw_if_requested();
            const std::uint32_t count = std::min(keychain.size - first, indexes_per_slice);
            collect(entries[i].descriptor.scripts(first, count), *id, first, scripts);
        }
    }
    for (const WatchedScript& watched : scripts) record.base.add(watched.script);
    const privacy::Secret secret = storage.settings().secret;
    while (record.base.padding < recipe.padding) record.base.pad_once(secret);
    storage.add_scripts(std::move(scripts));
    storage.put_filter(record);
}

Result<void> WatchSet::rebuild(WalletStorage& storage, std::span<const Keychain> keychains,
                               const AddressFormat& format) {
    FilterRecord record = storage.filter();
    std::vector<keys::WatchEntry> founders;
    std::vector<Lookahead> lookaheads;
    std::vector<WatchedScript> imported;
    for (const Keychain& keychain : keychains) {
        // A payment that is still unconfirmed must stay within the range too.
        if (keychain.offered > 0) storage.note_used({keychain.id, keychain.offered - 1});
        const keys::Descriptor descriptor = descriptor_of(keychain, format);
        if (keychain.id <= record.founders) {
            founders.push_back({descriptor});
            lookaheads.emplace_back(descriptor);
        } else if (keychain.ranged) {
            storage.set_range(keychain.id, 0, 0);
        } else {
            collect({descriptor.scripts(0)}, keychain.id, 0, imported);
        }
    }

    record.base = fill(founders, lookaheads, storage.settings(), record.base.filter.tweak());
    record.goal_rate = 0;
    std::vector<WatchedScript> scripts;
    for (std::size_t i = 0; i < founders.size(); ++i) {
        storage.set_range(keychains[i].id, lookaheads[i].size, lookaheads[i].size);
        collect(lookaheads[i].take(), keychains[i].id, 0, scripts);
    }
    storage.add_scripts(std::move(scripts));
    storage.put_filter(record);

    WatchSet watch_set(storage, format);
    if (!imported.empty()) watch_set.begin_step();
    watch_set.add_scripts(std::move(imported));
    return watch_set.grow_fully().map([](bool) {});
}

WatchSet::WatchSet(WalletStorage& storage, const AddressFormat& format)
    : storage_(storage), format_(format), settings_(storage.settings()), record_(storage.filter()) {
    const std::vector<Keychain> keychains = storage_.ranged_keychains();
    growing_ =
        base().rate() < record_.goal_rate ||
        std::any_of(keychains.begin(), keychains.end(), [](const Keychain& k) { return k.size < k.goal; });
}

double WatchSet::note_sent() {
    if (sent_rate_) return *sent_rate_;
    if (Bytes common = privacy::common_bits(base(), record_.sent); common != record_.sent) {
        record_.sent = std::move(common);
        storage_.put_filter(record_);
    }
    return sent_rate_.emplace(privacy::rate_of(record_.sent));
}

void WatchSet::add_scripts(std::vector<WatchedScript> scripts) {
    for (const WatchedScript& watched : scripts) record_.base.add(watched.script);
    storage_.add_scripts(std::move(scripts));
}

void WatchSet::begin_step() {
    if (!growing_ && settings_.privacy.filter_rate() > 0)
        record_.goal_rate = privacy::rate_after_step(base().rate());
    growing_ = true;
}

Result<bool> WatchSet::add(std::span<const keys::WatchEntry> entries) {
    bool added = false;
    std::vector<WatchedScript> scripts;
    for (const keys::WatchEntry& entry : entries) {
        const std::uint32_t size = entry.descriptor.ranged() ? 0 : 1;
        const std::optional<std::int64_t> id = storage_.add_keychain(keychain_for(entry, size));
        if (!id) continue;
        begin_step();
        added = true;
        if (size > 0) collect({entry.descriptor.scripts(0)}, *id, 0, scripts);
    }
    add_scripts(std::move(scripts));
    return grow_fully().map([&](bool planned) { return added || planned; });
}

Result<bool> WatchSet::grow_fully() {
    Result<bool> planned = plan_growth();
    while (planned && growing_) grow();
    return planned;
}

Result<bool> WatchSet::plan_growth() {
    std::vector<Keychain> keychains = storage_.ranged_keychains();
    std::vector<std::pair<const Keychain*, std::uint64_t>> goals;
    std::uint64_t total = 0;
    for (const Keychain& keychain : keychains) {
        std::uint64_t goal = keychain.goal > 0 ? keychain.goal : least_size(0, settings_.gap_limit);
        while (goal < std::uint64_t{keychain.used} + settings_.gap_limit) goal *= 2;
        if (goal != keychain.goal) goals.emplace_back(&keychain, goal);
        total += goal;
    }
    if (goals.empty()) return false;
    if (total > max_scripts) return too_many_scripts();

    begin_step();
    for (const auto& [keychain, goal] : goals) {
        storage_.set_range(keychain->id, keychain->size, static_cast<std::uint32_t>(goal));
    }
    storage_.put_filter(record_);
    return true;
}

void WatchSet::grow() {
    ++version_;
    const std::vector<Keychain> keychains = storage_.ranged_keychains();
    const auto next =
        std::find_if(keychains.begin(), keychains.end(), [](const Keychain& k) { return k.size < k.goal; });
    if (next == keychains.end()) {
        record_.base.pad_to(record_.goal_rate, settings_.secret);
        growing_ = false;
    } else {
        const std::uint32_t count = std::min(next->goal - next->size, indexes_per_slice);
        std::vector<WatchedScript> scripts;
        collect(descriptor_of(*next, format_).scripts(next->size, count), next->id, next->size, scripts);
        add_scripts(std::move(scripts));
        storage_.set_range(next->id, next->size + count, next->goal);
    }
    storage_.put_filter(record_);
}

}  // namespace petal::wallet
