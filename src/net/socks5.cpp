#include "net/socks5.hpp"

#include <arpa/inet.h>

#include <utility>

#include <fmt/core.h>

#include "base/codec.hpp"
#include "base/text.hpp"

namespace petal::net {
namespace {

constexpr std::uint8_t socks_version = 5;
constexpr std::uint8_t login_version = 1;
constexpr std::uint8_t connect_command = 1;
constexpr std::uint8_t success = 0;
constexpr std::size_t max_name_size = 255;
constexpr std::size_t port_size = 2;

enum Method : std::uint8_t { no_login = 0, password = 2 };
enum AddressType : std::uint8_t { ipv4 = 1, name = 3, ipv6 = 4 };

/// RFC 1928's reply codes, and those that Tor adds for onion services.
std::string describe_refusal(std::uint8_t code) {
    switch (code) {
        case 0x01:
            return "general failure";
        case 0x02:
            return "its rules forbid the connection";
        case 0x03:
            return "the network is unreachable";
        case 0x04:
            return "the host is unreachable or unknown";
        case 0x05:
            return "the peer refused the connection";
        case 0x06:
            return "the attempt timed out";
        case 0x07:
            return "it does not support CONNECT";
        case 0x08:
            return "it does not take host names";
        case 0xf0:
            return "the onion service was not found";
        case 0xf1:
            return "the onion service's descriptor is invalid";
        case 0xf2:
            return "the introduction to the onion service failed";
        case 0xf3:
            return "the rendezvous with the onion service failed";
        case 0xf4:
            return "the onion service needs client authorization";
        case 0xf5:
            return "the onion service refused the client authorization";
        case 0xf6:
            return "the onion address is invalid";
        case 0xf7:
            return "the introduction to the onion service timed out";
        default:
            return fmt::format("unknown error {:#04x}", code);
    }
}

tl::unexpected<Error> not_socks5() {
    return fail(ErrorCode::network, "does not speak SOCKS5");
}

}  // namespace

Result<Endpoint> parse_proxy(std::string_view text) {
    constexpr std::uint16_t no_default_port = 0;
    Result<Endpoint> proxy = Endpoint::parse(text, no_default_port);
    if (!proxy) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("'{}' is not a proxy's HOST:PORT, such as 127.0.0.1:9050", printable(text)));
    }
    proxy->host = to_lower(proxy->host);
    in6_addr unused{};
    if (proxy->host == "localhost" || inet_pton(AF_INET, proxy->host.c_str(), &unused) == 1 ||
        inet_pton(AF_INET6, proxy->host.c_str(), &unused) == 1) {
        return proxy;
    }
    return fail(ErrorCode::invalid_argument,
                fmt::format("looking up '{}' would bypass the proxy; give its IP address, or localhost",
                            printable(proxy->host)));
}

Socks5Handshake::Socks5Handshake(Endpoint target, const Random& random)
    : target_(std::move(target)),
      credential_(fmt::format("{:016x}", random())),
      output_{socks_version, 2, no_login, password} {
    expect(Stage::method, 2);
}

Bytes Socks5Handshake::take_output() {
    return std::exchange(output_, {});
}

void Socks5Handshake::expect(Stage stage, std::size_t size) {
    stage_ = stage;
    reply_size_ = size;
}

Result<void> Socks5Handshake::receive(ByteView bytes) {
    Writer(reply_).bytes(bytes);
    if (wanted() > 0) return {};
    return on_reply(std::exchange(reply_, {}));
}

Result<void> Socks5Handshake::request_connection() {
    if (target_.host.size() > max_name_size)
        return fail(ErrorCode::network, "cannot be given so long a name");
    output_.insert(output_.end(),
                   {socks_version, connect_command, 0, name, static_cast<std::uint8_t>(target_.host.size())});
    Writer(output_).bytes(bytes_of(target_.host));
    Writer(output_).integer(htons(target_.port));
    expect(Stage::verdict, 4);
    return {};
}

Result<void> Socks5Handshake::on_reply(ByteView reply) {
    switch (stage_) {
        case Stage::method:
            if (reply[0] != socks_version) return not_socks5();
            if (reply[1] == no_login) return request_connection();
            if (reply[1] != password)
                return fail(ErrorCode::network, "wants a kind of login that Petal lacks");
            output_.push_back(login_version);
            Writer(output_).sized_bytes(bytes_of(credential_));  // as the user's name
            Writer(output_).sized_bytes(bytes_of(credential_));  // and as the password
            expect(Stage::login, 2);
            break;
        case Stage::login:
            if (reply[1] == success) return request_connection();
            return fail(ErrorCode::network,
                        "wants a password; use a proxy that takes any, as Tor does, or none");
        case Stage::verdict:
            if (reply[0] != socks_version) return not_socks5();
            if (reply[1] != success)
                return fail(ErrorCode::network, "could not connect: " + describe_refusal(reply[1]));
            // The proxy's own address follows, and is of no use.
            if (reply[3] == name) {
                expect(Stage::address_size, 1);
            } else if (reply[3] == ipv4 || reply[3] == ipv6) {
                expect(Stage::address, (reply[3] == ipv4 ? 4 : 16) + port_size);
            } else {
                return not_socks5();
            }
            break;
        case Stage::address_size:
            expect(Stage::address, reply[0] + port_size);
            break;
        case Stage::address:
        case Stage::connected:
            expect(Stage::connected, 0);
            break;
    }
    return {};
}

}  // namespace petal::net
