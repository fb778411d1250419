// Each function forwards to the C++ function of the same name.
#include "capi/boundary.hpp"
#include "capi/results.hpp"

using namespace petal;
using namespace petal::capi;

namespace {

/// Empty if there is no callback.
std::function<void(const Event&)> handler_for(petal_event_fn callback, std::shared_ptr<void> user_data) {
    if (callback == nullptr) return {};
    return [callback, data = std::move(user_data)](const Event& event) {
        const std::unique_ptr<const petal_event, void (*)(const void*)> given(to_c(event), petal_free);
        callback(data.get(), given.get());
    };
}

Transaction transaction_from(const char* psbt_or_hex) {
    return must(extract_transaction(present(psbt_or_hex, "the transaction")));
}

}  // namespace

petal_code petal_client_create(const char* directory, const petal_wallet_options* options,
                               petal_client** out) {
    return guard(out, [&] {
        return new petal_client{must(Client::create(present(directory, "the directory"), in(options)))};
    });
}

petal_code petal_client_open(const char* directory, petal_client** out) {
    return guard(out,
                 [&] { return new petal_client{must(Client::open(present(directory, "the directory")))}; });
}

void petal_client_destroy(petal_client* client) {
    delete client;
}

petal_code petal_client_start(petal_client* client, const petal_sync_options* options) {
    return guard([&] { must(in(client).start(or_default(options))); });
}

petal_code petal_client_stop(petal_client* client) {
    return guard([&] { in(client).stop(); });
}

petal_code petal_client_suspend(petal_client* client) {
    return guard([&] { in(client).suspend(); });
}

petal_code petal_client_resume(petal_client* client) {
    return guard([&] { must(in(client).resume()); });
}

petal_code petal_client_sync(petal_client* client, const petal_sync_options* options, petal_event_fn on_event,
                             void* user_data) {
    return guard(
        [&] { must(in(client).sync(or_default(options), handler_for(on_event, own(user_data, nullptr)))); });
}

petal_code petal_client_next_event(petal_client* client, int64_t wait_milliseconds, const petal_event** out) {
    return guard(out, [&] {
        const std::optional<Event> event =
            in(client).next_event(std::chrono::milliseconds(wait_milliseconds));
        return event ? to_c(*event) : nullptr;
    });
}

petal_code petal_client_set_event_callback(petal_client* client, petal_event_fn callback, void* user_data,
                                           petal_destroy_fn destroy) {
    return guard([&] {
        auto handler = handler_for(callback, own(user_data, destroy));
        in(client).set_event_handler(std::move(handler));
    });
}

petal_code petal_client_set_log(petal_client* client, int32_t level, bool sensitive, petal_log_fn sink,
                                void* user_data, petal_destroy_fn destroy) {
    return guard([&] {
        LogOptions options{[sink, data = own(user_data, destroy)](LogLevel its_level, std::string_view line) {
            sink(data.get(), static_cast<int32_t>(its_level), std::string(line).c_str());
        }};
        if (sink == nullptr) options.sink = nullptr;
        options.level = enum_from(level, LogLevel::error, "the level");
        options.sensitive = sensitive;
        in(client).set_log(std::move(options));
    });
}

petal_code petal_client_watch(petal_client* client, const petal_watch* watch) {
    return guard([&] { must(in(client).watch(in(watch))); });
}

petal_code petal_client_rescan(petal_client* client, int32_t from_height) {
    return guard([&] { must(in(client).rescan(unless_none(from_height))); });
}

petal_code petal_client_set_privacy(petal_client* client, const char* setting,
                                    const petal_privacy_change** out) {
    return guard(out, [&] {
        return to_c(must(in(client).set_privacy(
            must(Privacy::parse_for(present(setting, "the setting"), in(client).network())))));
    });
}

petal_code petal_client_status(const petal_client* client, const petal_status** out) {
    return guard(out, [&] { return to_c(must(in(client).status())); });
}

petal_code petal_client_balance(const petal_client* client, const petal_balance** out) {
    return guard(out, [&] { return to_c(must(in(client).balance())); });
}

petal_code petal_client_history(const petal_client* client, size_t limit, const char* cursor,
                                const petal_history_page** out) {
    return guard(out,
                 [&] { return to_c(must(in(client).history_page(limit, cursor != nullptr ? cursor : ""))); });
}

petal_code petal_client_coins(const petal_client* client, const petal_coins** out) {
    return guard(out, [&] { return to_c(must(in(client).coins())); });
}

petal_code petal_client_transaction(const petal_client* client, const char* txid, const char** out) {
    return guard(out, [&] { return to_c(to_hex(must(in(client).transaction(txid_from(txid))).encode())); });
}

petal_code petal_client_proof(const petal_client* client, const char* txid, const char** out) {
    return guard(out, [&] { return to_c(to_hex(must(in(client).proof(txid_from(txid))))); });
}

petal_code petal_client_next_address(const petal_client* client, const petal_address** out) {
    return guard(out, [&] { return to_c(must(in(client).next_address())); });
}

petal_code petal_client_reserve_address(petal_client* client, const petal_address** out) {
    return guard(out, [&] { return to_c(must(in(client).reserve_address())); });
}

petal_code petal_client_privacy_report(const petal_client* client, const petal_privacy_report** out) {
    return guard(out, [&] { return to_c(must(in(client).privacy_report())); });
}

petal_code petal_client_build_spend(petal_client* client, const petal_spend_request* request,
                                    const petal_spend** out) {
    return guard(out, [&] { return to_c(must(in(client).build_spend(in(request)))); });
}

petal_code petal_client_bump(petal_client* client, const char* txid, int64_t sat_per_kvb, bool allow_high_fee,
                             const petal_spend** out) {
    return guard(out,
                 [&] { return to_c(must(in(client).bump(txid_from(txid), {sat_per_kvb}, allow_high_fee))); });
}

petal_code petal_sign_psbt(const char* psbt, const char* keys, const char* network,
                           const petal_signed_psbt** out) {
    return guard(out, [&] {
        return to_c(must(sign_psbt(present(psbt, "the PSBT"), present(keys, "`keys`"),
                                   must(Network::named(present(network, "the network"))))));
    });
}

petal_code petal_extract_transaction(const char* psbt, const char** out) {
    return guard(out, [&] { return to_c(to_hex(transaction_from(psbt).encode())); });
}

petal_code petal_client_broadcast(petal_client* client, const char* transaction,
                                  const petal_sync_options* options, const petal_broadcast** out) {
    return guard(out, [&] {
        return to_c(must(in(client).broadcast(transaction_from(transaction), or_default(options))));
    });
}

petal_code petal_client_queue_broadcast(petal_client* client, const char* transaction,
                                        const petal_broadcast** out) {
    return guard(out, [&] { return to_c(must(in(client).queue_broadcast(transaction_from(transaction)))); });
}

petal_code petal_client_abandon(petal_client* client, const char* txid) {
    return guard([&] { must(in(client).abandon(txid_from(txid))); });
}

petal_code petal_client_broadcasts(const petal_client* client, const petal_broadcasts** out) {
    return guard(out, [&] { return to_c(must(in(client).broadcasts())); });
}
