// petal::relay alone: relays the raw block in a file to a peer that lacks one of its transactions, and
// prints each message. In an app, the messages cross a connection.
#include <fstream>
#include <iostream>
#include <iterator>

#include <petal/relay.hpp>

namespace relay = petal::relay;

int main(int argc, char** argv) {
    std::ifstream file(argc == 2 ? argv[1] : "", std::ios::binary);
    const petal::Bytes bytes(std::istreambuf_iterator<char>(file), {});
    const auto block = petal::Block::decode(bytes);
    if (!block || block->transactions.empty()) return std::cerr << "usage: relay RAW_BLOCK_FILE\n", 2;

    relay::Mempool mempool;
    for (std::size_t i = 2; i < block->transactions.size(); ++i) mempool.add(block->transactions[i]);

    const relay::Terms terms;  // A relay::Negotiation gives these.
    relay::Sender sender(*block, terms);
    relay::Receiver receiver(block->header.hash(), terms);
    petal::Result<relay::Step> step = receiver.request(mempool);
    while (step && std::holds_alternative<relay::Message>(*step)) {
        const auto& request = std::get<relay::Message>(*step);
        const auto answer = sender.answer(request);
        if (!answer) return std::cerr << answer.error().message << '\n', 1;
        std::cout << request.command << " -> " << answer->command << ", " << answer->payload.size()
                  << " bytes\n";
        step = receiver.receive(*answer, mempool);
    }
    if (!step) return std::cerr << step.error().message << '\n', 1;
    std::cout << "rebuilt " << std::get<petal::Block>(*step).header.hash().hex() << '\n';
}
