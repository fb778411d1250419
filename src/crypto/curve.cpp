#include "crypto/curve.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "crypto/curve_context.hpp"
#include "crypto/secret.hpp"

namespace petal::crypto {
namespace {

template <std::size_t Size>
std::array<std::uint8_t, Size> serialize(const secp256k1_pubkey& point, unsigned form) {
    std::array<std::uint8_t, Size> bytes;
    std::size_t size = Size;
    expect_success(secp256k1_ec_pubkey_serialize(context(), bytes.data(), &size, &point, form));
    return bytes;
}

/// Every multiple of the generator that one byte of a scalar can stand for. A tweak is then a sum of at most
/// 33 points, where the library's own routine also has to double about 128 times.
class GeneratorTable {
public:
    GeneratorTable() : multiples_(places) {
        for (std::size_t place = 0; place < places; ++place) {
            Row& row = multiples_[place];
            std::array<std::uint8_t, places> unit{};
            unit[place] = 1;
            expect_success(secp256k1_ec_pubkey_create(context(), row.data(), unit.data()));
            for (std::size_t i = 1; i < row.size(); ++i) {
                const std::array<const secp256k1_pubkey*, 2> terms{&row[i - 1], row.data()};
                expect_success(secp256k1_ec_pubkey_combine(context(), &row[i], terms.data(), terms.size()));
            }
        }
    }

    /// False if the sum is infinity. The tweak is below the group's order.
    bool add(secp256k1_pubkey& point, ScalarView tweak) const {
        const secp256k1_pubkey start = point;
        std::array<const secp256k1_pubkey*, places + 1> terms{&start};
        std::size_t count = 1;
        for (std::size_t place = 0; place < places; ++place) {
            if (tweak[place] != 0) terms[count++] = &multiples_[place][tweak[place] - 1];
        }
        return secp256k1_ec_pubkey_combine(context(), &point, terms.data(), count) == 1;
    }

private:
    static constexpr std::size_t places = ScalarView::extent;
    /// For byte values 1 to 255.
    using Row = std::array<secp256k1_pubkey, 255>;

    std::vector<Row> multiples_;
};

}  // namespace

std::optional<PublicKey> PublicKey::parse(ByteView bytes) {
    secp256k1_pubkey point;
    if (bytes.empty() || bytes[0] > SECP256K1_TAG_PUBKEY_UNCOMPRESSED ||
        secp256k1_ec_pubkey_parse(context(), &point, bytes.data(), bytes.size()) != 1) {
        return std::nullopt;
    }
    return PublicKey(std::bit_cast<Point>(point));
}

std::optional<PublicKey> PublicKey::parse_x_only(ByteView bytes) {
    std::array<std::uint8_t, 33> even{SECP256K1_TAG_PUBKEY_EVEN};
    if (bytes.size() != even.size() - 1) return std::nullopt;
    std::copy(bytes.begin(), bytes.end(), even.begin() + 1);
    return parse(even);
}

std::array<std::uint8_t, 33> PublicKey::compressed() const {
    return serialize<33>(std::bit_cast<secp256k1_pubkey>(point_), SECP256K1_EC_COMPRESSED);
}

std::array<std::uint8_t, 65> PublicKey::uncompressed() const {
    return serialize<65>(std::bit_cast<secp256k1_pubkey>(point_), SECP256K1_EC_UNCOMPRESSED);
}

std::array<std::uint8_t, 32> PublicKey::x_only() const {
    const auto tagged = compressed();
    std::array<std::uint8_t, 32> x;
    std::copy(tagged.begin() + 1, tagged.end(), x.begin());
    return x;
}

PublicKey PublicKey::with_even_y() const {
    if (compressed()[0] == SECP256K1_TAG_PUBKEY_EVEN) return *this;
    auto point = std::bit_cast<secp256k1_pubkey>(point_);
    expect_success(secp256k1_ec_pubkey_negate(context(), &point));
    return PublicKey(std::bit_cast<Point>(point));
}

std::optional<PublicKey> PublicKey::plus(ScalarView tweak, Workload workload) const {
    auto point = std::bit_cast<secp256k1_pubkey>(point_);
    // A tweak of zero or out of range is left to the library.
    if (workload == Workload::many && secp256k1_ec_seckey_verify(context(), tweak.data()) == 1) {
        static const GeneratorTable table;
        if (!table.add(point, tweak)) return std::nullopt;
    } else if (secp256k1_ec_pubkey_tweak_add(context(), &point, tweak.data()) != 1) {
        return std::nullopt;
    }
    return PublicKey(std::bit_cast<Point>(point));
}

SecretKey::SecretKey(ScalarView scalar) {
    std::copy(scalar.begin(), scalar.end(), scalar_.begin());
}

SecretKey::SecretKey(SecretKey&& other) noexcept : scalar_(other.scalar_) {
    wipe(other.scalar_);
}

SecretKey& SecretKey::operator=(SecretKey&& other) noexcept {
    if (this != &other) {
        scalar_ = other.scalar_;
        wipe(other.scalar_);
    }
    return *this;
}

SecretKey::~SecretKey() {
    wipe(scalar_);
}

std::optional<SecretKey> SecretKey::parse(ByteView bytes) {
    if (bytes.size() != ScalarView::extent || secp256k1_ec_seckey_verify(context(), bytes.data()) != 1) {
        return std::nullopt;
    }
    return SecretKey(bytes.first<ScalarView::extent>());
}

PublicKey SecretKey::public_key() const {
    secp256k1_pubkey point;
    expect_success(secp256k1_ec_pubkey_create(context(), &point, scalar_.data()));
    return PublicKey(std::bit_cast<PublicKey::Point>(point));
}

SecretKey SecretKey::with_even_y() const {
    SecretKey even(bytes());
    if (public_key().compressed()[0] != SECP256K1_TAG_PUBKEY_EVEN) {
        expect_success(secp256k1_ec_seckey_negate(context(), even.scalar_.data()));
    }
    return even;
}

std::optional<SecretKey> SecretKey::plus(ScalarView tweak) const {
    SecretKey sum(bytes());
    if (secp256k1_ec_seckey_tweak_add(context(), sum.scalar_.data(), tweak.data()) != 1) return std::nullopt;
    return sum;
}

}  // namespace petal::crypto
