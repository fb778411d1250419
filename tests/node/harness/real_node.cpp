#include "node/harness/real_node.hpp"

#include <algorithm>
#include <ctime>
#include <system_error>

#include <fmt/core.h>

#include "chain/work.hpp"
#include "loopback/samples.hpp"
#include "primitives/script.hpp"
#include "support/socket.hpp"

namespace petal::test {
namespace {

constexpr std::size_t calls_per_request = 500;

/// On a busy machine, one call can take longer than a socket waits.
Bytes read_patiently(const Socket& socket) {
    for (int waits = 1;; ++waits) {
        try {
            return socket.read_some();
        } catch (const std::system_error& error) {
            if (error.code() != std::errc::resource_unavailable_try_again || waits == 10) throw;
        }
    }
}

Json post(const Endpoint& server, const Json& request) {
    const std::string body = request.dump();
    const Socket socket = Socket::connected(server);
    socket.write(
        bytes_of(fmt::format("POST / HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n"
                             "Authorization: Basic dGVzdDp0ZXN0\r\n"  // test:test
                             "Content-Length: {}\r\n\r\n{}",
                             body.size(), body)));
    // The JSON ends with the body's only newline. Core may take another 50 ms to hang up.
    std::string reply;
    while (!reply.ends_with("]\n")) {
        const Bytes part = read_patiently(socket);
        if (part.empty()) break;
        reply.append(part.begin(), part.end());
    }
    const std::size_t start = reply.find("\r\n\r\n[");
    if (start == std::string::npos) throw std::runtime_error("the node answered: " + printable(reply));
    return Json::parse(reply.substr(start));
}

Bytes next_miner() {
    static std::uint64_t next = 1ULL << 40;
    return loopback::stranger_script(next++);
}

std::string coinbase_descriptor(const std::optional<Bytes>& script) {
    return fmt::format("raw({})", to_hex(script.value_or(next_miner())));
}

/// It claims no fee.
Transaction coinbase_at(Height height, const std::optional<Bytes>& script) {
    constexpr Height halving_interval = 150;
    const Bytes miner = next_miner();
    TxInput input{{Txid{}, 0xffffffff}};
    script::append_number(input.script, static_cast<std::uint32_t>(height));
    // It sets the block apart, and brings the transaction to the 100 bytes that Bitcoin Unlimited asks.
    script::append_push(input.script, miner);
    return {{input}, {{50 * satoshis_per_coin >> height / halving_interval, script.value_or(miner)}}};
}

}  // namespace

bool RealNode::is_core() {
    return NodeProgram::usual().make == NodeProgram::Make::core;
}

Network RealNode::network() {
    return NodeProgram::usual().network();
}

RealNode::RealNode(const NodeOptions& options) {
    restart(options);
}

void RealNode::restart(const NodeOptions& options) {
    if (process_) {
        call("stop");
        process_->wait();
    }
    // Another test may take a port between our finding it free and the node binding it.
    for (int attempt = 1; !start(options); ++attempt) {
        if (attempt == 3) {
            throw std::runtime_error(fmt::format("{} did not start; install litecoind, or set BITCOIND:\n{}",
                                                 program_.path, process_->err()));
        }
    }
}

bool RealNode::start(const NodeOptions& options) {
    process_.reset();
    Endpoint onion;
    {
        const std::array free{Socket::bound(), Socket::bound(), Socket::bound()};
        endpoint_ = free[0].local();
        rpc_ = free[1].local();
        onion = free[2].local();
    }
    program_ = options.program;
    const bool compact_filters = options.compact_filters && program_.network().protocol.compact_filters;
    Words argv{"setpriv", "--pdeathsig", "KILL", program_.path};
    const auto add = [&](const Words& words) { argv.insert(argv.end(), words.begin(), words.end()); };
    add({"-regtest", "-datadir=" + directory_.path().string(), "-par=1"});
    add({"-listen", "-bind=" + endpoint_.text(), "-dnsseed=0", "-listenonion=0", "-discover=0"});
    add({fmt::format("-rpcport={}", rpc_.port), "-rpcbind=127.0.0.1", "-rpcallowip=127.0.0.1"});
    add({"-rpcuser=test", "-rpcpassword=test"});
    add(program_.own_arguments(onion.text()));
    if (program_.make == NodeProgram::Make::litecoin && !options.mweb) add({"-vbparams=mweb:-2:0"});
    add({fmt::format("-peerbloomfilters={:d}", options.bloom_filters)});
    if (compact_filters) add({"-blockfilterindex=1", "-peerblockfilters=1"});
    add(options.arguments);

    stopped_clock_.reset();
    for (const std::string_view argument : options.arguments) {
        constexpr std::string_view option = "-mocktime=";
        if (argument.starts_with(option))
            stopped_clock_ = std::stoll(std::string(argument.substr(option.size())));
    }
    process_.emplace(argv);
    return process_->wait_for_output("Done loading") &&
           process_->out().find("Unable to bind") == std::string::npos &&
           (!compact_filters || process_->wait_for_output("index is enabled"));
}

Json RealNode::call(const std::string& method, const std::vector<Json>& parameters) const {
    return call_each(method, {parameters}).at(0);
}

std::vector<Json> RealNode::call_each(const std::string& method,
                                      const std::vector<std::vector<Json>>& calls) const {
    std::vector<Json> results;
    while (results.size() < calls.size()) {
        Json request = Json::array();
        for (std::size_t i = results.size(); i < calls.size() && request.size() < calls_per_request; ++i) {
            request.push_back({{"id", i}, {"method", method}, {"params", calls[i]}});
        }
        for (Json& reply : post(rpc_, request)) {
            if (!reply["error"].is_null()) throw std::runtime_error(method + ": " + reply["error"].dump());
            results.push_back(std::move(reply["result"]));
        }
    }
    return results;
}

Height RealNode::height() const {
    return call("getblockcount");
}

BlockHash RealNode::hash_at(Height height) const {
    return must(BlockHash::from_hex(call("getblockhash", {height}).get<std::string>()));
}

Block RealNode::block_at(Height height) const {
    return must(Block::decode(hex(call("getblock", {hash_at(height).hex(), 0}).get<std::string>())));
}

Height RealNode::settle() const {
    if (program_.make != NodeProgram::Make::unlimited) call("syncwithvalidationinterfacequeue");
    return height();
}

void RealNode::set_time(std::int64_t seconds) {
    call("setmocktime", {seconds});
    stopped_clock_ = seconds;
}

void RealNode::build_and_submit(const std::vector<Transactions>& blocks,
                                const std::optional<Bytes>& coinbase_script) {
    Height next = height() + 1;
    BlockHeader header = block_at(next - 1).header;
    const auto now = static_cast<std::uint32_t>(stopped_clock_.value_or(std::time(nullptr)));
    std::vector<std::vector<Json>> calls;
    for (const Transactions& transactions : blocks) {
        Block block{{0x20000000, header.hash(), {}, std::max(header.time + 1, now), header.bits},
                    transactions};
        // A txid is compared as a number, so from its last byte.
        std::sort(block.transactions.begin(), block.transactions.end(),
                  [](const Transaction& a, const Transaction& b) {
                      const Hash256 &left = a.txid().bytes, &right = b.txid().bytes;
                      return std::lexicographical_compare(left.rbegin(), left.rend(), right.rbegin(),
                                                          right.rend());
                  });
        block.transactions.insert(block.transactions.begin(), coinbase_at(next++, coinbase_script));
        block.header.merkle_root = merkle_root(block.txids());
        while (!chain::meets_target(program_.network(), block.header)) ++block.header.nonce;
        header = block.header;
        calls.push_back({to_hex(block.encode())});
    }
    for (const Json& objection : call_each("submitblock", calls)) {
        if (!objection.is_null()) throw std::runtime_error("the node refused a block: " + objection.dump());
    }
}

Height RealNode::mine(const Transactions& transactions, const std::optional<Bytes>& coinbase_script) {
    return mine_each({transactions}, coinbase_script);
}

Height RealNode::mine_each(const std::vector<Transactions>& blocks,
                           const std::optional<Bytes>& coinbase_script) {
    if (program_.is_bitcoin_cash()) {
        build_and_submit(blocks, coinbase_script);
        return settle();
    }
    std::vector<std::vector<Json>> calls;
    for (const Transactions& block : blocks) {
        Words raw;
        for (const Transaction& tx : block) raw.push_back(to_hex(tx.encode()));
        calls.push_back({coinbase_descriptor(coinbase_script), raw});
    }
    call_each("generateblock", calls);
    return settle();
}

Height RealNode::mine_empty(Height count) {
    if (program_.is_bitcoin_cash() || !call("getrawmempool").empty())
        return mine_each(std::vector<Transactions>(count));
    // Twice as fast, but it would take the mempool.
    for (constexpr Height step = calls_per_request; count > 0; count -= step) {
        call("generatetodescriptor", {std::min(count, step), coinbase_descriptor({})});
    }
    return settle();
}

void RealNode::submit(const Transaction& tx) {
    call("sendrawtransaction", {to_hex(tx.encode()), program_.is_bitcoin_cash() ? Json(true) : Json(0)});
    settle();
}

BlockHash RealNode::rewind(Height height) {
    const BlockHash left = hash_at(height + 1);
    call("invalidateblock", {left.hex()});
    settle();
    return left;
}

void RealNode::copy_chain(const RealNode& other) {
    const Height last = other.height();
    Height shared = std::min(height(), last);
    while (hash_at(shared) != other.hash_at(shared)) --shared;

    std::vector<std::vector<Json>> calls;
    for (Height next = shared + 1; next <= last; ++next) calls.push_back({next});
    std::vector<Json> results = other.call_each("getblockhash", calls);
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = {results[i], 0};
    results = other.call_each("getblock", calls);
    for (std::size_t i = 0; i < calls.size(); ++i) calls[i] = std::vector<Json>(1, results[i]);
    call_each("submitblock", calls);
    if (settle() != last) throw std::runtime_error("a node did not take another's chain");
}

}  // namespace petal::test
