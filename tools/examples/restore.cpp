#include <iostream>

#include <petal/client.hpp>

int main(int argc, char** argv) {
    if (argc < 4) return std::cerr << "usage: restore DIRECTORY NETWORK DESCRIPTOR [PEER...]\n", 2;
    const auto show = [](const petal::Event& event) {
        if (const auto* progress = std::get_if<petal::Progress>(&event))
            std::cerr << "block " << progress->reached << " of " << progress->last << '\n';
        if (const auto* changed = std::get_if<petal::TransactionChanged>(&event))
            std::cout << changed->entry.txid.hex() << ' ' << changed->entry.amount << '\n';
    };
    auto client = petal::Network::named(argv[2]).and_then([&](const petal::Network& network) {
        return petal::Client::create(argv[1], {.network = network, .watch = {.items = {argv[3]}}});
    });
    auto synced = client.and_then([&](auto& c) { return c.sync({.peers = {argv + 4, argv + argc}}, show); });
    auto balance = synced.and_then([&](const petal::Status&) { return client->balance(); });
    if (!balance) return std::cerr << balance.error().message << '\n', 1;
    std::cout << "balance: " << balance->confirmed << " satoshis\n";
}
