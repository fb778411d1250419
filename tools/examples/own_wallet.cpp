// An app with its own wallet and no database. It is given P2WPKH key hashes in the order that they were
// handed out, and watches each one only once the one before has been paid.
#include <algorithm>
#include <iostream>
#include <map>
#include <random>

#include <petal/peer_scan.hpp>

using namespace petal;

int main(int argc, char** argv) {
    if (argc < 4) return std::cerr << "usage: own_wallet NETWORK PEER KEY-HASH...\n", 2;
    const auto must = [](auto result) {
        if (!result) throw std::runtime_error(result.error().message);
        return result;
    };
    try {
        // With `all`, the peer adds each new coin to the filter, and so also sends what spends it.
        const BloomSize size = *must(BloomSize::for_elements(1000, 1e-4));
        const BloomFilter filter = *must(BloomFilter::create(size, std::random_device()(), BloomUpdate::all));
        PeerScan scan = *must(PeerScan::create({*must(Network::named(argv[1])), argv[2]}, filter));

        std::vector<Bytes> scripts;
        char** key = argv + 3;
        const auto watch_next_key = [&] {
            must(scan.add(*must(from_hex(*key))));
            scripts.push_back(*from_hex("0014" + std::string(*key++)));
        };
        watch_next_key();

        std::map<OutPoint, Amount> coins;
        must(scan.scan(1, {}, [&](const ScanEvent& event) {
            if (std::holds_alternative<BlocksUndone>(event)) throw std::runtime_error("a reorg: scan again");
            for (const Transaction& tx : std::get<ScannedBlock>(event).transactions) {
                for (const TxInput& input : tx.inputs()) coins.erase(input.previous);
                for (std::uint32_t i = 0; i < tx.outputs().size(); ++i) {
                    const TxOutput& output = tx.outputs()[i];
                    // Otherwise it is someone else's, or a false positive.
                    if (std::count(scripts.begin(), scripts.end(), output.script) == 0) continue;
                    coins[{tx.txid(), i}] = output.value;
                    if (output.script == scripts.back() && *key != nullptr) watch_next_key();
                }
            }
        }));
        for (const auto& [coin, value] : coins)
            std::cout << coin.txid.hex() << ':' << coin.index << ' ' << value << '\n';
    } catch (const std::runtime_error& error) {
        return std::cerr << error.what() << '\n', 1;
    }
}
