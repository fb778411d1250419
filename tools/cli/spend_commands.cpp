// The commands that make and sign a PSBT. None of them uses the network.
#include <cstring>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "command.hpp"
#include "json_views.hpp"
#include "petal/client.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::size_t max_key_megabytes = 2;

std::optional<Amount> parse_amount(const std::string& text) {
    if (to_lower(text) == "all") return std::nullopt;
    if (const std::optional<Amount> amount = parse_number<Amount>(text); amount && *amount > 0) return amount;
    throw UsageError(fmt::format("--amount: '{}' is neither 'all' nor a whole number of satoshis above 0",
                                 printable(text)));
}

OutPoint parse_coin(std::string_view text) {
    const std::size_t colon = text.find(':');
    const Result<Txid> txid = Txid::from_hex(text.substr(0, colon));
    const auto index =
        colon == std::string_view::npos ? std::nullopt : parse_number<std::uint32_t>(text.substr(colon + 1));
    if (!txid || !index) throw UsageError("--coin: write a coin as TXID:VOUT, as 'petal utxos' lists it");
    return {*txid, *index};
}

FeeRate fee_rate(const Arguments& arguments) {
    return usable("--feerate", FeeRate::parse(arguments.text("--feerate")));
}

void print_spend(const Arguments& arguments, const Spend& spend, const Network& network) {
    for (const std::string& warning : spend.warnings) report("Warning: " + warning);
    if (arguments.json()) {
        return print_json(Json::object({{"psbt", spend.psbt},
                                        {"fee", spend.fee},
                                        {"vsize", spend.virtual_size},
                                        {"change", spend.change},
                                        {"warnings", spend.warnings}}));
    }
    report(fmt::format("Fee: {} sat for {} {}. Change: {} sat.", format_count(spend.fee),
                       format_count(spend.virtual_size), network.payments.segwit ? "vB" : "bytes",
                       format_count(spend.change)));
    print_line(spend.psbt);
}

void send(const Arguments& arguments) {
    const std::vector<std::string> addresses = arguments.all("--to");
    const std::vector<std::string> amounts = arguments.all("--amount");
    if (addresses.size() != amounts.size()) throw UsageError("give one --amount for each --to");
    SpendRequest request{.fee_rate = fee_rate(arguments),
                         .allow_high_fee = arguments.has("--allow-high-fee")};
    for (std::size_t i = 0; i < addresses.size(); ++i)
        request.recipients.push_back({addresses[i], parse_amount(amounts[i])});
    for (const std::string& coin : arguments.all("--coin")) request.coins.push_back(parse_coin(coin));
    Client client = must(Client::open(arguments.wallet()));
    print_spend(arguments, must(client.build_spend(request)), client.network());
}

void bump(const Arguments& arguments) {
    const Txid txid = usable("TXID", Txid::from_hex(arguments.text("TXID")));
    const FeeRate rate = fee_rate(arguments);
    Client client = must(Client::open(arguments.wallet()));
    print_spend(arguments, must(client.bump(txid, rate, arguments.has("--allow-high-fee"))),
                client.network());
}

void sign(const Arguments& arguments) {
    if (arguments.text("PSBT") == "-" && arguments.text("--key-file") == "-") {
        throw UsageError("the PSBT and the keys cannot both come from standard input");
    }
    const std::optional<Network> network = arguments.parsed("--network", Network::named);
    const std::string psbt = read_pasted(arguments.text("PSBT"));
    std::string keys = read_input(arguments.text("--key-file"), max_key_megabytes);
    Result<SignedPsbt> outcome = network ? sign_psbt(psbt, keys, *network) : sign_psbt(psbt, keys);
    explicit_bzero(keys.data(), keys.size());
    const SignedPsbt made = must(std::move(outcome));

    if (!made.complete) report(fmt::format("More signatures are needed: {}.", made.missing));
    if (arguments.json()) return print_json(Json::object({{"psbt", made.psbt}, {"complete", made.complete}}));
    print_line(made.psbt);
}

}  // namespace

std::vector<Command> spend_commands() {
    const Option rate{"--feerate", "SATS_PER_VB", "Such as 2.5. A light client cannot estimate it",
                      Occurs::once};
    const Option high_fee{"--allow-high-fee", "", "Do not refuse a fee that looks like a mistake"};
    return {
        {"send",
         "Print an unsigned PSBT that pays one or more recipients",
         {{"--to", "ADDRESS", "An address or a payment URI. Repeat it for more recipients",
           Occurs::at_least_once},
          {"--amount", "SATS|all", "One for each --to. 'all' is what is left after the others and the fee",
           Occurs::at_least_once},
          rate,
          {"--coin", "TXID:VOUT", "Spend these coins and no others", Occurs::any},
          high_fee},
         send},
        {"sign",
         "Sign a PSBT, with no need of a wallet",
         {{"PSBT", "", "Base64, a file, or - for standard input", Occurs::once},
          {"--key-file", "FILE", "Private descriptors, extended keys or WIF keys, one a line", Occurs::once},
          {"--network", "NET", "Refuse a PSBT or a key that is not for this one of " + network_names()}},
         sign},
        {"bump",
         "Print an unsigned PSBT that replaces a pending spend with one that pays more",
         {{"TXID", "", "A pending spend of the wallet's", Occurs::once}, rate, high_fee},
         bump},
    };
}

}  // namespace petal::cli
