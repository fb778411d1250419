#include "cli/remedy_flags.hpp"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace petal::cli {
namespace {

TEST(RemedyFlags, EachRemedyGetsItsFlagOnce) {
    const std::vector<std::pair<std::string_view, std::string>> cases{
        {remedy::add_peer, "--connect HOST:PORT"},
        {remedy::name_peers, "(--connect)"},
        {remedy::use_proxy, "--proxy"},
        {remedy::turn_encryption_off, "--encryption off"},
        {remedy::allow_high_fee, "--allow-high-fee"},
        {remedy::name_newer_coin, "--coin"},
        {remedy::give_script_type, "add --type"},
        {remedy::omit_script_type, "leave --type out"}};
    for (const auto& [phrase, flag] : cases) {
        EXPECT_THAT(std::string(phrase), testing::Not(testing::HasSubstr("--")));
        const std::string shown = with_flags(std::string(phrase));
        EXPECT_THAT(shown, testing::HasSubstr(flag));
        EXPECT_EQ(with_flags(shown), shown);
        EXPECT_EQ(with_flags(fmt::format("a ({0}), b ({0})", phrase)),
                  fmt::format("a ({0}), b ({0})", shown));
    }
}

TEST(RemedyFlags, SimilarWordsAreLeftAlone) {
    for (const char* text :
         {"", "sent only to the peers that you name", "an onion address needs a Tor proxy"})
        EXPECT_EQ(with_flags(text), text);
}

}  // namespace
}  // namespace petal::cli
