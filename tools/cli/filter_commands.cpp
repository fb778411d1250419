// The commands that work on a BIP37 filter alone, with no wallet.
#include <limits>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "block_file.hpp"
#include "command.hpp"
#include "filter_drawing.hpp"
#include "json_views.hpp"
#include "petal/merkle_block.hpp"
#include "petal/network.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

/// Bitcoin's largest block is 4 MB, and twice that in hex.
constexpr std::size_t max_block_file_megabytes = 9;
/// Likewise for a block of 32 MB, on a chain that has larger ones.
constexpr std::size_t max_large_block_file_megabytes = 66;
constexpr std::uint32_t max_u32 = std::numeric_limits<std::uint32_t>::max();

struct Sizing {
    std::uint32_t elements = 0;
    double rate = 0;
    BloomSize size;
};

Sizing read_sizing(const Arguments& arguments) {
    const auto elements = arguments.integer<std::uint32_t>("--elements", 1, max_u32);
    const std::optional<double> rate = parse_number<double>(arguments.text("--rate"));
    if (!rate) {
        throw UsageError(
            fmt::format("--rate: '{}' is not a number such as 0.0001", printable(arguments.text("--rate"))));
    }
    return {elements, *rate, usable("--rate", BloomSize::for_elements(elements, *rate))};
}

void warn_of_limits(BloomSize size) {
    flush();
    if (size.bytes == 0 || size.hash_functions == 0) {
        report("This filter has no hash function, so it matches everything. Lower --elements or --rate.");
    } else if (size.bytes == BloomFilter::max_bytes) {
        report("The filter is at BIP37's limit of 36,000 bytes, so its rate may be above the one asked for.");
    }
}

std::vector<Bytes> read_elements(const Arguments& arguments) {
    std::vector<Bytes> elements;
    for (const std::string& word : arguments.all("HEX")) {
        const Result<Bytes> bytes =
            arguments.has("--text") ? Bytes(word.begin(), word.end()) : from_hex(word);
        if (!bytes) {
            throw UsageError(fmt::format("element {} is not hex: {}; add --text to use words",
                                         elements.size() + 1, bytes.error().message));
        }
        elements.push_back(*bytes);
    }
    return elements;
}

BloomFilter read_filter(const Arguments& arguments) {
    return must(BloomFilter::decode(usable("FILTERHEX", from_hex(trim(arguments.text("FILTERHEX"))))));
}

void size(const Arguments& arguments) {
    const Sizing sizing = read_sizing(arguments);
    const double achieved = sizing.size.expected_rate(sizing.elements);
    if (arguments.json()) {
        print_json(Json::object({{"bytes", sizing.size.bytes},
                                 {"hash_functions", sizing.size.hash_functions},
                                 {"rate", achieved},
                                 {"requested_rate", sizing.rate},
                                 {"elements", sizing.elements}}));
    } else {
        Table table("ll");
        table.add({"Bytes", std::to_string(sizing.size.bytes)});
        table.add({"Hash functions", std::to_string(sizing.size.hash_functions)});
        table.add({"Achieved rate", format_rate(achieved)});
        table.print();
    }
    warn_of_limits(sizing.size);
}

void build(const Arguments& arguments) {
    const BloomSize size = read_sizing(arguments).size;
    const std::uint32_t tweak = arguments.has("--tweak") ? arguments.integer("--tweak", 0U, max_u32) : 0;
    const int flags = arguments.has("--flags") ? arguments.integer("--flags", 0, 2) : 0;
    BloomFilter filter = must(BloomFilter::create(size, tweak, static_cast<BloomUpdate>(flags)));
    for (const Bytes& element : read_elements(arguments)) filter.insert(element);

    if (arguments.json()) {
        print_json(Json::object({{"filter", to_hex(filter.encode())},
                                 {"bytes", size.bytes},
                                 {"hash_functions", size.hash_functions},
                                 {"tweak", tweak},
                                 {"flags", flags},
                                 {"rate", filter.rate()}}));
    } else {
        print_line(to_hex(filter.encode()));
    }
    warn_of_limits(size);
}

