// The shared library, through petal.h alone.
#include <atomic>
#include <future>
#include <thread>

#include "petal/petal.h"
#include "store/wallet_directory.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

/// The private form of `account_key`.
const std::string master_key =
    "tprv8ZgxMBicQKsPeDgjzdC36fs6bMjGApWDNLR9erAXMs5skhMv36j9MV5ecvfavji5khqjWaWSFhN3YcCUUdiKH6isR4Pwy3U5y5eg"
    "ddBr16m";

void ok(petal_code code) {
    if (code != PETAL_OK) throw std::runtime_error(petal_last_error());
}

/// Holds the `out` of one call.
template <typename T>
class Out {
public:
    Out() = default;
    Out(const Out&) = delete;
    Out& operator=(const Out&) = delete;
    ~Out() { petal_free(value_); }

    const T** slot() {
        petal_free(value_);
        return &value_;
    }
    const T* operator->() const { return value_; }
    [[nodiscard]] const T* get() const { return value_; }

private:
    const T* value_ = nullptr;
};

class CApi : public testing::Test {
protected:
    CApi() {
        ok(petal_watch_create(&watch));
        ok(petal_watch_add(watch, descriptor().c_str()));
        ok(petal_watch_add(watch, descriptor(1).c_str()));
        ok(petal_watch_set_birthday(watch, "1"));
        ok(petal_wallet_options_create("regtest", watch, &wallet));
        ok(petal_wallet_options_set_gap_limit(wallet, 20));
        ok(petal_wallet_options_set_privacy(wallet, "own-node"));
        ok(petal_client_create(directory.path().c_str(), wallet, &client));
        ok(petal_sync_options_create(&options));
        ok(petal_sync_options_add_peer(options, server.endpoint().text().c_str()));
        ok(petal_sync_options_set_timeout(options, 240'000));
    }

    ~CApi() override {
        petal_client_destroy(client);
        petal_sync_options_destroy(options);
        petal_wallet_options_destroy(wallet);
        petal_watch_destroy(watch);
    }

    TempDirectory directory;
    Server server = must(Server::start(paying_chain(8)));
    petal_watch* watch = nullptr;
    petal_wallet_options* wallet = nullptr;
    petal_sync_options* options = nullptr;
    petal_client* client = nullptr;
};

TEST_F(CApi, ACoinShowsItsToken) {
    const Network cash = must(Network::named("bch-regtest"));
    const std::string script = "76a914" + std::string(40, '7') + "88ac";
    const Token token{Txid{{1}}, 21, Nft{NftCapability::minting, {0xbe, 0xef}}};
    Chain chain(cash);
    chain.mine({loopback::payment(hex(script), 5'000, 1)});
    chain.mine({loopback::payment(hex(to_hex(token.prefix()) + script), 800, 2)});
    const Server node = must(Server::start(chain));
    const TempDirectory other;
    must(must(Client::create(other.path(),
                             {.network = cash, .watch = {{"raw(" + script + ")"}}, .privacy = {0, 0}}))
             .sync(from(node)));

    petal_client_destroy(std::exchange(client, nullptr));
    ok(petal_client_open(other.path().c_str(), &client));
    Out<petal_balance> balance;
    ok(petal_client_balance(client, balance.slot()));
    EXPECT_EQ(balance->spendable, 5'000);
    EXPECT_EQ(balance->with_tokens, 800);
    Out<petal_coins> coins;
    ok(petal_client_coins(client, coins.slot()));
    ASSERT_EQ(coins->count, 2U);
    EXPECT_EQ(coins->coins[0]->token, nullptr);
    EXPECT_EQ(coins->coins[1]->script, script);
    const petal_token* shown = coins->coins[1]->token;
    ASSERT_NE(shown, nullptr);
    EXPECT_EQ(shown->category, token.category.hex());
    EXPECT_EQ(shown->amount, 21);
    EXPECT_EQ(shown->nft_capability, PETAL_NFT_MINTING);
    EXPECT_STREQ(shown->nft_commitment, "beef");

    // The two chains share their genesis block.
    EXPECT_THAT(error_of(Client::open(other.path(), regtest())),
                testing::ContainsRegex("is on bch-regtest .*, not on regtest"));
}

TEST_F(CApi, PolledEventsAndQueriesTellWhatTheChainHolds) {
    const Holdings expected = holdings_on(server.chain());
    ok(petal_client_start(client, options));
    Holdings told{expected.coins};
    Out<petal_event> event;
    do {
        ok(petal_client_next_event(client, 240'000, event.slot()));
        if (event->type != PETAL_EVENT_TRANSACTION) continue;
        told.history[must(Txid::from_hex(event->entry->txid))] = {event->entry->height, event->entry->amount};
    } while (event->type != PETAL_EVENT_STOPPED);
    EXPECT_EQ(event->code, PETAL_OK);
    EXPECT_EQ(told, expected);
    ok(petal_client_next_event(client, 0, event.slot()));
    EXPECT_EQ(event.get(), nullptr);

    Holdings read;
    Out<petal_history_page> page;
    std::string cursor;
    do {
        ok(petal_client_history(client, 3, cursor.c_str(), page.slot()));
        for (const petal_history_entry* entry : std::span(page->entries, page->count))
            read.history[must(Txid::from_hex(entry->txid))] = {entry->height, entry->amount};
        cursor = page->next != nullptr ? page->next : "";
    } while (!cursor.empty());
    Out<petal_coins> coins;
    ok(petal_client_coins(client, coins.slot()));
    for (const petal_coin* coin : std::span(coins->coins, coins->count))
        read.coins[{must(Txid::from_hex(coin->txid)), coin->index}] = coin->value;
    EXPECT_EQ(read, expected);

    Out<petal_balance> balance;
    ok(petal_client_balance(client, balance.slot()));
    EXPECT_EQ(balance->confirmed, expected.balance());
    EXPECT_TRUE(balance->complete);
    Out<petal_status> status;
    ok(petal_client_status(client, status.slot()));
    EXPECT_EQ(status->header_hash, server.chain().tip().hex());
    Out<char> text;
    ok(petal_client_transaction(client, coins->coins[0]->txid, text.slot()));
    EXPECT_EQ(must(Transaction::decode(hex(text.get()))).txid().hex(), coins->coins[0]->txid);
    ok(petal_client_proof(client, coins->coins[0]->txid, text.slot()));
    EXPECT_EQ(must(must(MerkleBlock::decode(hex(text.get()))).verify()).at(0).txid.hex(),
              coins->coins[0]->txid);
    Out<petal_address> address;
    ok(petal_client_reserve_address(client, address.slot()));
    ok(petal_client_next_address(client, address.slot()));
    EXPECT_EQ(address->index, 9U);
}

TEST_F(CApi, CallbacksGetTheirDataWhichIsDestroyedOnce) {
    struct App {
        petal_client* client;
        std::promise<void> synced;
        std::thread lent;
        std::atomic<int> lines = 0;
        std::atomic<int> destroyed = 0;
    } app{client};
    const petal_destroy_fn destroy = [](void* data) { ++static_cast<App*>(data)->destroyed; };
    const petal_event_fn on_event = [](void* data, const petal_event* event) {
        if (event->type != PETAL_EVENT_SYNCED) return;
        App& its = *static_cast<App*>(data);
        EXPECT_EQ(petal_client_suspend(its.client), PETAL_OK);
        EXPECT_EQ(petal_client_resume(its.client), PETAL_OK);
        EXPECT_EQ(petal_client_stop(its.client), PETAL_OK);
        EXPECT_EQ(petal_client_set_event_callback(its.client, nullptr, nullptr, nullptr), PETAL_OK);
        its.synced.set_value();
    };
    const petal_log_fn on_line = [](void* data, int32_t, const char*) { ++static_cast<App*>(data)->lines; };
    const petal_executor_fn lend = [](void* data, petal_job* job) {
        static_cast<App*>(data)->lent = std::thread(petal_job_run, job);
    };
    EXPECT_EQ(petal_client_set_event_callback(nullptr, on_event, &app, destroy), PETAL_INVALID_ARGUMENT);
    EXPECT_EQ(petal_client_set_log(client, 99, false, on_line, &app, destroy), PETAL_INVALID_ARGUMENT);
    EXPECT_EQ(app.destroyed, 2);

    ok(petal_client_set_event_callback(client, on_event, &app, destroy));
    ok(petal_client_set_log(client, PETAL_LOG_INFO, false, on_line, &app, destroy));
    ok(petal_sync_options_set_executor(options, lend, &app, destroy));
    ok(petal_sync_options_set_follow(options, true));
    ok(petal_client_start(client, options));
    app.synced.get_future().wait();
    app.lent.join();
    petal_client_destroy(std::exchange(client, nullptr));
    petal_sync_options_destroy(std::exchange(options, nullptr));
    EXPECT_GT(app.lines, 0);
    EXPECT_EQ(app.destroyed, 5);
}

TEST_F(CApi, SpendsSignsBroadcastsBumpsAndAbandons) {
    ok(petal_client_sync(client, options, nullptr, nullptr));
    Out<petal_address> address;
    ok(petal_client_next_address(client, address.slot()));
    petal_spend_request* request = nullptr;
    ok(petal_spend_request_create(2'000, &request));
    ok(petal_spend_request_add_recipient(request, address->address, 15'000));
    Out<petal_spend> spend;
    const petal_code built = petal_client_build_spend(client, request, spend.slot());
    petal_spend_request_destroy(request);
    ok(built);
    EXPECT_GE(spend->fee, 2 * spend->virtual_size);

    const std::string keys = "wpkh(" + master_key + "/0/*)";
    Out<petal_signed_psbt> psbt;
    ok(petal_sign_psbt(spend->psbt, keys.c_str(), "regtest", psbt.slot()));
    ASSERT_TRUE(psbt->complete) << psbt->missing;
    Out<char> raw;
    ok(petal_extract_transaction(psbt->psbt, raw.slot()));
    Out<petal_broadcast> sent;
    ok(petal_client_broadcast(client, psbt->psbt, options, sent.slot()));
    EXPECT_EQ(sent->state, PETAL_BROADCAST_DELIVERED);
    EXPECT_EQ(sent->txid, must(Transaction::decode(hex(raw.get()))).txid().hex());

    ok(petal_client_bump(client, sent->txid, 5'000, false, spend.slot()));
    ok(petal_sign_psbt(spend->psbt, keys.c_str(), "regtest", psbt.slot()));
    ok(petal_client_queue_broadcast(client, psbt->psbt, sent.slot()));
    Out<petal_broadcasts> all;
    ok(petal_client_broadcasts(client, all.slot()));
    ASSERT_EQ(all->count, 2U);
    EXPECT_EQ(all->broadcasts[0]->state, PETAL_BROADCAST_CONFLICTED);
    EXPECT_EQ(all->broadcasts[1]->state, PETAL_BROADCAST_QUEUED);
    ok(petal_client_abandon(client, sent->txid));
    EXPECT_EQ(petal_client_abandon(client, sent->txid), PETAL_NOT_FOUND);
}

TEST_F(CApi, ChangesAndReportsPrivacy) {
    Out<petal_privacy_change> change;
    ok(petal_client_set_privacy(client, "frugal", change.slot()));
    EXPECT_TRUE(change->changed);
    Out<petal_privacy_report> report;
    ok(petal_client_privacy_report(client, report.slot()));
    EXPECT_STREQ(report->preset, "frugal");
    EXPECT_EQ(report->lowest_rate_sent, PETAL_NONE);
    ok(petal_client_sync(client, options, nullptr, nullptr));
    ok(petal_client_privacy_report(client, report.slot()));
    EXPECT_EQ(report->own_coins, holdings_on(server.chain()).coins.size());
    EXPECT_GT(report->lowest_rate_sent, 0);
}

TEST_F(CApi, TheDefaultIsAuto) {
    const TempDirectory other;
    petal_wallet_options_destroy(std::exchange(wallet, nullptr));
    petal_client_destroy(std::exchange(client, nullptr));
    ok(petal_wallet_options_create("regtest", watch, &wallet));
    ok(petal_client_create(other.path().c_str(), wallet, &client));
    Out<petal_privacy_report> report;
    ok(petal_client_privacy_report(client, report.slot()));
    EXPECT_STREQ(report->preset, "auto");
    EXPECT_EQ(report->disclosure_count, 0U);
    Out<petal_status> status;
    ok(petal_client_status(client, status.slot()));
    EXPECT_EQ(status->last_synced, PETAL_NONE);
}

TEST_F(CApi, ShowsTheLastRunAndWhoHasBeenToldWhat) {
    const UnixTime then(std::chrono::seconds(1'800'000'000));
    store::Store store = store::WalletDirectory(directory.path()).open(store::Access::write);
    scan::ScanState state = store.scan_state();
    state.change_mode(ScanMode::blocks);
    state.last_synced = then;
    state.traffic = {5'000'000'000, 7};
    store.put_scan_state(state);
    store.put_unconfirmed({{Txid{{1}}, TxState::pending}, true, 1, 1, then});
    store.add_disclosure({"a:1", true, {}, 3, then});
    store.add_disclosure({.filter_rate = 1e-4});
    store.commit();

    Out<petal_status> status;
    ok(petal_client_status(client, status.slot()));
    EXPECT_EQ(status->mode, PETAL_MODE_BLOCKS);
    EXPECT_EQ(status->last_synced, 1'800'000'000);
    EXPECT_EQ(status->bytes_received, 5'000'000'000U);
    EXPECT_EQ(status->bytes_sent, 7U);
    Out<petal_history_page> page;
    ok(petal_client_history(client, 1, nullptr, page.slot()));
    EXPECT_EQ(page->entries[0]->last_seen, 1'800'000'000);
    Out<petal_privacy_report> report;
    ok(petal_client_privacy_report(client, report.slot()));
    ASSERT_EQ(report->disclosure_count, 2U);
    const auto fields = [&](std::size_t i) {
        const petal_disclosure& d = *report->disclosures[i];
        return std::tuple(std::string(d.peer), d.named, d.filter_rate, d.matched_blocks, d.last_told);
    };
    EXPECT_THAT(fields(0), testing::FieldsAre("a:1", true, PETAL_NONE, 3U, 1'800'000'000));
    EXPECT_THAT(fields(1), testing::FieldsAre("", false, 1e-4, 0U, PETAL_NONE));
}

TEST_F(CApi, ChecksTheOptionsForDataAndUnconfirmedPayments) {
    ok(petal_sync_options_add_stranger(options, "127.0.0.1:1"));
    ok(petal_sync_options_set_unconfirmed(options, PETAL_UNCONFIRMED_OFF));
    ok(petal_sync_options_set_max_data(options, 1));
    ok(petal_sync_options_set_max_data(options, PETAL_NONE));
    for (const petal_code code :
         {petal_sync_options_add_stranger(options, nullptr), petal_sync_options_set_unconfirmed(options, 3),
          petal_sync_options_set_max_data(options, 0), petal_sync_options_set_max_data(options, -2)}) {
        EXPECT_EQ(code, PETAL_INVALID_ARGUMENT);
    }
}

TEST_F(CApi, FailuresAreCodesWithTextForTheirOwnThread) {
    petal_client* other = client;
    EXPECT_EQ(petal_client_create(directory.path().c_str(), wallet, &other), PETAL_ALREADY_EXISTS);
    EXPECT_EQ(other, nullptr);
    std::thread([] { EXPECT_STREQ(petal_last_error(), ""); }).join();
    EXPECT_THAT(petal_last_error(), HasSubstr("already exists"));
    EXPECT_EQ(petal_client_open((directory.path() / "none").c_str(), &other), PETAL_NOT_FOUND);
    EXPECT_EQ(petal_sync_options_set_encryption(options, 3), PETAL_INVALID_ARGUMENT);
    EXPECT_EQ(petal_client_rescan(client, -2), PETAL_INVALID_ARGUMENT);
    const petal_event_fn thrower = [](void*, const petal_event*) { throw 1; };
    EXPECT_EQ(petal_client_sync(client, options, thrower, nullptr), PETAL_INTERNAL);
    EXPECT_EQ(petal_version(), version());
}

/// Calls it with zero for every argument.
template <typename Return, typename... Arguments>
void expect_refuses_null(Return (*function)(Arguments...)) {
    if constexpr (std::is_void_v<Return>) {
        function(Arguments{}...);
    } else {
        EXPECT_EQ(function(Arguments{}...), PETAL_INVALID_ARGUMENT);
    }
}

TEST_F(CApi, NullIsRefusedEverywhere) {
    [](auto... functions) { (expect_refuses_null(functions), ...); }(
        petal_free, petal_watch_create, petal_watch_destroy, petal_watch_add, petal_watch_set_type,
        petal_watch_set_birthday, petal_wallet_options_create, petal_wallet_options_destroy,
        petal_wallet_options_set_gap_limit, petal_wallet_options_set_privacy,
        petal_wallet_options_set_checkpoint, petal_sync_options_create, petal_sync_options_destroy,
        petal_sync_options_add_peer, petal_sync_options_add_stranger, petal_sync_options_set_unconfirmed,
        petal_sync_options_set_max_data, petal_sync_options_set_follow, petal_sync_options_set_until,
        petal_sync_options_set_timeout, petal_sync_options_set_witnesses, petal_sync_options_set_encryption,
        petal_sync_options_set_proxy, petal_sync_options_set_executor, petal_job_run, petal_client_create,
        petal_client_open, petal_client_destroy, petal_client_start, petal_client_stop, petal_client_suspend,
        petal_client_resume, petal_client_sync, petal_client_next_event, petal_client_set_event_callback,
        petal_client_set_log, petal_client_watch, petal_client_rescan, petal_client_set_privacy,
        petal_client_status, petal_client_balance, petal_client_history, petal_client_coins,
        petal_client_transaction, petal_client_proof, petal_client_next_address, petal_client_reserve_address,
        petal_client_privacy_report, petal_spend_request_create, petal_spend_request_destroy,
        petal_spend_request_add_recipient, petal_spend_request_add_sweep, petal_spend_request_add_coin,
        petal_spend_request_set_allow_high_fee, petal_client_build_spend, petal_client_bump, petal_sign_psbt,
        petal_extract_transaction, petal_client_broadcast, petal_client_queue_broadcast, petal_client_abandon,
        petal_client_broadcasts);
    Out<char> text;
    Out<petal_signed_psbt> psbt;
    Out<petal_spend> spend;
    Out<petal_broadcast> sent;
    Out<petal_balance> balance;
    petal_client* other = nullptr;
    for (const petal_code code :
         {petal_watch_add(watch, nullptr), petal_sync_options_add_peer(options, nullptr),
          petal_client_open(nullptr, &other), petal_client_create("unused", nullptr, &other),
          petal_client_watch(client, nullptr), petal_client_balance(client, nullptr),
          petal_client_balance(nullptr, balance.slot()), petal_client_proof(client, nullptr, text.slot()),
          petal_client_build_spend(client, nullptr, spend.slot()), petal_client_abandon(client, nullptr),
          petal_client_broadcast(client, nullptr, options, sent.slot()),
          petal_sign_psbt("", nullptr, "regtest", psbt.slot())}) {
        EXPECT_EQ(code, PETAL_INVALID_ARGUMENT);
    }
}

}  // namespace
}  // namespace petal::test
