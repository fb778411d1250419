// The synthetic year on which the audit runs. docs/privacy.md says which figures are measured and which are
// assumed.
#pragma once

#include <random>
#include <vector>

#include "audit/traffic.hpp"

namespace petal::audit {

inline constexpr Height blocks_a_year = 365 * blocks_a_day;

// In each block.
inline constexpr std::uint32_t transactions = 3'500;
inline constexpr std::uint32_t tested_elements = 21'800;
inline constexpr std::uint32_t new_outputs = 2'500;
inline constexpr std::uint32_t reused_outputs = 6'000;
/// Outpoints, and pushes in input scripts.
inline constexpr std::uint32_t input_elements = tested_elements - transactions - new_outputs - reused_outputs;

inline constexpr std::uint64_t new_scripts_a_year = std::uint64_t{new_outputs} * blocks_a_year;
inline constexpr std::uint32_t reused_scripts = 20'000'000;

struct Model {
    Traffic traffic = Traffic::of_2024();
    /// The busiest share x of the reused scripts gets x^(1/skew) of their payments; 1 spreads them evenly.
    double skew = 3;
};

/// Every draw of the audit.
class SeededRandom {
public:
    explicit SeededRandom(std::uint64_t seed) : engine_(seed) {}

    [[nodiscard]] double unit() { return std::generate_canonical<double, 53>(engine_); }
    [[nodiscard]] std::uint64_t below(std::uint64_t limit) { return engine_() % limit; }
    [[nodiscard]] std::uint64_t successes(std::uint64_t trials, double chance);
    [[nodiscard]] std::uint64_t arrivals(double mean);
    [[nodiscard]] Bytes bytes(std::size_t size);
    [[nodiscard]] Hash256 hash();
    [[nodiscard]] OutPoint outpoint() { return {Txid{hash()}, static_cast<std::uint32_t>(below(2))}; }
    [[nodiscard]] std::uint32_t tweak() { return static_cast<std::uint32_t>(engine_()); }
    [[nodiscard]] Height height() { return static_cast<Height>(below(blocks_a_year)); }
    /// When a stranger's output of this height is spent. It may be after the year's end.
    [[nodiscard]] Height spend_height(Height made_at);

private:
    std::mt19937_64 engine_;
};

struct Key {
    Bytes public_key;
    Bytes hash;
};

/// An output, and the block that spends it.
struct Output {
    OutPoint outpoint;
    Height made_at = 0;
    Height spent_at = blocks_a_year;

    /// Before the block of this height.
    [[nodiscard]] bool unspent(Height height) const { return made_at < height && height <= spent_at; }
};

/// The wallet under audit. It is P2WPKH, and uses each address once.
struct Wallet {
    /// What the default gap limit has it watch.
    static constexpr std::size_t keys_a_chain = 1250;
    // In the year.
    static constexpr std::size_t payments = 40;
    static constexpr std::size_t spends = 20;

    struct Coin : Output {
        Key key;
        bool change = false;
        /// The coins that were spent to make this one, if it is change.
        std::vector<std::size_t> sources;
    };

    /// Those of the receiving chain, then those of the change chain.
    std::array<std::vector<Key>, 2> keys;
    /// In order of height. Each comes from a transaction of its own.
    std::vector<Coin> coins;

    [[nodiscard]] static Wallet draw(SeededRandom& rng);
    /// How many keys of a chain were paid before this height.
    [[nodiscard]] std::size_t used(bool change, Height height) const;
};

}  // namespace petal::audit