void test(const Arguments& arguments) {
    const std::vector<Bytes> elements = read_elements(arguments);
    const BloomFilter filter = read_filter(arguments);
    const std::vector<std::string> words = arguments.all("HEX");
    std::vector<Json> answers;
    for (std::size_t i = 0; i < elements.size(); ++i) {
        const bool match = filter.contains(elements[i]);
        const char* const answer = match ? "probably yes" : "definitely no";
        if (arguments.json()) {
            answers.push_back(Json::object({{"element", words[i]},
                                            {"match", match},
                                            {"answer", answer},
                                            {"bits", filter.bit_positions(elements[i])}}));
            continue;
        }
        if (arguments.has("--explain") && i > 0) print_line();
        print_line(fmt::format("{}: {}", printable(words[i]), answer));
        if (arguments.has("--explain")) explain_lookup(filter, elements[i]);
    }
    if (arguments.json()) print_json(answers);
}

void match(const Arguments& arguments) {
    BloomFilter filter = read_filter(arguments);
    const Network network = arguments.parsed("--network", Network::named).value_or(Network{});
    const bool large = network.protocol.max_block_bytes > PeerProtocol{}.max_block_bytes;
    const Block block = read_block(arguments.text("BLOCKFILE"),
                                   large ? max_large_block_file_megabytes : max_block_file_megabytes);
    const FilteredBlock filtered = filter_block(block, filter, network.payments);
    const Bytes payload = filtered.proof.encode();
    std::vector<Txid> txids;
    txids.reserve(filtered.positions.size());
    for (const std::uint32_t position : filtered.positions)
        txids.push_back(block.transactions[position].txid());

    if (arguments.json()) {
        return print_json(Json::object({{"merkleblock", to_hex(payload)}, {"txids", to_json(txids)}}));
    }
    print_line("Block " + block.header.hash().hex());
    print_line(fmt::format("Matched {} of {}", format_count(txids.size()),
                           format_count(block.transactions.size(), "transaction")));
    for (const Txid& txid : txids) print_line("  " + txid.hex());
    print_line(fmt::format("The merkleblock, {}:", format_count(payload.size(), "byte")));
    print_line(to_hex(payload));
}

}  // namespace

std::vector<Command> filter_commands() {
    const Option elements{"--elements", "N", "How many elements to make room for", Occurs::once};
    const Option rate{"--rate", "P", "The false-positive rate to aim for, between 0 and 1", Occurs::once};
    const Option filter{"FILTERHEX", "", "A filterload payload, as 'filter build' prints it", Occurs::once};
    const Option text{"--text", "", "Take the elements as words, not hex"};
    return {
        {"filter", "Size, build and try BIP37 Bloom filters, with no wallet"},
        {"filter size", "Show a filter's size, and the rate that it really achieves", {elements, rate}, size},
        {"filter build",
         "Print a filterload payload, byte for byte as Bitcoin Core builds it",
         {{"HEX", "", "The elements to insert", Occurs::any},
          elements,
          rate,
          {"--tweak", "T", "Added to each hash function's seed (default: 0)"},
          {"--flags", "0|1|2", "Outpoints that a node adds: 0 none (default), 1 all, 2 pay-to-pubkey only"},
          text},
         build},
        {"filter test",
         "Say whether a filter may hold each element",
         {filter,
          {"HEX", "", "The elements to look up", Occurs::at_least_once},
          text,
          {"--explain", "", "Draw the bit array, and the bit that each hash function picks"}},
         test},
        {"filter match",
         "Filter a block as a node would",
         {filter,
          {"BLOCKFILE", "", "One block, raw or in hex; - for standard input", Occurs::once},
          {"--network", "NET", "Whose nodes to follow (default: mainnet): " + network_names()}},
         match},
    };
}

}  // namespace petal::cli
