#include "spend/recipients.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "chain/networks/other_networks.hpp"
#include "keys/import/watch_item.hpp"
#include "keys/text_file.hpp"
#include "primitives/address.hpp"
#include "primitives/base58.hpp"
#include "primitives/script.hpp"
#include "spend/size.hpp"

namespace petal {
namespace {

constexpr std::size_t npos = std::string_view::npos;

tl::unexpected<Error> invalid(std::string message) {
    return fail(ErrorCode::invalid_argument, std::move(message));
}

/// A decimal with at most this many places, times ten to that power.
std::optional<Amount> parse_decimal(std::string_view text, std::size_t places) {
    const std::size_t point = std::min(text.find('.'), text.size());
    const std::string_view fraction = text.substr(std::min(point + 1, text.size()));
    std::string digits = std::string(text.substr(0, point)).append(fraction);
    if (fraction.size() > places || digits.empty() || digits[0] == '-') return std::nullopt;
    return parse_number<Amount>(digits.append(places - fraction.size(), '0'));
}

}  // namespace

Result<FeeRate> FeeRate::parse(std::string_view sat_per_vb) {
    const std::optional<Amount> rate = parse_decimal(trim(sat_per_vb), 3);
    if (rate && *rate > 0) return FeeRate{*rate};
    return invalid(
        "a fee rate is a number of satoshis per virtual byte, above 0 and with at most three decimals, such "
        "as 2.5");
}

namespace spend {
namespace {

/// BIP21
Result<void> read_parameters(std::string_view uri, const Recipient& recipient, const Network& network,
                             Payees& payees) {
    for (std::size_t start = uri.find('?'); start != npos;) {
        const std::size_t end = uri.find('&', ++start);
        const std::string parameter = to_lower(uri.substr(start, end - start));
        if (parameter.starts_with("req-"))
            return fail(ErrorCode::unsupported, "the payment URI requires a feature that Petal lacks");
        if (network.payments.tokens && parameter.starts_with("c="))  // A token's category.
            return fail(ErrorCode::unsupported, "the payment URI asks for tokens, which Petal does not send");
        if (parameter.starts_with("amount=")) {
            const std::optional<Amount> asked = parse_decimal(std::string_view(parameter).substr(7), 8);
            if (!asked) return invalid("the payment URI's amount is not a number of coins");
            if (asked != recipient.amount)
                payees.warnings.push_back(
                    fmt::format("a payment URI asks for {} sat, which is not the amount given", *asked));
        }
        start = end;
    }
    return {};
}

/// A network gives up a form of address because its parent chain has it too, and payments went astray.
Result<void> check_form(std::string_view text, const Bytes& script, const Network& network, Payees& payees) {
    const std::string usual = encode_address(script, network.addresses).value_or("");
    if (text == usual || !base58::decode_checked(text)) return {};
    // On the parent chain most script hashes wrap a witness program, which needs no signature here.
    if (!network.payments.segwit && script.front() == script::op_hash160) {
        const std::string theirs = chain::names_of_networks([&](const Network& other) {
            return other.payments.segwit && encode_address(script, other.addresses) == text;
        });
        return fail(
            ErrorCode::wrong_network,
            fmt::format("{} may be a segwit address of {}, and {}, where coins paid to one can be stolen; "
                        "if the payee confirms that it is meant for this network, give it as {}",
                        text, theirs.empty() ? "another chain" : theirs, chain::wallet_is_on(network),
                        usual));
    }
    payees.warnings.push_back(fmt::format(
        "{} is in an old form that other chains use too; check that it is meant for {}, where it is {}", text,
        printable(network.name), usual));
    return {};
}

Result<void> add_recipient(const Recipient& recipient, const Network& network, Payees& payees) {
    const std::string_view text = trim(recipient.address);
    Result<Bytes> script = keys::parse_payee(text, network);
    if (!script) return fail(script.error());
    if (Result<void> read = read_parameters(text, recipient, network, payees); !read) return read;
    if (Result<void> safe = check_form(text, *script, network, payees); !safe) return safe;
    const unsigned version = script::witness_version(*script).value_or(0);
    if (version > 1 || (version == 1 && script->size() != 34)) {
        payees.warnings.emplace_back(
            "an address is of a kind that has no rules yet, so anyone could take what it is paid");
    }

    const Amount dust = std::max<Amount>(dust_limit(*script, network.relay), 1);
    if (!recipient.amount) {
        if (payees.rest) return invalid("only one recipient can get all that is left");
        payees.rest = payees.payments.size();
    } else if (*recipient.amount < dust) {
        return invalid(
            fmt::format("{} sat is dust, which nodes do not relay; this address takes {} sat or more",
                        *recipient.amount, dust));
    }
    payees.payments.push_back({recipient.amount.value_or(dust), std::move(*script)});
    return {};
}

}  // namespace

Result<Payees> read_recipients(const std::vector<Recipient>& recipients, const Network& network) {
    if (recipients.empty()) return invalid("there is no recipient");
    Payees payees;
    Amount room = network.max_money;
    for (std::size_t i = 0; i < recipients.size(); ++i) {
        if (const Result<void> added = add_recipient(recipients[i], network, payees); !added) {
            return recipients.size() == 1 ? fail(added.error())
                                          : keys::located("recipient", i + 1, added.error());
        }
        room -= payees.payments.back().value;
        if (room < 0)
            return invalid("the amount is more than all the money there is; amounts are in satoshis");
    }
    return payees;
}

}  // namespace spend
}  // namespace petal
