// Keys on the curve secp256k1. A key that exists is valid.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "petal/types.hpp"

namespace petal::crypto {

/// A 256-bit number, most significant byte first.
using ScalarView = std::span<const std::uint8_t, 32>;

/// How many keys the caller is about to tweak. It changes the speed, never the result.
enum class Workload {
    few,
    /// Each tweak takes 40% of the time, once the process has spent about 700 tweaks' time on a 510 kB table.
    many,
};

class PublicKey {
public:
    /// Takes the compressed or the uncompressed form, and not the hybrid one.
    [[nodiscard]] static std::optional<PublicKey> parse(ByteView bytes);
    /// BIP340: the point with these 32 bytes as x, and an even y.
    [[nodiscard]] static std::optional<PublicKey> parse_x_only(ByteView bytes);

    [[nodiscard]] std::array<std::uint8_t, 33> compressed() const;
    [[nodiscard]] std::array<std::uint8_t, 65> uncompressed() const;
    [[nodiscard]] std::array<std::uint8_t, 32> x_only() const;

    /// This point or its negation, whichever has an even y.
    [[nodiscard]] PublicKey with_even_y() const;
    /// This point plus `tweak` times the generator; nothing if the tweak is not below the group's order, or
    /// the sum is infinity. Its time depends on the tweak, which must not be a private key.
    [[nodiscard]] std::optional<PublicKey> plus(ScalarView tweak, Workload workload = Workload::few) const;

private:
    friend class SecretKey;
    using Point = std::array<std::uint8_t, 64>;

    explicit PublicKey(const Point& point) : point_(point) {}

    /// In libsecp256k1's own layout.
    Point point_;
};

/// Move-only, and wiped when moved from or destroyed.
class SecretKey {
public:
    /// Takes 32 bytes that stand for a number above zero and below the group's order.
    [[nodiscard]] static std::optional<SecretKey> parse(ByteView bytes);

    SecretKey(SecretKey&& other) noexcept;
    SecretKey& operator=(SecretKey&& other) noexcept;
    ~SecretKey();

    [[nodiscard]] ScalarView bytes() const { return scalar_; }
    [[nodiscard]] PublicKey public_key() const;
    /// The secret of `public_key().with_even_y()`.
    [[nodiscard]] SecretKey with_even_y() const;
    /// Fails exactly when `public_key().plus(tweak)` does.
    [[nodiscard]] std::optional<SecretKey> plus(ScalarView tweak) const;

private:
    explicit SecretKey(ScalarView scalar);

    std::array<std::uint8_t, 32> scalar_{};
};

}  // namespace petal::crypto
