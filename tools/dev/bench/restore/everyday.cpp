// What users wait for once a wallet is restored, through each of the three interfaces.
#include <functional>
#include <thread>

#include <sys/resource.h>

#include <fmt/core.h>

#include "floor.hpp"
#include "link.hpp"
#include "petal/client.hpp"
#include "petal/petal.h"
#include "restore.hpp"

namespace petal::bench {
namespace {

using namespace std::chrono_literals;
using test::must;

constexpr Amount spend_amount = 1'000'000;
constexpr Amount sat_per_kvb = 2000;
constexpr std::size_t page_size = 50;

double median_ms(const std::function<void()>& call) {
    std::vector<double> times(7);
    for (double& time : times) time = 1000 * seconds_for(call);
    return median(times);
}

void check(petal_code code) {
    if (code != PETAL_OK) throw std::runtime_error(petal_last_error());
}

/// Calls a C function whose last parameter receives its result, and frees that.
template <typename T, typename Function, typename... Arguments>
void call_c(Function function, Arguments... arguments) {
    const T* result = nullptr;
    check(function(arguments..., &result));
    petal_free(result);
}

void report_queries(const std::filesystem::path& wallet) {
    Client client = must(Client::open(wallet));
    const std::string address = must(client.next_address()).address;
    petal_client* handle = nullptr;
    petal_spend_request* request = nullptr;
    check(petal_client_open(wallet.c_str(), &handle));
    check(petal_spend_request_create(sat_per_kvb, &request));
    check(petal_spend_request_add_recipient(request, address.c_str(), spend_amount));

    fmt::print("A wallet of {} transactions and {} coins, in ms through C++, C and the command:\n",
               must(client.history()).size(), must(client.coins()).size());
    const auto row = [&](const char* name, const std::function<void()>& cpp, const std::function<void()>& c,
                         const Words& command) {
        fmt::print("  {:<14} {:7.2f} {:7.2f} {:7.0f}\n", name, median_ms(cpp), median_ms(c),
                   median_ms([&] { run_petal(wallet, command); }));
    };
    row(
        "open", [&] { must(Client::open(wallet)); },
        [&] {
            petal_client* opened = nullptr;
            check(petal_client_open(wallet.c_str(), &opened));
            petal_client_destroy(opened);
        },
        {"status"});
    row(
        "balance", [&] { must(client.balance()); },
        [&] { call_c<petal_balance>(petal_client_balance, handle); }, {"balance"});
    row(
        "address", [&] { must(client.next_address()); },
        [&] { call_c<petal_address>(petal_client_next_address, handle); }, {"address"});
    row(
        "history page", [&] { must(client.history_page(page_size)); },
        [&] { call_c<petal_history_page>(petal_client_history, handle, page_size, nullptr); },
        {"history", "--limit", std::to_string(page_size)});
    row(
        "build a spend",
        [&] {
            must(client.build_spend({{{address, spend_amount}}, {sat_per_kvb}}));
        },
        [&] { call_c<petal_spend>(petal_client_build_spend, handle, request); },
        {"send", "--to", address, "--amount", std::to_string(spend_amount), "--feerate",
         std::to_string(sat_per_kvb / 1000)});

    petal_spend_request_destroy(request);
    petal_client_destroy(handle);
}

double cpu_seconds() {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

void report_idle_sync(const std::filesystem::path& wallet, const ServedChain& chain) {
    Client client = must(Client::open(wallet));
    {
        constexpr auto round_trip = 200ms;
        const Link link(chain.node().endpoint(), {round_trip});
        std::chrono::steady_clock::time_point handshake;
        must(client.sync({.peers = {link.endpoint().text()}}, [&](const Event& event) {
            if (std::holds_alternative<PeerConnected>(event)) handshake = std::chrono::steady_clock::now();
        }));
        const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - handshake;
        fmt::print("A sync with nothing new ends {:.1f} round trips after the handshake.\n",
                   taken / round_trip);
    }

    must(client.start({.peers = {chain.node().address()}, .follow = true}));
    std::this_thread::sleep_for(3s);
    const double before = cpu_seconds();
    std::this_thread::sleep_for(10s);
    fmt::print("Following an idle chain for 10 s takes {:.1f} ms of CPU.\n", (cpu_seconds() - before) * 1000);
}

}  // namespace

void report_everyday_calls(const std::filesystem::path& wallet, const ServedChain& chain) {
    report_queries(wallet);
    report_idle_sync(wallet, chain);
}

}  // namespace petal::bench
