#include "sim/keyring.hpp"

#include <fmt/core.h>

#include "loopback/samples.hpp"
#include "primitives/script.hpp"
#include "privacy/base_filter.hpp"

namespace petal::sim {
namespace {

/// More than any simulated range grows to.
constexpr std::uint32_t indexes = 256;

/// The master key of BIP32's first test vector.
constexpr std::string_view tpub =
    "tpubD6NzVbkrYhZ4XgiXtGrdW5XDAPFCL9h7we1vwNCpn8tGbBcgfVYjXyhWo4E1xkh56hjod1RhGjxbaTLV3X4FyWuejifB9jusQ46Q"
    "zG87VKp";

}  // namespace

const Network& test_network() {
    static const Network network = [] {
        Network regtest = Network::named("regtest").value();
        regtest.coinbase_maturity = 5;
        return regtest;
    }();
    return network;
}

const Network& sorted_network() {
    static const Network network = [] {
        Network sorted = test_network();
        sorted.payments.sorted_blocks = true;
        sorted.protocol.answers_in_order = false;
        return sorted;
    }();
    return network;
}

Keyring::Keyring(const std::vector<std::string>& descriptors) {
    for (const std::string& text : descriptors) {
        const keys::Descriptor descriptor =
            keys::Descriptor::parse(text, test_network().addresses).value().at(0);
        std::vector<Bytes>& scripts = scripts_.emplace_back();
        for (const std::vector<Bytes>& at_index : descriptor.scripts(0, descriptor.ranged() ? indexes : 1)) {
            places_.emplace(at_index.at(0),
                            Place{entries_.size(), static_cast<std::uint32_t>(scripts.size())});
            scripts.push_back(at_index.at(0));
        }
        entries_.push_back({descriptor});
    }
}

const Keyring& Keyring::ranged() {
    static const Keyring keyring({fmt::format("wpkh({}/0/*)", tpub), fmt::format("wpkh({}/1/*)", tpub),
                                  fmt::format("pkh({}/2/*)", tpub)});
    return keyring;
}

const Keyring& Keyring::singles() {
    static const Keyring keyring = of_scripts({loopback::stranger_script(1), loopback::stranger_script(2),
                                               loopback::stranger_script(3), loopback::stranger_script(4)});
    return keyring;
}

Keyring Keyring::of_scripts(const std::vector<Bytes>& scripts) {
    std::vector<std::string> descriptors;
    descriptors.reserve(scripts.size());
    for (const Bytes& script : scripts) descriptors.push_back(fmt::format("raw({})", to_hex(script)));
    return Keyring(descriptors);
}

std::optional<Keyring::Place> Keyring::find(const Bytes& script) const {
    const auto found = places_.find(script);
    return found == places_.end() ? std::nullopt : std::optional(found->second);
}

Bytes decoy_of(const Bytes& script, int variant) {
    Bytes decoy;
    script::append_push(decoy, privacy::element_of(script).value());
    script::append_number(decoy, static_cast<std::uint32_t>(variant));
    return decoy;
}

}  // namespace petal::sim
