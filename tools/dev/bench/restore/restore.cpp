#include "restore.hpp"

#include <sstream>

#include "floor.hpp"
#include "node/harness/light_wallet.hpp"
#include "node/harness/node_wallet.hpp"
#include "support/process.hpp"

namespace petal::bench {
namespace {

Words joined(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

}  // namespace

Cost run_petal(const std::filesystem::path& wallet, const Words& arguments) {
    // GNU time stands between, because Linux would start a child's peak memory from this program's own.
    const Words command =
        joined({"time", "--format=\n%U %S %M", PETAL_COMMAND, "--wallet", wallet.string()}, arguments);
    test::ProcessResult result;
    const double wall = seconds_for([&] { result = test::Process(command).wait(std::chrono::hours(1)); });
    if (result.exit_code != 0) throw std::runtime_error("petal failed: " + result.err);

    double user = 0;
    double system = 0;
    double kilobytes = 0;
    std::istringstream(result.err.substr(result.err.rfind('\n', result.err.size() - 2))) >> user >> system >>
        kilobytes;
    return {wall, user + system, kilobytes / 1000};
}

Cost restore(const std::filesystem::path& wallet, const ServedChain& chain, const Words& init_options,
             const Words& sync_options, Owner owner) {
    const test::Account account(owner == Owner::payee ? test::Kind::wpkh : test::Kind::pkh);
    const test::Json expected =
        owner == Owner::payee ? chain.expected() : test::WalletSnapshot{chain.hashes().back().hex()}.json();
    std::filesystem::remove_all(wallet);
    const Cost init = run_petal(
        wallet, joined(joined({"init", "--network", "regtest"}, init_options), account.watch_items()));
    const Cost sync = run_petal(wallet, joined({"sync"}, sync_options));
    const testing::AssertionResult same =
        test::same_wallet(test::view_of(test::must(Client::open(wallet))), expected);
    if (!same) throw std::runtime_error(std::string("the wallet differs from Core's: ") + same.message());
    return {init.wall_seconds + sync.wall_seconds, init.cpu_seconds + sync.cpu_seconds,
            std::max(init.peak_megabytes, sync.peak_megabytes)};
}

}  // namespace petal::bench
