// The command that shows and sets what peers can learn of a wallet.
#include <cmath>
#include <map>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "command.hpp"
#include "json_views.hpp"
#include "petal/client.hpp"
#include "privacy_chart.hpp"
#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::size_t page_width = 100;
constexpr std::size_t most_listed = 10;

void print_paragraph(std::string_view text, std::string_view indent = {}) {
    const std::size_t room = page_width - indent.size();
    while (!text.empty()) {
        const std::size_t end = text.size() <= room ? text.size() : std::min(text.rfind(' ', room), room);
        print(indent);
        print_line(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
}

Json exposed_json(const ExposedScript& exposed) {
    std::vector<std::string> causes;
    causes.reserve(exposed.causes.size());
    for (const ExposureCause cause : exposed.causes) causes.emplace_back(to_string(cause));
    return Json::object(
        {{"address", exposed.address}, {"script", to_hex(exposed.script)}, {"causes", causes}});
}

std::optional<UnixTime> last_told(const Disclosure& told) {
    return told.last_told == UnixTime{} ? std::nullopt : std::optional(told.last_told);
}

Json disclosures_json(const PrivacyReport& report) {
    Json list = Json::array();
    for (const Disclosure& told : report.disclosures) {
        list.push_back(Json::object({{"peer", told.peer.empty() ? Json() : Json(told.peer)},
                                     {"named", told.named},
                                     {"filter_rate", told.filter_rate},
                                     {"matched_blocks", told.matched_blocks},
                                     {"last_told", last_told(told)}}));
    }
    return list;
}

Json preset_json(const PrivacyPreset& preset) {
    // Like its other figures, the rate and the cap of `auto` are those among strangers.
    const bool unfiltered = needs_no_decoys(preset.privacy);
    return Json::object({{"preset", std::string(preset.name)},
                         {"default", preset.privacy == Privacy{}},
                         {"rate", unfiltered ? 0.0 : preset.privacy.rate},
                         {"coin_cap", unfiltered ? 0U : preset.privacy.coin_cap},
                         {"megabytes_a_month", preset.modelled.megabytes_a_month},
                         {"decoy_scripts", std::llround(preset.modelled.decoy_scripts)},
                         {"decoy_coins", std::llround(preset.modelled.decoy_coins)}});
}

Json report_json(const PrivacyReport& report, const Network& network) {
    std::vector<Json> exposed;
    exposed.reserve(report.exposed.size());
    for (const ExposedScript& script : report.exposed) exposed.push_back(exposed_json(script));
    std::vector<Json> presets;
    for (const PrivacyPreset& preset : privacy_presets()) {
        if (network.protocol.bitcoin_traffic) presets.push_back(preset_json(preset));
    }
    return Json::object({{"preset", std::string(report.setting.preset())},
                         {"rate", report.rate},
                         {"lowest_rate_sent", report.lowest_rate_sent},
                         {"decoy_scripts", report.decoy_scripts},
                         {"decoy_coins", report.decoy_coins},
                         {"exposed_scripts", report.exposed.size()},
                         {"requested_rate", report.setting.filter_rate()},
                         {"wire_rate", report.wire_rate},
                         {"bytes_a_day", report.bytes_a_day},
                         {"measured_blocks", report.measured_blocks},
                         {"own_scripts", report.own_scripts},
                         {"own_coins", report.own_coins},
                         {"script_precision", report.script_precision},
                         {"coin_precision", report.coin_precision},
                         {"exposed", exposed},
                         {"disclosures", disclosures_json(report)},
                         {"advice", report.advice},
                         {"modelled_on_bitcoin_mainnet", presets}});
}

std::string among(std::uint64_t own, std::string_view noun, std::optional<double> precision) {
    if (!precision) return format_count(own, noun);
    return fmt::format("{}: at best {:.3g}% of an observer's candidates", format_count(own, noun),
                       100 * *precision);
}

void print_figures(const PrivacyReport& report) {
    Table table("ll");
    table.add({"Setting", report.setting.automatic()
                              ? "auto: only a peer that you name may be sent the filter"
                              : std::string(report.setting.preset())});
    table.add({"Rate", report.setting.compact_only
                           ? "none: no filter is sent"
                           : fmt::format("{}; {:.3g} on the wire, with the carried coins",
                                         format_rate(report.rate), report.wire_rate)});
    table.add({"Lowest rate sent", report.lowest_rate_sent ? format_rate(*report.lowest_rate_sent) : "none"});
    table.add({"Data", report.bytes_a_day ? fmt::format("{:.3f} MB for a day's blocks, measured over {}",
                                                        *report.bytes_a_day / 1e6,
                                                        format_count(report.measured_blocks, "block"))
                                          : "not measured yet"});
    table.add({"Decoys", fmt::format("{}, of which {} unspent", format_count(report.decoy_scripts, "script"),
                                     format_count(report.decoy_coins))});
    table.add({"Used", among(report.own_scripts, "script", report.script_precision)});
    table.add({"Unspent", among(report.own_coins, "coin", report.coin_precision)});
    table.add({"Exposed", format_count(report.exposed.size(), "script")});
    table.print();
}

void print_disclosures(const std::vector<Disclosure>& disclosures) {
    if (disclosures.empty()) return;
    print_line();
    print_line("Who has been told what:");
    Table table("lllrl");
    table.add({"Peer", "Kind", "Filter's rate", "Matching blocks", "Last told (UTC)"});
    for (const Disclosure& told : std::span(disclosures).first(std::min(disclosures.size(), most_listed))) {
        const bool listed = !told.peer.empty();
        table.add({listed ? printable(told.peer) : "not on record",
                   told.named ? "named"
                   : listed   ? "stranger"
                              : "maybe strangers",
                   told.filter_rate ? fmt::format("{:.3g}", *told.filter_rate) : "no filter",
                   format_count(told.matched_blocks),
                   last_told(told) ? format_time(told.last_told) : "unknown"});
    }
    table.print("  ");
    if (disclosures.size() > most_listed)
        print_line(
            fmt::format("  and {} more, which --json lists", format_count(disclosures.size() - most_listed)));
}

void print_exposed(const PrivacyReport& report, const Network& network) {
    std::map<ExposureCause, std::vector<const ExposedScript*>> by_cause;
    for (const ExposedScript& exposed : report.exposed) {
        for (const ExposureCause cause : exposed.causes) by_cause[cause].push_back(&exposed);
    }
    for (const auto& [cause, scripts] : by_cause) {
        print_line();
        print_paragraph(fmt::format("{} can pick out each address below. {}",
                                    report.lowest_rate_sent ? "A peer that has had this wallet's filter"
                                                            : "If a filter is ever sent, a peer",
                                    explain(cause, network)));
        for (const ExposedScript* exposed : std::span(scripts).first(std::min(scripts.size(), most_listed)))
            print_line("  " + exposed->address.value_or(to_hex(exposed->script)));
        if (scripts.size() > most_listed)
            print_line(
                fmt::format("  and {} more, which --json lists", format_count(scripts.size() - most_listed)));
    }
}

std::string rate_of(const Privacy& preset) {
    if (preset.automatic()) return "no filter to strangers";
    return preset.compact_only ? "no filter"
           : preset.rate == 0  ? "unpadded"
                               : fmt::format("{:.0e}", preset.rate);
}

void print_rates(const Privacy& setting, const Network& network) {
    print_paragraph(
        fmt::format("The presets. There is no model of the traffic on {}, so what they cost and hide is "
                    "known only by measuring, as above.",
                    printable(network.name)));
    Table table("llr");
    table.add({"", "Preset", "Rate"});
    for (const PrivacyPreset& preset : privacy_presets()) {
        table.add(
            {preset.name == setting.preset() ? "*" : "", preset_label(preset), rate_of(preset.privacy)});
    }
    table.print();
}

void print_presets(const Privacy& setting, const Network& network) {
    print_line();
    if (!network.protocol.bitcoin_traffic) return print_rates(setting, network);
    print_paragraph(fmt::format(
        "The presets after a year, modelled on Bitcoin mainnet's traffic. These are not this wallet's "
        "figures{}.",
        network.name == "mainnet" ? "" : fmt::format(", and do not hold on {}", printable(network.name))));
    Table table("llrrrr");
    table.add({"", "Preset", "Rate", "MB a month", "Decoy scripts", "Decoy coins"});
    for (const PrivacyPreset& preset : privacy_presets()) {
        const bool unfiltered = needs_no_decoys(preset.privacy);
        const auto decoys = [&](double count) {
            return unfiltered ? "-" : format_count(std::llround(count));
        };
        table.add({preset.name == setting.preset() ? "*" : "", preset_label(preset), rate_of(preset.privacy),
                   preset_cost(preset), decoys(preset.modelled.decoy_scripts),
                   decoys(preset.modelled.decoy_coins)});
    }
    table.print();
    print_paragraph(
        "The data is for blocks of 2024, with both witnesses. For max, and for auto among strangers, it is "
        "compact filters and the blocks that match; whole blocks, if no peer serves those filters, cost far "
        "more. Unconfirmed payments are extra.");
}

void print_report(const PrivacyReport& report, const Network& network) {
    print_figures(report);
    print_disclosures(report.disclosures);
    for (const std::string& advice : report.advice) {
        print_line();
        print_paragraph(advice);
    }
    print_exposed(report, network);
    print_presets(report.setting, network);
}

/// Warnings go out at once, so that no later failure can hide them.
PrivacyChange change_setting(Client& client, const Privacy& setting) {
    PrivacyChange change = must(client.set_privacy(setting));
    report_warnings(client);
    for (const std::string& warning : change.warnings) report("Warning: " + warning);
    return change;
}

void privacy(const Arguments& arguments) {
    std::optional<Privacy> setting = arguments.parsed("--set", Privacy::parse);
    Client client = must(Client::open(arguments.wallet()));
    const Network& network = client.network();
    if (setting) setting = usable("--set", Privacy::parse_for(arguments.text("--set"), network));
    if (arguments.has("--svg") && !network.protocol.bitcoin_traffic) {
        throw UsageError(
            fmt::format("--svg: the chart is of Bitcoin's traffic, so it would say nothing true of {}",
                        printable(network.name)));
    }
    const std::optional<PrivacyChange> change =
        setting ? std::optional(change_setting(client, *setting)) : std::nullopt;
    const PrivacyReport report = must(client.privacy_report());
    if (arguments.has("--svg")) write_output(arguments.text("--svg"), privacy_chart(report, network.name));

    if (arguments.json()) {
        const Json json = report_json(report, network);
        if (!change) return print_json(json);
        return print_json(joined(json, Json::object({{"changed", change->changed},
                                                     {"warnings", change->warnings},
                                                     {"notes", change->notes}})));
    }
    if (change) {
        if (!change->changed) print_line("The wallet already has that setting, so nothing has changed.");
        for (const std::string& note : change->notes) print_paragraph(note);
        print_line();
    }
    print_report(report, network);
}

}  // namespace

std::vector<Command> privacy_commands() {
    return {{"privacy",
             "Show what peers can learn of the wallet, and what each setting costs",
             {{"--set", "PRESET|RATE", std::string(privacy_settings)},
              {"--svg", "FILE", "Also draw cost against cover"}},
             privacy}};
}

}  // namespace petal::cli
