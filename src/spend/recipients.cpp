#include "spend/recipients.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "keys/text_file.hpp"
#include "keys/watch_item.hpp"
#include "primitives/address.hpp"
#include "psbt/lock.hpp"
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
Result<Bytes> read_uri(std::string_view uri, const Recipient& recipient, const Network& network,
                       Payees& payees) {
    const std::size_t query = uri.find('?');
    for (std::size_t start = query; start != npos;) {
        const std::size_t end = uri.find('&', ++start);
        const std::string parameter = to_lower(uri.substr(start, end - start));
        if (parameter.starts_with("req-"))
            return fail(ErrorCode::unsupported, "the payment URI requires a feature that Petal lacks");
        if (parameter.starts_with("amount=")) {
            const std::optional<Amount> asked = parse_decimal(std::string_view(parameter).substr(7), 8);
            if (!asked) return invalid("the payment URI's amount is not a number of coins");
            if (asked != recipient.amount)
                payees.warnings.push_back(
                    fmt::format("a payment URI asks for {} sat, which is not the amount given", *asked));
        }
        start = end;
    }
    return keys::parse_watch_item(uri.substr(0, query), std::nullopt, network.addresses)
        .map([](const std::vector<keys::WatchEntry>& entries) {
            return entries.at(0).descriptor.scripts(0).at(0);
        });
}

Result<void> add_recipient(const Recipient& recipient, const Network& network, Payees& payees) {
    const std::string_view text = trim(recipient.address);
    const std::size_t mark = text.find_first_of(":(");
    Result<Bytes> script = mark != npos && text[mark] == ':' ? read_uri(text, recipient, network, payees)
                                                             : decode_address(text, network.addresses);
    if (!script) {
        Error error = script.error();
        if (error.code == ErrorCode::wrong_network)
            error.message += fmt::format("; this wallet is on {}", printable(network.name));
        return fail(error);
    }
    const unsigned version = psbt::witness_version(*script).value_or(0);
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
