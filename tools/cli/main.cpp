// Parses the command line, runs one command, and turns its outcome into an exit code.
#include <algorithm>
#include <utility>

#include <fmt/core.h>
#include <CLI/CLI.hpp>

#include "command.hpp"
#include "output.hpp"
#include "petal/bytes.hpp"
#include "petal/options.hpp"
#include "petal/version.hpp"

namespace petal::cli {
namespace {

constexpr int exit_failure = 1;
constexpr int exit_usage = 2;

/// CLI11 splits "[a,b]" into a list, swallows "++", and forgets "--" once a positional argument has been
/// given. A leading NUL, which no argument can hold, makes it take such words as they are.
std::vector<std::string> shielded(const std::vector<std::string>& words) {
    std::vector<std::string> result;
    bool options_ended = false;
    for (const std::string& word : words) {
        if (word == "--" && !std::exchange(options_ended, true)) continue;
        result.push_back(options_ended || word == "++" || word.starts_with('[') ? '\0' + word : word);
    }
    return result;
}

std::string unshielded(std::string text) {
    std::erase(text, '\0');
    return text;
}

class Parser {
public:
    Parser() {
        root_.set_version_flag("--version",
                               "petal " + std::string(version()) +
                                   (encryption_available() ? "" : " (without BIP324 encryption)"),
                               "Print the version and exit");
        root_.footer("Run 'petal COMMAND --help' for a command's options, or start with 'petal demo'.");
        declare(root_, {});
        for (const auto group : {setup_commands, sync_commands, query_commands, privacy_commands,
                                 spend_commands, broadcast_commands, demo_commands, filter_commands}) {
            for (const Command& command : group()) add(command);
        }
#ifdef PETAL_WITH_RELAY
        for (const Command& command : relay_commands()) add(command);
#endif
    }

    void run(const std::vector<std::string>& typed) {
        std::vector<std::string> words = shielded(typed);
        std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
        try {
            root_.parse(words);
        } catch (const CLI::CallForHelp&) {
            return print(root_.help());
        } catch (const CLI::CallForVersion& version) {
            return print_line(version.what());
        } catch (const CLI::ParseError& error) {
            refuse_extras();
            throw UsageError(printable(error.what()));
        }
        refuse_extras();

        Arguments arguments;
        for (const CLI::App* app : chosen()) {
            for (const CLI::Option* option : app->get_options()) {
                for (const std::string& value : option->results()) {
                    arguments.add(option->get_name(), unshielded(value));
                }
            }
        }
        const auto found = runs_.find(chosen().back());
        if (found == runs_.end()) throw UsageError("name a command: " + choices());
        found->second(arguments);
    }

    /// The words that name the command, as far as they were understood.
    [[nodiscard]] std::string path() const {
        std::string words;
        for (const CLI::App* app : chosen()) words += (words.empty() ? "" : " ") + app->get_name();
        return words;
    }

private:
    void add(const Command& command) {
        const std::size_t space = command.path.find(' ');
        const bool grouped = space != std::string::npos;
        CLI::App* parent = grouped ? root_.get_subcommand(command.path.substr(0, space)) : &root_;
        CLI::App* app = parent->add_subcommand(command.path.substr(grouped ? space + 1 : 0), command.summary);
        app->footer("");
        declare(*app, command.options);
        if (command.run != nullptr) runs_[app] = command.run;
    }

    static void declare(CLI::App& app, std::vector<Option> options) {
        app.require_subcommand(0, 1)->allow_extras();
        options.push_back(
            {"--wallet", "DIR", "The wallet (default: $PETAL_WALLET, or ~/.local/share/petal)"});
        options.push_back({"--json", "", "Print the result as JSON, with amounts in satoshis"});
        for (const Option& option : options) {
            const bool positional = !option.name.starts_with('-');
            if (!positional && option.value.empty()) {
                app.add_flag(option.name, option.help)->disable_flag_override();
                continue;
            }
            CLI::Option* added = app.add_option(option.name, CLI::callback_t{}, option.help);
            added->type_name(option.value);
            added->required(option.occurs == Occurs::once || option.occurs == Occurs::at_least_once);
            if (option.occurs == Occurs::any || option.occurs == Occurs::at_least_once) {
                added->expected(1, -1)->allow_extra_args(positional);
            }
        }
    }

    /// The root, then each command or group that was named.
    [[nodiscard]] std::vector<const CLI::App*> chosen() const {
        std::vector<const CLI::App*> apps{&root_};
        while (!apps.back()->get_subcommands().empty())
            apps.push_back(apps.back()->get_subcommands().front());
        return apps;
    }

    [[nodiscard]] std::string choices() const {
        const auto name = [](const CLI::App* app) { return app->get_name(); };
        return CLI::detail::join(chosen().back()->get_subcommands({}), name, ", ");
    }

    /// Names the first stray word alone, where CLI11 would repeat all that follows it.
    void refuse_extras() const {
        for (const std::string& extra : root_.remaining(true)) {
            const std::string word = printable(unshielded(extra));
            if (extra.starts_with('-')) throw UsageError(fmt::format("unknown option '{}'", word));
            if (runs_.contains(chosen().back()))
                throw UsageError(fmt::format("unexpected argument '{}'", word));
            throw UsageError(fmt::format("unknown command '{}'; the commands are {}", word, choices()));
        }
    }

    CLI::App root_{"A Bitcoin light wallet that gets its transactions, with proofs, from the network.",
                   "petal"};
    std::map<const CLI::App*, void (*)(const Arguments&)> runs_;
};

}  // namespace
}  // namespace petal::cli

int main(int argc, char** argv) {
    using namespace petal::cli;
    prepare_output();
    Parser parser;
    try {
        parser.run({argv + std::min(argc, 1), argv + argc});
        flush();
        return 0;
    } catch (const UsageError& error) {
        report(fmt::format("petal: {}\nSee '{} --help'.", error.what(), parser.path()));
        return exit_usage;
    } catch (const std::exception& error) {
        if (*error.what() != '\0') report(fmt::format("petal: {}", error.what()));
        return exit_failure;
    }
}
