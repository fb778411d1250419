// The one client on chains other than Bitcoin, against loopback nodes.
#include <atomic>

#include "crypto/hash.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::Not;

struct Wallet {
    explicit Wallet(const Network& network, const Privacy& privacy = {0, 0})
        : client(must(Client::create(
              directory.path(),
              {.network = network, .watch = {{key_hashes}}, .gap_limit = 20, .privacy = privacy}))) {}

    TempDirectory directory;
    Client client;
};

/// Why a wallet of this network gives up on the node.
std::string refusal(const Network& ours, const Chain& theirs, Server::Options options = {}) {
    const Server server = must(Server::start(theirs, std::move(options)));
    Wallet wallet(ours);
    int drops = 0;
    const Result<Status> status = wallet.client.sync(from(server), [&](const Event& event) {
        if (const auto* dropped = std::get_if<PeerDropped>(&event)) {
            ++drops;
            EXPECT_FALSE(dropped->misbehaved);
        }
    });
    EXPECT_LE(drops, 2) << "a peer of another chain is not worth more tries";
    return error_of(status);
}

/// Version 3, type 9, as one of Dash's that has no input.
constexpr std::int32_t typed_version = 0x0009'0003;

TEST(OtherChains, OneWithItsOwnBlockIdAndPayloadsRestores) {
    Network network = regtest();
    network.name = "made-up";
    network.magic = {1, 2, 3, 4};
    network.pow.id_hash = [](const BlockHeader& header) {
        return BlockHash{crypto::sha256(header.encode())};
    };
    network.payments.segwit = false;
    network.addresses.bech32_prefix.clear();
    network.protocol.transactions = TxFormat::typed;

    Chain chain(network);
    // With one output, its first bytes after the version are those of a segwit marker.
    const Transaction minted({}, {{70'000, key_hash_script(0)}}, typed_version, 0, Bytes{1, 2, 3});
    const Transaction special({{loopback::made_up_outpoint(1)}}, {{5'000, key_hash_script(1)}}, typed_version,
                              0, Bytes(300, 7));
    chain.mine({minted, special});
    chain.mine({loopback::spend({{special.txid(), 0}}, {{4'000, loopback::stranger_script(1)}})});
    Server server = must(Server::start(chain));

    Wallet wallet(network);
    EXPECT_EQ(must(wallet.client.sync(from(server))).header_hash, chain.tip());
    EXPECT_NE(chain.tip(), chain.block_at(2)->header.hash());
    EXPECT_EQ(holdings_of(wallet.client), holdings_on(chain, {key_hash_script(0), key_hash_script(1)}));
    EXPECT_EQ(must(wallet.client.balance()).confirmed, 70'000);
    EXPECT_EQ(must(wallet.client.transaction(minted.txid())), minted);

    // A reorg sends them through the store of unconfirmed transactions.
    server.update([&](Chain& served) {
        served.rewind(0);
        served.mine({special});
        served.mine_empty(2);
    });
    must(wallet.client.sync(from(server)));
    must(wallet.client.sync(from(server)));
    EXPECT_EQ(must(wallet.client.balance()).confirmed, 5'000);
    EXPECT_EQ(must(wallet.client.transaction(special.txid())), special);
    EXPECT_THAT(must(wallet.client.history()),
                Contains(AllOf(testing::Field(&HistoryEntry::txid, minted.txid()),
                               testing::Field(&HistoryEntry::state, TxState::pending))));
}

TEST(OtherChains, ARealDashCoinbaseDecodesAndItsProofHolds) {
    PETAL_REQUIRE_DATA();
    const Bytes bytes = read_file(data_path("altchains/dash-coinbase-1888465.tx"));
    EXPECT_FALSE(Transaction::decode(bytes));
    const Transaction tx = must(Transaction::decode(bytes, TxFormat::typed));
    EXPECT_EQ(tx.txid().hex(), "4d4802336ac0bd1c4110d4fa29b121041b50128578b53202baa4d8d42284faf4");
    EXPECT_EQ(tx.encode(), bytes);
    const ByteView payload = tx.payload().value();
    EXPECT_EQ(Transaction(tx.inputs(), tx.outputs(), tx.version(), tx.lock_time(),
                          Bytes(payload.begin(), payload.end())),
              tx);
    EXPECT_FALSE(Transaction(tx.inputs(), tx.outputs()).payload());
    const MerkleBlock proof =
        must(MerkleBlock::decode(read_file(data_path("altchains/dash-coinbase-1888465.merkleblock"))));
    EXPECT_EQ(must(proof.verify()).at(0).txid, tx.txid());
}

TEST(OtherChains, AChildBeforeItsParentIsSeenAndBorrowedServiceBitsMeanNothing) {
    Chain chain(cash());
    const Transaction parent = loopback::payment(key_hash_script(0), 9'000, 1);
    const Transaction child = loopback::spend({{parent.txid(), 0}}, {{8'000, loopback::stranger_script(1)}});
    chain.mine({child, parent, loopback::payment(key_hash_script(1), 500, 2)});
    Server::Options options;
    options.session.services |= wire::service::compact_filters | wire::service::p2p_v2;
    std::atomic<int> greetings = 0;
    options.observe = [&](const wire::Message& message) {
        EXPECT_THAT(wire::command_of(message), Not(testing::StartsWith("getcf")));
        if (const auto* version = std::get_if<wire::Version>(&message)) {
            ++greetings;
            EXPECT_EQ(version->services, 0U);
        }
    };
    const Server server = must(Server::start(chain, options));

    // On Bitcoin, a filter this full would turn the wallet to compact filters.
    const TempDirectory directory;
    Client client = must(
        Client::create(directory.path(),
                       {.network = cash(), .watch = {{key_hashes}}, .gap_limit = 25'000, .privacy = {0, 0}}));
    must(client.sync(from(server)));
    ASSERT_GT(must(client.privacy_report()).rate, 1e-3);
    EXPECT_EQ(must(client.balance()).confirmed, 500);
    EXPECT_EQ(must(client.history()).size(), 3U);
    EXPECT_EQ(greetings, 1);
}

TEST(OtherChains, MoreMatchesThanMayBeHeldEndTheSyncWithTheCause) {
    Network network = cash();
    network.protocol.max_held_bytes = 10'000;
    Chain chain(network);
    chain.mine(
        {Transaction({{loopback::made_up_outpoint(1), Bytes(10'000, 0x51)}}, {{500, key_hash_script(0)}})});
    EXPECT_THAT(refusal(network, chain), HasSubstr("more than 10000 bytes of block 1 match"));
}

TEST(OtherChains, MaxIsAcceptedWithoutCompactFilters) {
    const Privacy max = must(Privacy::parse_for("max", cash()));
    EXPECT_EQ(must(Wallet(cash(), max).client.privacy_report()).setting, max);
    EXPECT_TRUE(must(Wallet(cash()).client.set_privacy(max)).changed);
}

TEST(OtherChains, WhatItsNodesCannotServeIsRefusedAtOnce) {
    Wallet wallet(cash());
    const Server server = must(Server::start(Chain(cash())));
    SyncOptions options = from(server);
    options.encryption = Encryption::require;
    EXPECT_THAT(error_of(wallet.client.sync(options)),
                HasSubstr("the nodes of bch-regtest do not speak BIP324"));
}

TEST(OtherChains, ARejectFailsABroadcastUnlessTheNodeHasItAlready) {
    const Transaction tx({{loopback::made_up_outpoint(1), Bytes(70, 1)}}, {{5'000, key_hash_script(0)}});
    const auto broadcast = [&](const std::string& reason) {
        bool sent = false;
        Server::Options options;
        options.observe = [&](const wire::Message& message) {
            sent |= std::holds_alternative<wire::Tx>(message);
        };
        options.rewrite = [&](const wire::Message& message) -> loopback::Messages {
            if (!sent) return {message};
            return {wire::Reject{"tx", 0x12, reason, {tx.txid().bytes.begin(), tx.txid().bytes.end()}},
                    message};
        };
        const Server server = must(Server::start(Chain(cash()), options));
        return Wallet(cash()).client.broadcast(tx, from(server));
    };
    EXPECT_THAT(error_of(broadcast("txn-mempool-conflict")),
                HasSubstr("rejected the transaction: txn-mempool-conflict"));
    EXPECT_EQ(must(broadcast("txn-already-in-mempool")).state, BroadcastState::delivered);
}

TEST(OtherChains, NoFigureOrAdviceIsBorrowedFromBitcoin) {
    const Network litecoin = must(Network::named("litecoin-mainnet"));
    EXPECT_THAT(error_of(Privacy::parse_for("50 MB", litecoin)),
                HasSubstr("means nothing on litecoin-mainnet"));
    EXPECT_TRUE(Privacy::parse_for("max", litecoin));
    EXPECT_EQ(must(Privacy::parse_for("50MB", regtest())), must(Privacy::parse("50MB")));

    const std::vector<std::string> advice =
        must(Wallet(cash(), must(Privacy::parse("balanced"))).client.privacy_report()).advice;
    EXPECT_THAT(advice, Contains(HasSubstr("far fewer")));
    EXPECT_THAT(advice, Contains(HasSubstr("max")));
    EXPECT_THAT(explain(ExposureCause::shared_transaction, cash()), HasSubstr("max"));
    EXPECT_THAT(explain(ExposureCause::shared_transaction, litecoin), HasSubstr("max"));
}

TEST(ForeignPeers, OneThatHangsUpOnOurMagicHasItsNetworkSuggested) {
    const Server server = must(Server::start(Chain(cash())));
    Wallet wallet(regtest());
    must(wallet.client.start(from(server)));
    const auto dropped = await<PeerDropped>(wallet.client);
    EXPECT_FALSE(dropped.misbehaved);
    EXPECT_THAT(dropped.reason, HasSubstr("another network than regtest, such as bch-regtest"));
}

TEST(ForeignPeers, OneWithOurMagicIsNamedByItsGenesis) {
    Chain litecoin(must(Network::named("litecoin-regtest")));
    litecoin.mine();
    EXPECT_THAT(refusal(regtest(), litecoin), HasSubstr("another network: litecoin-regtest, not regtest"));
}

TEST(ForeignPeers, OneAcrossASplitIsRefusedAndNotBlamed) {
    Chain ours(cash());
    ours.mine_empty(2);
    Chain theirs = ours;
    ours.mine();
    theirs.mine({}, loopback::stranger_script(1));
    Network pinned = cash();
    pinned.known_blocks = {{3, ours.tip()}};
    EXPECT_THAT(refusal(pinned, theirs, {.session = {.user_agent = "/Splitter:1/"}}),
                AllOf(HasSubstr("/Splitter:1/"), HasSubstr("another chain than bch-regtest"),
                      HasSubstr("known block")));

    Network unmarked = cash();
    unmarked.protocol.chain_services = 0;
    EXPECT_THAT(refusal(cash(), Chain(unmarked)),
                HasSubstr("bch-regtest, whose nodes all set service bits 0x20"));
}

}  // namespace
}  // namespace petal::test
