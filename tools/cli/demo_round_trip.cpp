#include "demo_round_trip.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "crypto/hash.hpp"
#include "crypto/random.hpp"
#include "json_views.hpp"
#include "primitives/address.hpp"
#include "primitives/base58.hpp"
#include "primitives/script.hpp"
#include "sync_run.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::uint32_t tpub_prefix = 0x043587cf;
constexpr FeeRate default_fee_rate{2'000};

/// A descriptor of a fresh BIP32 master key, private part included.
std::string throw_away_descriptor(const Network& network) {
    Bytes key;
    for (const int shift : {24, 16, 8, 0})
        key.push_back(static_cast<std::uint8_t>(network.addresses.extended_private_prefix >> shift));
    key.resize(key.size() + 9);  // No depth, parent or child number.
    Writer writer(key);
    writer.bytes(crypto::random_hash());
    writer.integer(std::uint8_t{0});
    writer.bytes(crypto::random_hash());
    return fmt::format("{}({}/<0;1>/*)", network.payments.segwit ? "wpkh" : "pkh",
                       base58::encode_checked(key));
}

/// The script that the input spends, where its own script leaves no doubt. A filtered block has no witnesses,
/// so a native segwit input tells nothing.
std::optional<Bytes> spent_script(const TxInput& input) {
    std::vector<ByteView> pushes;
    for (Reader reader(input.script); const auto operation = script::next_operation(reader);)
        pushes.push_back(operation->data);
    if (pushes.empty() || pushes.back().size() < 22) return std::nullopt;

    const ByteView last = pushes.back();
    const bool is_key = last.size() == 33 ? last[0] == 2 || last[0] == 3 : last.size() == 65 && last[0] == 4;
    if (pushes.size() == 2 && is_key) return script::pay_to_key_hash(crypto::hash160(last));
    const bool wraps_segwit = pushes.size() == 1 && last[0] == script::op_0 && last[1] == last.size() - 2;
    const bool multisig = pushes.size() > 2 && pushes[0].empty() && last.back() == script::op_checkmultisig;
    if (wraps_segwit || multisig) return script::pay_to_script_hash(crypto::hash160(last));
    return std::nullopt;
}

/// The address of the first input, or else of the change, which for a faucet is the largest other output.
std::optional<std::string> payer_of(const Transaction& payment, const std::vector<Coin>& coins,
                                    const AddressFormat& format) {
    if (payment.is_coinbase() || payment.inputs().empty()) return std::nullopt;
    if (const std::optional<Bytes> spent = spent_script(payment.inputs().front()))
        return encode_address(*spent, format);

    std::optional<std::string> change;
    Amount largest = 0;
    for (const TxOutput& output : payment.outputs()) {
        const bool ours = std::any_of(coins.begin(), coins.end(),
                                      [&](const Coin& coin) { return coin.script == output.script; });
        std::optional<std::string> address = encode_address(output.script, format);
        if (ours || !address || output.value <= largest) continue;
        change = std::move(address);
        largest = output.value;
    }
    return change;
}

class RoundTrip {
public:
    RoundTrip(const Arguments& arguments, const Network& network, const std::filesystem::path& directory)
        : json_(arguments.json()),
          fee_rate_(arguments.parsed("--feerate", FeeRate::parse).value_or(default_fee_rate)),
          return_to_(
              arguments.parsed("--return-to",
                               [&](const std::string& address) {
                                   return decode_address(address, network.addresses).map([&](const Bytes&) {
                                       return address;
                                   });
                               })),
          descriptor_(throw_away_descriptor(network)),
          client_(
              must(Client::create(directory, {.network = network,
                                              .watch = {.items = {descriptor_},
                                                        .birthday = std::chrono::floor<std::chrono::seconds>(
                                                            std::chrono::system_clock::now())},
                                              .privacy = must(Privacy::parse(demo_privacy))}))) {}

    void run(const SyncOptions& options) {
        const std::string address = must(client_.next_address()).address;
        report(demo_privacy_note);
        report(
            "The key of this address is discarded when the demo ends, with whatever it has not sent back.");
        say(Json::object({{"event", "address"}, {"address", address}, {"network", client_.network().name}}),
            fmt::format("Have a {} faucet pay this address, and watch it arrive. Ctrl-C stops.\n\n  {}\n",
                        client_.network().name, address));
        run_sync(client_, options, json_, [&](const Event& event) { on_event(event); });

        if (confirmed_) {
            say(Json::object({{"event", "done"}, {"txid", sent_->hex()}}),
                "The round trip is complete: the payment was verified, sent back, and seen to confirm.");
        } else if (!stop_signalled()) {
            throw Failure(sent_ ? "the time ran out before the payment's return had confirmed"
                                : "the time ran out before a payment could be sent back");
        }
    }

private:
    void say(const Json& fields, const std::string& text) const {
        print_line(json_ ? json_line(fields) : text);
        flush();
    }

    void on_event(const Event& event) {
        if (std::holds_alternative<Synced>(event) && !sent_) send_back();
        const auto* changed = std::get_if<BroadcastChanged>(&event);
        if (changed == nullptr || confirmed_) return;
        if (changed->broadcast.state == BroadcastState::conflicted)
            throw Failure("the payment was double-spent, so it cannot be sent back");
        confirmed_ = changed->broadcast.state == BroadcastState::confirmed;
        if (confirmed_) client_.stop();
    }

    [[nodiscard]] Result<std::string> destination() const {
        if (return_to_) return *return_to_;
        const std::vector<Coin> coins = must(client_.coins());
        for (const Coin& coin : coins) {
            const Transaction payment = must(client_.transaction(coin.outpoint.txid));
            if (std::optional<std::string> payer = payer_of(payment, coins, client_.network().addresses))
                return *payer;
        }
        return fail(ErrorCode::not_found,
                    "it shows no address of the payer's; next time, give --return-to ADDRESS");
    }

    void send_back() {
        const Amount amount = must(client_.balance()).spendable;
        if (amount == 0) return;
        const Result<std::string> address = destination();
        const Result<Spend> spend = address.and_then([&](const std::string& to) {
            return client_.build_spend(
                {.recipients = {{to, std::nullopt}}, .fee_rate = fee_rate_, .allow_high_fee = true});
        });
        if (!spend) {
            // Ending would lose the key, and another payment may put things right.
            if (std::exchange(obstacle_, spend.error().message) != spend.error().message)
                report("The payment cannot be sent back yet: " + obstacle_);
            return;
        }
        const Transaction tx = must(extract_transaction(must(sign_psbt(spend->psbt, descriptor_)).psbt));
        sent_ = must(client_.queue_broadcast(tx)).txid;
        const Amount returned = tx.outputs().front().value;
        say(Json::object({{"event", "returning"},
                          {"txid", sent_->hex()},
                          {"address", *address},
                          {"amount", returned},
                          {"fee", spend->fee}}),
            fmt::format("Sending {} {} back to {}, for a fee of {} sat", format_amount(returned),
                        client_.network().ticker, *address, format_count(spend->fee)));
    }

    bool json_;
    FeeRate fee_rate_;
    std::optional<std::string> return_to_;
    /// The only copy of the private key: the wallet stores just the public one.
    std::string descriptor_;
    Client client_;
    std::string obstacle_;
    std::optional<Txid> sent_;
    bool confirmed_ = false;
};

}  // namespace

void run_round_trip(const Arguments& arguments, const std::filesystem::path& directory) {
    const Network network = usable("--network", Network::named(arguments.text("--network")));
    if (network.addresses.extended_public_prefix != tpub_prefix) {
        throw UsageError(fmt::format(
            "--network: the demo discards its key, so coins on {} would be lost; use testnet4 or signet",
            network.name));
    }
    SyncOptions options = read_connection_options(arguments);
    options.follow = true;
    RoundTrip(arguments, network, directory).run(options);
}

}  // namespace petal::cli
