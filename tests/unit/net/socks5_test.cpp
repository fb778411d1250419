#include "net/socks5.hpp"

#include <gmock/gmock.h>

#include "support/data.hpp"

namespace petal::net {
namespace {

using test::error_of;
using testing::HasSubstr;

const std::string greeting = "05020002";
const std::string request = "0501000306" + to_hex(bytes_of("a.test")) + "208d";
const std::string connected = "050000017f0000010000";

/// What the handshake sends while these replies arrive one byte at a time, or else its error.
std::string converse(const std::string& replies) {
    Socks5Handshake handshake({"a.test", 8333}, [] { return 0xabU; });
    std::string sent = to_hex(handshake.take_output());
    for (const std::uint8_t byte : test::hex(replies)) {
        if (handshake.wanted() == 0) return "ended early";
        if (const Result<void> going = handshake.receive({&byte, 1}); !going) return going.error().message;
        sent += to_hex(handshake.take_output());
    }
    return handshake.wanted() == 0 ? sent : "unfinished";
}

TEST(Socks5, LogsInOnlyIfTheProxyAsks) {
    const std::string credential = "10" + to_hex(bytes_of("00000000000000ab"));
    EXPECT_EQ(converse("05020100" + connected), greeting + "01" + credential + credential + request);
    EXPECT_EQ(converse("0500" + connected), greeting + request);
}

TEST(Socks5, ReadsEachFormOfTheBoundAddressToItsEnd) {
    for (const std::string& address :
         {"04" + std::string(32, '0'), std::string("03026162"), std::string("0300")})
        EXPECT_EQ(converse("0500050000" + address + "1234"), greeting + request) << address;
}

TEST(Socks5, NamesEachRefusal) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"4854", "does not speak SOCKS5"},
        {"05ff", "a kind of login"},
        {"05020101", "wants a password"},
        {"050004000001", "does not speak SOCKS5"},
        {"050005000009", "does not speak SOCKS5"},
        {"050005020001", "its rules forbid"},
        {"050005040001", "host is unreachable"},
        {"050005050001", "the peer refused"},
        {"050005f00001", "onion service was not found"},
        {"050005420001", "unknown error 0x42"},
    };
    for (const auto& [replies, reason] : cases) EXPECT_THAT(converse(replies), HasSubstr(reason));
}

TEST(Socks5, AProxyIsAnAddressOrLocalhostWithAPort) {
    EXPECT_EQ(parse_proxy("127.0.0.1:9050").value(), (Endpoint{"127.0.0.1", 9050}));
    EXPECT_EQ(parse_proxy("[::1]:9050").value(), (Endpoint{"::1", 9050}));
    EXPECT_EQ(parse_proxy("LocalHost:1").value(), (Endpoint{"localhost", 1}));
    EXPECT_THAT(error_of(parse_proxy("tor.test:9050")), HasSubstr("would bypass the proxy"));
    for (const char* text : {"", "127.0.0.1", "127.0.0.1:0", "socks5://127.0.0.1:9050"})
        EXPECT_THAT(error_of(parse_proxy(text)), HasSubstr("HOST:PORT")) << text;
}

}  // namespace
}  // namespace petal::net
