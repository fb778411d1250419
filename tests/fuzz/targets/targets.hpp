// The bodies of the fuzz targets: plain functions, which libFuzzer and the ordinary tests both call.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "base/codec.hpp"

namespace petal::fuzz {

struct Target {
    std::string_view name;
    /// Takes any bytes. Throws if a property fails.
    void (*run)(ByteView input);
    /// Valid inputs, to start from.
    std::vector<Bytes> (*seeds)();
};

[[nodiscard]] Target wire_target();
[[nodiscard]] Target structures_target();
[[nodiscard]] Target text_target();
[[nodiscard]] Target session_target();
[[nodiscard]] Target relay_target();

[[nodiscard]] inline std::array<Target, 5> targets() {
    return {wire_target(), structures_target(), text_target(), session_target(), relay_target()};
}

inline void require(bool holds, const char* property) {
    if (!holds) throw std::logic_error(std::string("it is not true that ") + property);
}

#define PETAL_PROPERTY(...) ::petal::fuzz::require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

/// Every error must be fit to show.
inline void check_error(const Error& error) {
    PETAL_PROPERTY(!error.message.empty() && error.message.size() < 4000);
    for (const char c : error.message) PETAL_PROPERTY(c >= ' ' && c <= '~');
}

/// Whether there is a value. If not, it checks the error.
template <typename T>
bool accepted(const Result<T>& result) {
    if (!result) check_error(result.error());
    return result.has_value();
}

/// A target's first byte picks one of its cases, which gets the rest.
using Case = void (*)(ByteView);

inline void run_case(std::span<const Case> cases, ByteView input) {
    if (!input.empty()) cases[input[0] % cases.size()](input.subspan(1));
}

[[nodiscard]] inline Bytes seed_for(std::span<const Case> cases, Case chosen,
                                    std::initializer_list<ByteView> parts) {
    Bytes seed{static_cast<std::uint8_t>(std::find(cases.begin(), cases.end(), chosen) - cases.begin())};
    for (const ByteView part : parts) Writer(seed).bytes(part);
    return seed;
}

/// The master key of BIP32's first test vector, written for a test network.
inline const std::string sample_tpub =
    "tpubD6NzVbkrYhZ4XgiXtGrdW5XDAPFCL9h7we1vwNCpn8tGbBcgfVYjXyhWo4E1xkh56hjod1RhGjxbaTLV3X4FyWuejifB9jusQ46Q"
    "zG87VKp";

}  // namespace petal::fuzz
