// `petal demo`: a whole restore in a temporary wallet, from loopback nodes.
#include <cerrno>
#include <cstdlib>
#include <mutex>
#include <set>
#include <system_error>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "demo_round_trip.hpp"
#include "demo_sample.hpp"
#include "json_views.hpp"
#include "loopback/server.hpp"
#include "sync_run.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::size_t false_positives_shown = 5;

class TemporaryDirectory {
public:
    TemporaryDirectory() : path_((std::filesystem::temp_directory_path() / "petal-demo-XXXXXX").string()) {
        if (mkdtemp(path_.data()) == nullptr) {
            throw std::system_error(errno, std::generic_category(), "cannot make " + printable(path_));
        }
    }
    TemporaryDirectory(const TemporaryDirectory&) = delete;
    TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
    ~TemporaryDirectory() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    [[nodiscard]] std::filesystem::path wallet() const { return std::filesystem::path(path_) / "wallet"; }

private:
    std::string path_;
};

/// Two nodes, and a note of each transaction that the filter made them send.
class Nodes {
public:
    explicit Nodes(const loopback::Chain& chain) {
        loopback::Server::Options options;
        options.rewrite = [this](wire::Message message) {
            if (const auto* sent = std::get_if<wire::Tx>(&message)) {
                const std::lock_guard lock(mutex_);
                sent_.insert(sent->tx.txid());
            }
            return loopback::Messages{std::move(message)};
        };
        for (int i = 0; i < 2; ++i) servers_.push_back(must(loopback::Server::start(chain, options)));
    }

    [[nodiscard]] std::vector<std::string> peers() const {
        return {servers_.front().endpoint().text(), servers_.back().endpoint().text()};
    }

    [[nodiscard]] std::set<Txid> sent() {
        const std::lock_guard lock(mutex_);
        return sent_;
    }

private:
    std::mutex mutex_;
    std::set<Txid> sent_;
    std::vector<loopback::Server> servers_;
};

struct Restore {
    std::vector<std::string> peers;
    double seconds = 0;
    ScanTotals totals;
    Status status;
    Balance balance;
    std::vector<HistoryEntry> history;
    std::vector<Txid> false_positives;
    /// One for each entry of the history.
    std::vector<MerkleBlock> proofs;
};

void require(bool holds, std::string_view what) {
    if (!holds) throw Failure(fmt::format("the demo failed, which is a fault in Petal: {}", what));
}

/// Trusts nothing of the client's: the proof must lead from the txid to the block that was mined.
MerkleBlock checked_proof(const Client& client, const HistoryEntry& entry, const loopback::Chain& chain) {
    MerkleBlock proof = must(MerkleBlock::decode(must(client.proof(entry.txid))));
    const std::vector<MerkleBlock::Match> matches = must(proof.verify());
    require(matches.size() == 1 && matches.front().txid == entry.txid, "a proof is of another transaction");
    require(entry.height && chain.height_of(chain.network().block_id(proof.header)) == entry.height,
            "a proof is of another block");
    return proof;
}

Restore restore(const Sample& sample) {
    Nodes nodes(sample.chain);
    const TemporaryDirectory directory;
    Restore result{.peers = nodes.peers()};

    const auto start = std::chrono::steady_clock::now();
    Client client = must(Client::create(directory.wallet(), {.network = sample.chain.network(),
                                                             .watch = {.items = {sample.descriptor}},
                                                             .privacy = must(Privacy::parse(demo_privacy))}));
    result.totals = run_sync(client, {.peers = result.peers, .timeout = std::chrono::minutes(2)}, false);
    result.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();

    result.status = must(client.status());
    result.balance = must(client.balance());
    result.history = must(client.history());
    std::map<Txid, Amount> changes;
    for (const HistoryEntry& entry : result.history) {
        changes[entry.txid] = entry.amount;
        result.proofs.push_back(checked_proof(client, entry, sample.chain));
    }
    Amount mined = 0;
    for (const auto& [txid, change] : sample.changes) mined += change;
    require(changes == sample.changes, "the history differs from what was mined");
    require(result.balance.confirmed == mined, "the balance differs from what was mined");
    for (const Txid& txid : nodes.sent()) {
        if (!changes.contains(txid)) result.false_positives.push_back(txid);
    }
    return result;
}

