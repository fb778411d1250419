#include "wire/messages.hpp"

#include <type_traits>

#include <fmt/core.h>

#include "wire/codecs.hpp"

namespace petal::wire {
namespace {

/// A codec, with its type erased.
struct Kind {
    std::string_view command;
    std::size_t max_size;
    Result<Message> (*read)(Reader&);
    void (*write)(Writer&, const Message&);
};

template <typename T>
constexpr Kind kind_of() {
    return {Codec<T>::command, Codec<T>::max_size,
            [](Reader& reader) -> Result<Message> {
                Result<T> message = Codec<T>::read(reader);
                if (!message) return fail(std::move(message.error()));
                return Message(std::move(*message));
            },
            [](Writer& writer, const Message& message) { Codec<T>::write(writer, std::get<T>(message)); }};
}

template <std::size_t... Index>
constexpr std::array<Kind, sizeof...(Index)> make_kinds(std::index_sequence<Index...>) {
    return {kind_of<std::variant_alternative_t<Index, Message>>()...};
}

/// In the order of `Message`, less `Unknown`.
constexpr auto kinds = make_kinds(std::make_index_sequence<std::variant_size_v<Message> - 1>());
static_assert(std::is_same_v<std::variant_alternative_t<kinds.size(), Message>, Unknown>,
              "Unknown comes last");

const Kind* find_kind(std::string_view command) {
    for (const Kind& kind : kinds) {
        if (kind.command == command) return &kind;
    }
    return nullptr;
}

}  // namespace

bool NetAddress::is_ip() const {
    return (network == network_id::ipv4 || network == network_id::ipv6) &&
           address.size() == address_size_of(network);
}

std::string_view command_of(const Message& message) {
    if (const auto* unknown = std::get_if<Unknown>(&message)) return unknown->command;
    return kinds[message.index()].command;
}

std::optional<std::size_t> payload_limit(std::string_view command) {
    const Kind* kind = find_kind(command);
    if (kind == nullptr) return std::nullopt;
    return kind->max_size;
}

void append_payload(Bytes& out, const Message& message) {
    if (std::holds_alternative<Unknown>(message)) return;
    Writer writer(out);
    kinds[message.index()].write(writer, message);
}

Bytes encode_payload(const Message& message) {
    Bytes payload;
    append_payload(payload, message);
    return payload;
}

Result<Message> decode_payload(std::string_view command, ByteView payload) {
    const Kind* kind = find_kind(command);
    if (kind == nullptr) return Unknown{std::string(command)};

    const auto refuse = [&](std::string_view why) {
        return fail(ErrorCode::malformed, fmt::format("malformed '{}' message: {}", command, why));
    };
    if (payload.size() > kind->max_size) {
        return refuse(fmt::format("it has {} bytes, and the limit is {}", payload.size(), kind->max_size));
    }
    Reader reader(payload);
    Result<Message> message = kind->read(reader);
    if (!message) return refuse(message.error().message);
    if (!reader.ok()) return refuse("it is cut short, or has a bad count or size");
    if (!reader.finished()) return refuse("bytes follow its end");
    return message;
}

}  // namespace petal::wire
