#include <iostream>

#include <petal/client.hpp>

int main(int argc, char** argv) {
    if (argc < 4) return std::cerr << "usage: restore DIRECTORY NETWORK DESCRIPTOR [PEER...]\n", 2;
    const auto failed = [](const petal::Error& error) { return std::cerr << error.message << '\n', 1; };

    auto client = petal::Network::named(argv[2]).and_then([&](const petal::Network& network) {
        return petal::Client::create(argv[1], {.network = network, .watch = {.items = {argv[3]}}});
    });
    if (!client) return failed(client.error());

    const auto synced = client->sync({.peers = {argv + 4, argv + argc}}, [](const petal::Event& event) {
        if (const auto* changed = std::get_if<petal::TransactionChanged>(&event)) {
            std::cout << changed->entry.txid.hex() << ' ' << changed->entry.amount << '\n';
        }
    });
    const auto balance = synced.and_then([&](const petal::Status&) { return client->balance(); });
    if (!balance) return failed(balance.error());
    std::cout << "balance: " << balance->confirmed << " satoshis\n";
}
