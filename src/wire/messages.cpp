#include "wire/messages.hpp"

#include <type_traits>

#include <fmt/core.h>

#include "wire/codecs.hpp"

namespace petal::wire {
namespace {

/// A codec, with its type erased.
struct Kind {
    std::string_view command;
    std::size_t (*max_size)(const Dialect&);
    Result<Message> (*read)(Reader&, const Dialect&);
    void (*write)(Writer&, const Message&);
};

template <typename T>
std::size_t max_size_of(const Dialect& dialect) {
    if constexpr (requires { Codec<T>::max_size(dialect); }) {
        return Codec<T>::max_size(dialect);
    } else {
        return Codec<T>::max_size;
    }
}

template <typename T>
Result<T> read_as(Reader& reader, const Dialect& dialect) {
    if constexpr (requires { Codec<T>::read(reader, dialect); }) {
        return Codec<T>::read(reader, dialect);
    } else {
        return Codec<T>::read(reader);
    }
}

template <typename T>
constexpr Kind kind_of() {
    return {Codec<T>::command, max_size_of<T>,
            [](Reader& reader, const Dialect& dialect) -> Result<Message> {
                Result<T> message = read_as<T>(reader, dialect);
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

/// A version, two counts of zero and a lock time.
bool is_empty_transaction(std::string_view command, ByteView payload) {
    return payload.size() == 10 && command == Codec<Tx>::command && payload[4] == 0 && payload[5] == 0;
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

std::optional<std::size_t> payload_limit(std::string_view command, const Dialect& dialect) {
    const Kind* kind = find_kind(command);
    if (kind == nullptr) return std::nullopt;
    return kind->max_size(dialect);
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

Result<Message> decode_payload(std::string_view command, ByteView payload, const Dialect& dialect) {
    const Kind* kind = find_kind(command);
    if (kind == nullptr || is_empty_transaction(command, payload)) return Unknown{std::string(command)};

    const auto refuse = [&](std::string_view why) {
        return fail(ErrorCode::malformed, fmt::format("malformed '{}' message: {}", command, why));
    };
    if (const std::size_t limit = kind->max_size(dialect); payload.size() > limit) {
        return refuse(fmt::format("it has {} bytes, and the limit is {}", payload.size(), limit));
    }
    Reader reader(payload);
    Result<Message> message = kind->read(reader, dialect);
    if (!message) return refuse(message.error().message);
    if (!reader.ok()) return refuse("it is cut short, or has a bad count or size");
    if (!reader.finished()) return refuse("bytes follow its end");
    return message;
}

}  // namespace petal::wire