Json story_json(const Sample& sample, const Restore& result) {
    std::vector<Json> history;
    history.reserve(result.history.size());
    for (std::size_t i = 0; i < result.history.size(); ++i) {
        const Json proof = Json::object({{"proof", to_hex(result.proofs[i].encode())}});
        history.push_back(joined(to_json(result.history[i]), proof));
    }
    return Json::object({{"descriptor", sample.descriptor},
                         {"privacy", std::string(demo_privacy)},
                         {"blocks", sample.chain.height()},
                         {"transactions", sample.transactions},
                         {"status", to_json(result.status)},
                         {"history", history},
                         {"false_positives", to_json(result.false_positives)},
                         {"balance", to_json(result.balance)},
                         {"bytes_received", result.totals.bytes_received},
                         {"seconds", result.seconds}});
}

void print_story(const Sample& sample, const Restore& result) {
    const Network& network = sample.chain.network();
    print(fmt::format("{}\n\n", demo_privacy_note));
    print(fmt::format(
        "The chain\n  {} and {} on regtest, mined just now\n  served by two nodes, at {} and {}\n",
        format_count(sample.chain.height(), "block"), format_count(sample.transactions, "transaction"),
        result.peers.front(), result.peers.back()));
    print(fmt::format("\nThe wallet\n  {}\n", sample.descriptor));
    print(fmt::format("\nThe filter that the nodes were sent\n  {}\n", describe(result.status.filter)));

    print(fmt::format("\nThe matches: {} of the wallet's\n",
                      format_count(result.history.size(), "transaction")));
    print_history(result.history, network, "  ");
    const std::size_t decoys = result.false_positives.size();
    print(fmt::format("\nThe false positives: {} of other people's, sent alike and dropped here\n",
                      format_count(decoys, "transaction")));
    for (std::size_t i = 0; i < std::min(decoys, false_positives_shown); ++i) {
        print_line("  " + result.false_positives[i].hex());
    }
    if (decoys > false_positives_shown) print(fmt::format("  and {} more\n", decoys - false_positives_shown));

    const MerkleBlock& proof = result.proofs.back();
    print(fmt::format("\nThe proofs: all {} verified again after the restore. The last one:\n",
                      result.proofs.size()));
    Table table("ll");
    table.add({"Transaction", result.history.back().txid.hex()});
    table.add({"Merkle root", to_display_hex(proof.header.merkle_root)});
    table.add({"Block", proof.header.hash().hex()});
    table.add({"Size", fmt::format("{} bytes, with {} hashes for a block of {} transactions",
                                   proof.encode().size(), proof.hashes.size(), proof.transaction_count)});
    table.print("  ");

    print(fmt::format("\nBalance: {} {}, exactly what was mined. The restore took {:.2f} s and {} kB.\n",
                      format_amount(result.balance.confirmed), network.ticker, result.seconds,
                      format_count(result.totals.bytes_received / 1000)));
}

void demo(const Arguments& arguments) {
    catch_stop_signals();
    if (arguments.has("--network")) return run_round_trip(arguments, TemporaryDirectory().wallet());
    for (const Option& option : with_route_options({connect_option(), timeout_option()})) {
        if (arguments.has(option.name))
            throw UsageError(
                "the options for connections need --network; without it, the demo starts its own nodes");
    }
    const Sample sample = mine_sample();
    const Restore result = restore(sample);
    if (arguments.json()) return print_json(story_json(sample, result));
    print_story(sample, result);
}

}  // namespace

std::vector<Command> demo_commands() {
    return {{"demo", "Restore a sample wallet from local nodes, and show how it went",
             with_route_options(
                 {{"--network", "NET", "Instead, receive a payment on this test network and send it back"},
                  {"--return-to", "ADDRESS", "Where to send it (default: to the payer)"},
                  {"--feerate", "SATS_PER_VB", "The fee rate for that (default: 2)"},
                  connect_option(),
                  timeout_option()}),
             demo}};
}

}  // namespace petal::cli
