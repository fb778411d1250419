// The commands that decide what a wallet watches: init, watch and rescan.
#include <limits>

#include <fmt/core.h>

#include "command.hpp"
#include "json_views.hpp"
#include "petal/client.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::size_t max_watch_file_megabytes = 32;

Watch read_watch(const Arguments& arguments) {
    Watch watch{.items = arguments.all("WATCH"),
                .type = arguments.parsed("--type", parse_script_type),
                .birthday = arguments.parsed("--birthday", parse_birthday)};
    for (const std::string& path : arguments.all("--from")) {
        watch.items.push_back(read_input(path, max_watch_file_megabytes));
    }
    if (watch.items.empty()) {
        throw UsageError("name what to watch: a descriptor, an extended key, an address, or --from FILE");
    }
    return watch;
}

void print_outcome(const Arguments& arguments, Client& client, std::string_view outcome) {
    report_warnings(client);
    if (arguments.json()) return print_status_json(must(client.status()));
    print_line(fmt::format("{} Run 'petal sync' next.", outcome));
}

void init(const Arguments& arguments) {
    WalletOptions options{.network = usable("--network", Network::named(arguments.text("--network")))};
    if (arguments.has("--gap")) options.gap_limit = arguments.integer<std::uint32_t>("--gap", 1, 1'000'000);
    options.privacy =
        arguments
            .parsed("--privacy",
                    [&](const std::string& text) { return Privacy::parse_for(text, options.network); })
            .value_or(Privacy{});
    options.checkpoint = arguments.parsed(
        "--checkpoint", [&](const std::string& text) { return options.network.parse_checkpoint(text); });
    options.watch = read_watch(arguments);

    const std::filesystem::path directory = arguments.wallet();
    Client client = must(Client::create(directory, options));
    print_outcome(
        arguments, client,
        fmt::format("Created a {} wallet in {}.", options.network.name, printable(directory.string())));
}

void watch(const Arguments& arguments) {
    const Watch added = read_watch(arguments);
    Client client = must(Client::open(arguments.wallet()));
    must(client.watch(added));
    print_outcome(arguments, client, "Added to what the wallet watches.");
}

void rescan(const Arguments& arguments) {
    std::optional<Height> from;
    if (arguments.has("--from"))
        from = arguments.integer<Height>("--from", 0, std::numeric_limits<Height>::max());
    Client client = must(Client::open(arguments.wallet()));
    must(client.rescan(from));
    print_outcome(arguments, client,
                  fmt::format("The wallet will be scanned again from {}.",
                              from ? fmt::format("height {}", *from) : "its birthday"));
}

}  // namespace

std::vector<Command> setup_commands() {
    const Option items{"WATCH", "", "Descriptors, extended keys, addresses or payment URIs", Occurs::any};
    const Option from{"--from", "FILE", "Read WATCH items, one a line, or the JSON of listdescriptors",
                      Occurs::any};
    const Option type{"--type", "TYPE", "What a bare xpub or tpub pays to: pkh, sh-wpkh, wpkh or tr"};
    const Option birthday{"--birthday", "HEIGHT|DATE", "Nothing was paid before this height or YYYY-MM-DD"};
    return {
        {"init",
         "Create a watch-only wallet",
         {items,
          {"--network", "NET", network_names(), Occurs::once},
          birthday,
          from,
          type,
          {"--gap", "N",
           fmt::format("Unused addresses to step over (default: {})", WalletOptions{}.gap_limit)},
          {"--privacy", "PRESET|RATE", std::string(privacy_settings)},
          {"--checkpoint", "HEIGHT:HEADERHEX:WORKHEX", "Trust this block, and verify headers from there"}},
         init},
        {"watch", "Add to what the wallet watches", {items, birthday, from, type}, watch},
        {"rescan",
         "Make the next sync scan old blocks again",
         {{"--from", "HEIGHT", "Where to start (default: the wallet's birthday)"}},
         rescan},
    };
}

}  // namespace petal::cli
