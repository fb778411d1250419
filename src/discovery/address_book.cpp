#include "discovery/address_book.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/codec.hpp"
#include "crypto/hash.hpp"

namespace petal::discovery {
namespace {

constexpr std::size_t bucket_size = 16;
constexpr std::size_t hearsay_buckets = 128;
constexpr std::size_t served_buckets = 32;
constexpr std::size_t refused_buckets = 64;
constexpr std::size_t bucket_count = hearsay_buckets + served_buckets + refused_buckets;
static_assert(bucket_count * bucket_size == AddressBook::capacity);

constexpr std::size_t buckets_per_source = AddressBook::capacity_per_source / bucket_size;
/// One group cannot take a whole bucket of the peers that have served.
constexpr std::size_t served_per_group = 4;
constexpr std::chrono::days served_tenure{30};

constexpr std::uint8_t format_version = 2;
constexpr std::size_t least_entry_size = 45;

/// The entry with the least is the first to be evicted.
auto worth(const AddressBook::Entry& entry) {
    return std::tuple(entry.status == AddressStatus::misbehaved, -entry.failures, entry.since);
}

Address read_address(Reader& reader) {
    const ByteView host = reader.sized_bytes();
    const auto port = reader.integer<std::uint16_t>();
    if (host.size() == sizeof(Hash256)) return {{}, port, Reader(host).hash()};
    if (host.size() != sizeof(Address::ip)) reader.fail();
    return {Reader(host).array<sizeof(Address::ip)>(), port};
}

}  // namespace

AddressBook::AddressBook(const Random& random) : buckets_(bucket_count) {
    const std::array<std::uint64_t, 4> words{random(), random(), random(), random()};
    key_ = std::bit_cast<Hash256>(words);
}

std::uint64_t AddressBook::keyed_hash(std::initializer_list<std::uint64_t> words) const {
    Bytes input;
    Writer writer(input);
    for (const std::uint64_t word : words) writer.integer(word);
    const Hash256 hash = crypto::sha256({key_, input});
    return Reader(hash).integer<std::uint64_t>();
}

std::size_t AddressBook::bucket_of(const Address& address, const Entry& entry) const {
    const auto group = static_cast<std::uint64_t>(address.group());
    if (entry.status == AddressStatus::heard_of) {
        const auto source = static_cast<std::uint64_t>(entry.source);
        const std::uint64_t choice = keyed_hash({0, source, group}) % buckets_per_source;
        return keyed_hash({1, source, choice}) % hearsay_buckets;
    }
    if (entry.status == AddressStatus::served)
        return hearsay_buckets + keyed_hash({2, group}) % served_buckets;
    return hearsay_buckets + served_buckets + keyed_hash({3, group}) % refused_buckets;
}

bool AddressBook::insert(const Address& address, const Entry& entry) {
    std::vector<Address>& bucket = buckets_[bucket_of(address, entry)];
    const bool served = entry.status == AddressStatus::served;

    std::vector<Address> evictable;
    if (served) {
        std::copy_if(bucket.begin(), bucket.end(), std::back_inserter(evictable),
                     [&](const Address& other) { return other.group() == address.group(); });
        if (evictable.size() < served_per_group) evictable.clear();
    }
    if (evictable.empty() && bucket.size() == bucket_size) evictable = bucket;
    if (!evictable.empty()) {
        const Address weakest = *std::min_element(
            evictable.begin(), evictable.end(),
            [&](const auto& a, const auto& b) { return worth(entries_.at(a)) < worth(entries_.at(b)); });
        const Entry& holder = entries_.at(weakest);
        if (served && holder.failures == 0 && entry.since - holder.since < served_tenure) return false;
        erase(weakest);
    }
    bucket.push_back(address);
    entries_.emplace(address, entry);
    changed_ = true;
    return true;
}

void AddressBook::erase(const Address& address) {
    std::erase(buckets_[bucket_of(address, entries_.at(address))], address);
    entries_.erase(address);
}

bool AddressBook::hear(const Address& address, std::uint64_t services, Group source, UnixTime now) {
    return !entries_.contains(address) &&
           insert(address, {AddressStatus::heard_of, 0, services, source, now});
}

void AddressBook::judge(const Address& address, AddressStatus status, std::uint64_t services, UnixTime now) {
    Entry entry{status, 0, services, address.group(), now};
    if (const auto known = entries_.find(address); known != entries_.end()) {
        entry.source = known->second.source;
        erase(address);
    }
    if (!insert(address, entry)) hear(address, services, entry.source, now);
}

void AddressBook::note_failure(const Address& address) {
    const auto known = entries_.find(address);
    if (known == entries_.end() || known->second.failures == std::numeric_limits<std::uint8_t>::max()) return;
    ++known->second.failures;
    changed_ = true;
}

Bytes AddressBook::encode() const {
    Bytes bytes;
    Writer writer(bytes);
    writer.integer(format_version);
    writer.bytes(key_);
    writer.compact_size(entries_.size());
    for (const auto& [address, entry] : entries_) {
        writer.sized_bytes(address.onion ? ByteView(*address.onion) : ByteView(address.ip));
        writer.integer(address.port);
        writer.integer(static_cast<std::uint8_t>(entry.status));
        writer.integer(entry.failures);
        writer.integer(entry.services);
        writer.integer(static_cast<std::uint64_t>(entry.source));
        writer.integer<std::int64_t>(entry.since.time_since_epoch().count());
    }
    writer.bytes(crypto::sha256(bytes));
    return bytes;
}

AddressBook AddressBook::decode(ByteView bytes, const Random& random) {
    AddressBook book(random);
    if (bytes.size() < sizeof(Hash256)) return book;
    const ByteView body = bytes.first(bytes.size() - sizeof(Hash256));
    Reader reader(body);
    const auto version = reader.integer<std::uint8_t>();
    const Hash256 key = reader.hash();
    const std::size_t count = reader.count(least_entry_size);
    if (!reader.ok() || version != format_version || count > capacity ||
        Reader(bytes.subspan(body.size())).hash() != crypto::sha256(body)) {
        return book;
    }

    book.key_ = key;
    for (std::size_t i = 0; i < count; ++i) {
        const Address address = read_address(reader);
        const Entry entry{AddressStatus{reader.integer<std::uint8_t>()}, reader.integer<std::uint8_t>(),
                          reader.integer<std::uint64_t>(), Group{reader.integer<std::uint64_t>()},
                          UnixTime(std::chrono::seconds(reader.integer<std::int64_t>()))};
        // Times within 2^62 of the epoch can be subtracted from one another without overflow.
        constexpr std::chrono::seconds time_range{std::int64_t{1} << 62};
        const bool sound = (address.routable() || address.loopback()) && address.port != 0 &&
                           entry.status <= AddressStatus::lacked_service &&
                           entry.since > UnixTime(-time_range) && entry.since < UnixTime(time_range);
        if (sound && !book.entries_.contains(address)) book.insert(address, entry);
    }
    if (!reader.finished()) return AddressBook(random);
    book.mark_stored();
    return book;
}

}  // namespace petal::discovery
