// The handles that an app fills in.
#include "capi/boundary.hpp"

using namespace petal;
using namespace petal::capi;

petal_code petal_watch_create(petal_watch** out) {
    return guard(out, [] { return new petal_watch{}; });
}

void petal_watch_destroy(petal_watch* watch) {
    delete watch;
}

petal_code petal_watch_add(petal_watch* watch, const char* item) {
    return guard([&] { in(watch).items.emplace_back(present(item, "the item")); });
}

petal_code petal_watch_set_type(petal_watch* watch, const char* type) {
    return guard([&] { in(watch).type = must(parse_script_type(present(type, "the type"))); });
}

petal_code petal_watch_set_birthday(petal_watch* watch, const char* birthday) {
    return guard([&] { in(watch).birthday = must(parse_birthday(present(birthday, "the birthday"))); });
}

petal_code petal_wallet_options_create(const char* network, const petal_watch* watch,
                                       petal_wallet_options** out) {
    return guard(out, [&] {
        auto options = std::make_unique<petal_wallet_options>();
        options->value.network = must(Network::named(present(network, "the network")));
        options->value.watch = in(watch);
        return options.release();
    });
}

void petal_wallet_options_destroy(petal_wallet_options* options) {
    delete options;
}

petal_code petal_wallet_options_set_gap_limit(petal_wallet_options* options, uint32_t gap_limit) {
    return guard([&] { in(options).gap_limit = gap_limit; });
}

petal_code petal_wallet_options_set_privacy(petal_wallet_options* options, const char* setting) {
    return guard([&] {
        in(options).privacy = must(Privacy::parse_for(present(setting, "the setting"), in(options).network));
    });
}

petal_code petal_wallet_options_set_checkpoint(petal_wallet_options* options, const char* checkpoint) {
    return guard([&] {
        in(options).checkpoint =
            must(in(options).network.parse_checkpoint(present(checkpoint, "the checkpoint")));
    });
}

petal_code petal_sync_options_create(petal_sync_options** out) {
    return guard(out, [] { return new petal_sync_options{}; });
}

void petal_sync_options_destroy(petal_sync_options* options) {
    delete options;
}

petal_code petal_sync_options_add_peer(petal_sync_options* options, const char* peer) {
    return guard([&] { in(options).peers.emplace_back(present(peer, "the peer")); });
}

petal_code petal_sync_options_add_stranger(petal_sync_options* options, const char* peer) {
    return guard([&] { in(options).added_peers.emplace_back(present(peer, "the peer")); });
}

petal_code petal_sync_options_set_unconfirmed(petal_sync_options* options, int32_t unconfirmed) {
    return guard(
        [&] { in(options).unconfirmed = enum_from(unconfirmed, Unconfirmed::off, "`unconfirmed`"); });
}

petal_code petal_sync_options_set_max_data(petal_sync_options* options, int64_t bytes) {
    return guard([&] {
        if (bytes <= 0 && bytes != PETAL_NONE) refuse("the limit on data", "must be above 0, or PETAL_NONE");
        in(options).max_data = unless_none(bytes);
    });
}

petal_code petal_sync_options_set_follow(petal_sync_options* options, bool follow) {
    return guard([&] { in(options).follow = follow; });
}

petal_code petal_sync_options_set_until(petal_sync_options* options, int32_t height) {
    return guard([&] { in(options).until = unless_none(height); });
}

petal_code petal_sync_options_set_timeout(petal_sync_options* options, int64_t milliseconds) {
    return guard(
        [&] { in(options).timeout = std::optional<std::chrono::milliseconds>(unless_none(milliseconds)); });
}

petal_code petal_sync_options_set_witnesses(petal_sync_options* options, uint32_t witnesses) {
    return guard([&] { in(options).witnesses = witnesses; });
}

petal_code petal_sync_options_set_encryption(petal_sync_options* options, int32_t encryption) {
    return guard([&] { in(options).encryption = enum_from(encryption, Encryption::off, "the encryption"); });
}

petal_code petal_sync_options_set_proxy(petal_sync_options* options, const char* proxy) {
    return guard(
        [&] { in(options).proxy = proxy != nullptr ? std::optional<std::string>(proxy) : std::nullopt; });
}

petal_code petal_sync_options_set_executor(petal_sync_options* options, petal_executor_fn executor,
                                           void* user_data, petal_destroy_fn destroy) {
    return guard([&] {
        const Executor lend = [executor, data = own(user_data, destroy)](std::function<void()> job) {
            executor(data.get(), new petal_job{std::move(job)});
        };
        in(options).executor = executor != nullptr ? lend : nullptr;
    });
}

void petal_job_run(petal_job* job) {
    const std::unique_ptr<petal_job> owned(job);
    if (owned) (void)guard(std::ref(owned->value));
}

petal_code petal_spend_request_create(int64_t sat_per_kvb, petal_spend_request** out) {
    return guard(out, [&] { return new petal_spend_request{{.fee_rate = {sat_per_kvb}}}; });
}

void petal_spend_request_destroy(petal_spend_request* request) {
    delete request;
}

petal_code petal_spend_request_add_recipient(petal_spend_request* request, const char* address,
                                             int64_t amount) {
    return guard([&] { in(request).recipients.push_back({present(address, "the address"), amount}); });
}

petal_code petal_spend_request_add_sweep(petal_spend_request* request, const char* address) {
    return guard([&] { in(request).recipients.push_back({present(address, "the address"), std::nullopt}); });
}

petal_code petal_spend_request_add_coin(petal_spend_request* request, const char* txid, uint32_t index) {
    return guard([&] { in(request).coins.push_back({txid_from(txid), index}); });
}

petal_code petal_spend_request_set_allow_high_fee(petal_spend_request* request, bool allow) {
    return guard([&] { in(request).allow_high_fee = allow; });
}
