#include "wire/v2_responder.hpp"

#include <utility>

#include "base/codec.hpp"
#include "wire/v2_transport.hpp"

namespace petal::wire {

void Responder::receive(ByteView bytes) {
    if (chosen_) return chosen_->receive(bytes);
    Writer(opening_).bytes(bytes);
    if (opening_.size() < magic_.size() + command_size) return;

    if (read_command(ByteView(opening_).subspan(magic_.size(), command_size)) == "version") {
        chosen_ = std::make_unique<V1Transport>(magic_);
    } else {
        chosen_ = std::make_unique<V2Transport>(magic_, V2Transport::Role::responder, random_);
    }
    chosen_->set_dialect(dialect_);
    chosen_->receive(std::exchange(opening_, {}));
    for (const Message& message : std::exchange(unsent_, {})) chosen_->send(message);
}

Result<std::optional<Message>> Responder::next() {
    return chosen_ ? chosen_->next() : std::nullopt;
}

std::size_t Responder::buffered() const {
    return chosen_ ? chosen_->buffered() : opening_.size();
}

void Responder::send(const Message& message) {
    if (chosen_) return chosen_->send(message);
    unsent_.push_back(message);
}

Bytes Responder::take_output() {
    return chosen_ ? chosen_->take_output() : Bytes();
}

}  // namespace petal::wire
