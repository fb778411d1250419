// What each framing costs for the small messages that make up a restore.
#include <random>

#include <benchmark/benchmark.h>

#include "wire/v2_transport.hpp"

namespace petal::wire {
namespace {

constexpr Magic magic{1, 2, 3, 4};
constexpr int batch = 1000;

/// An empty filtered block: 119 bytes, or 140 as a packet.
const Message sample = MerkleBlock{{}, 1, {{}}, {0}};

void drain(Transport& transport, const Bytes& bytes) {
    transport.receive(bytes);
    while (transport.next().value()) {
    }
}

void time_receiving(benchmark::State& state, Transport& sender, Transport& receiver) {
    while (state.KeepRunningBatch(batch)) {
        state.PauseTiming();
        for (int i = 0; i < batch; ++i) sender.send(sample);
        const Bytes bytes = sender.take_output();
        state.ResumeTiming();
        drain(receiver, bytes);
    }
}

void receive_v1(benchmark::State& state) {
    V1Transport sender(magic);
    V1Transport receiver(magic);
    time_receiving(state, sender, receiver);
}

void receive_v2(benchmark::State& state) {
    if (!crypto::has_ellswift()) return state.SkipWithError("this build has no BIP324");
    V2Transport sender(magic, V2Transport::Role::responder, std::mt19937_64(1));
    V2Transport receiver(magic, V2Transport::Role::initiator, std::mt19937_64(2));
    drain(sender, receiver.take_output());
    time_receiving(state, sender, receiver);
}

BENCHMARK(receive_v1);
BENCHMARK(receive_v2);

}  // namespace
}  // namespace petal::wire
