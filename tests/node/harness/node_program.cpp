#include "node/harness/node_program.hpp"

#include "support/process.hpp"

namespace petal::test {

NodeProgram NodeProgram::usual() {
    const std::optional<std::string> core = environment("BITCOIND");
    return core ? NodeProgram{Make::core, *core} : NodeProgram{Make::litecoin, "litecoind"};
}

std::optional<NodeProgram> NodeProgram::bitcoin_cash(const char* variable) {
    const std::optional<std::string> path = environment(variable);
    if (!path) return std::nullopt;
    const bool unlimited = run({*path, "-version"}).out.find("Unlimited") != std::string::npos;
    return NodeProgram{unlimited ? Make::unlimited : Make::cash_node, *path};
}

const Network& NodeProgram::network() const {
    static const Network litecoin = must(Network::named("litecoin-regtest"));
    static const Network bitcoin = must(Network::named("regtest"));
    static const Network cash = must(Network::named("bch-regtest"));
    return is_bitcoin_cash() ? cash : make == Make::core ? bitcoin : litecoin;
}

Words NodeProgram::own_arguments(const std::string& spare) const {
    const std::string onion = "-bind=" + spare + "=onion";
    switch (make) {
        case Make::litecoin:
            return {onion, "-connect=0", "-nodebuglogfile", "-upnp=0", "-mempoolreplacement=1"};
        case Make::core:
            return {onion, "-connect=0", "-nodebuglogfile", "-natpmp=0", "-unsafesqlitesync", "-keypool=1"};
        case Make::cash_node:
            // By default it stops working on a set date, and holds back from a reorg of two blocks or more.
            return {onion,       "-connect=0",       "-nodebuglogfile",   "-upnp=0",       "-natpmp=0",
                    "-expire=0", "-parkdeepreorg=0", "-maxreorgdepth=-1", "-disablewallet"};
        case Make::unlimited:
            break;
    }
    // It would take -connect=0 for a host to dial.
    return {"-maxoutconnections=0", "-bitnodes=0", "-upnp=0", "-printtoconsole"};
}

}  // namespace petal::test
