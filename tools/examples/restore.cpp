#include <iostream>
#include <stdexcept>

#include <petal/client.hpp>

template <typename T>
T must(petal::Result<T> result) {
    if (!result) throw std::runtime_error(result.error().message);
    return std::move(*result);
}

petal::Client open_or_create(const char* directory, const petal::WalletOptions& wallet) {
    petal::Result<petal::Client> opened = petal::Client::open(directory, wallet.network);
    if (!opened && opened.error().code == petal::ErrorCode::not_found) {
        return must(petal::Client::create(directory, wallet));
    }
    return must(std::move(opened));
}

void show(const petal::Event& event) {
    if (const auto* changed = std::get_if<petal::TransactionChanged>(&event)) {
        std::cout << changed->entry.txid.hex() << ' ' << changed->entry.amount << '\n';
    }
}

int main(int argc, char** argv) try {
    if (argc < 5) throw std::runtime_error("usage: restore DIRECTORY NETWORK DESCRIPTOR BIRTHDAY [PEER...]");

    petal::WalletOptions wallet;
    wallet.network = must(petal::Network::named(argv[2]));
    wallet.watch.items = {argv[3]};
    wallet.watch.birthday = must(petal::parse_birthday(argv[4]));  // A height, or a date such as 2026-01-01.
    petal::Client client = open_or_create(argv[1], wallet);

    petal::SyncOptions sync;
    sync.peers.assign(argv + 5, argv + argc);  // With none, Petal finds its own.
    must(client.sync(sync, show));

    const petal::Balance balance = must(client.balance());
    std::cout << "balance: " << balance.confirmed << " satoshis\n";
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
