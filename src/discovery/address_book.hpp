// What is remembered of peers from one run to the next.
//
// The attack to stop is one peer filling the book with addresses that it controls. So each status has its
// own fixed buckets, chosen by a keyed hash that a peer cannot predict. All that one source group tells us
// lands in 8 of the 128 buckets for hearsay, and no hearsay touches an address that we have met ourselves.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "base/time.hpp"
#include "discovery/address.hpp"

namespace petal::discovery {

/// The numbers are stored.
enum class AddressStatus : std::uint8_t {
    heard_of,
    served,
    unsuitable,
    misbehaved,
    /// It answered, but lacked a service that was then required. It may do for another mode.
    lacked_service,
};

class AddressBook {
public:
    static constexpr std::size_t capacity = 3584;
    /// The most addresses that hearsay from one source group can hold.
    static constexpr std::size_t capacity_per_source = 128;

    struct Entry {
        AddressStatus status = AddressStatus::heard_of;
        /// Connections in a row that came to nothing. It never removes an entry, since the fault may be ours.
        std::uint8_t failures = 0;
        /// Only a hint while the status is `heard_of`.
        std::uint64_t services = 0;
        /// Who first told us.
        Group source{};
        /// When it last earned its status, by our own clock.
        UnixTime since;

        friend bool operator==(const Entry&, const Entry&) = default;
    };

    /// An empty book, with a new secret key.
    explicit AddressBook(const Random& random);

    /// Anything that `encode` did not write gives an empty book.
    [[nodiscard]] static AddressBook decode(ByteView bytes, const Random& random);
    /// Under 220 kB. It holds the secret key.
    [[nodiscard]] Bytes encode() const;

    /// Whether it differs from what was decoded, or last marked as stored.
    [[nodiscard]] bool changed() const { return changed_; }
    void mark_stored() { changed_ = false; }

    [[nodiscard]] const std::map<Address, Entry>& entries() const { return entries_; }

    /// Notes hearsay, and says whether the address is new. A known address is left as it is.
    bool hear(const Address& address, std::uint64_t services, Group source, UnixTime now);
    /// Notes what we saw for ourselves. A newcomer takes the place of a peer that has served only if that one
    /// has since failed, or has not been seen for 30 days; otherwise it is kept as hearsay.
    void judge(const Address& address, AddressStatus status, std::uint64_t services, UnixTime now);
    void note_failure(const Address& address);

private:
    [[nodiscard]] std::size_t bucket_of(const Address& address, const Entry& entry) const;
    [[nodiscard]] std::uint64_t keyed_hash(std::initializer_list<std::uint64_t> words) const;
    /// The address must be absent. Fails only for a peer that has served.
    bool insert(const Address& address, const Entry& entry);
    void erase(const Address& address);

    Hash256 key_{};
    std::map<Address, Entry> entries_;
    std::vector<std::vector<Address>> buckets_;
    bool changed_ = false;
};

}  // namespace petal::discovery
