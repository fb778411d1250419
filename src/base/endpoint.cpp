#include "petal/endpoint.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "petal/bytes.hpp"

namespace petal {
namespace {

constexpr std::size_t max_host_length = 253;  // RFC 1035

bool is_host_character(char c) {
    return (c >= '0' && c <= '9') || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') ||
           std::string_view(".-_:%").find(c) != std::string_view::npos;
}

}  // namespace

Result<Endpoint> Endpoint::parse(std::string_view text, std::uint16_t default_port) {
    const auto refuse = [&](std::string_view why) {
        return fail(ErrorCode::invalid_argument,
                    fmt::format("'{}' is not a peer's HOST:PORT: {}", printable(text), why));
    };
    std::string_view host = trim(text);
    std::uint16_t port = default_port;

    const std::size_t colon = host.rfind(':');
    const bool has_port =
        colon != std::string_view::npos && (host.find(':') == colon || host[colon - 1] == ']');
    if (has_port) {
        port = parse_number<std::uint16_t>(host.substr(colon + 1)).value_or(0);
        host = host.substr(0, colon);
    }
    if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

    if (host.empty() || host.size() > max_host_length ||
        !std::all_of(host.begin(), host.end(), is_host_character)) {
        return refuse("the host must be a name, an IPv4 address, or an IPv6 address in brackets");
    }
    if (port == 0) return refuse("the port must be a number from 1 to 65535");
    return Endpoint{std::string(host), port};
}

bool Endpoint::is_onion() const {
    return to_lower(host.substr(0, host.find_last_not_of('.') + 1)).ends_with(".onion");
}

std::string Endpoint::text() const {
    if (host.find(':') != std::string::npos) return fmt::format("[{}]:{}", host, port);
    return fmt::format("{}:{}", host, port);
}

}  // namespace petal
