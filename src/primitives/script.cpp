#include "primitives/script.hpp"

namespace petal::script {

void append_push(Bytes& script, ByteView data) {
    Writer writer(script);
    if (data.size() < op_pushdata1) {
        writer.integer(static_cast<std::uint8_t>(data.size()));
    } else if (data.size() <= 0xff) {
        script.push_back(op_pushdata1);
        writer.integer(static_cast<std::uint8_t>(data.size()));
    } else if (data.size() <= 0xffff) {
        script.push_back(op_pushdata2);
        writer.integer(static_cast<std::uint16_t>(data.size()));
    } else {
        script.push_back(op_pushdata4);
        writer.integer(static_cast<std::uint32_t>(data.size()));
    }
    writer.bytes(data);
}

void append_number(Bytes& script, std::uint32_t number) {
    if (number <= 16) {
        script.push_back(static_cast<std::uint8_t>(number == 0 ? 0 : op_1 + number - 1));
        return;
    }
    Bytes digits;
    for (; number != 0; number >>= 8) digits.push_back(static_cast<std::uint8_t>(number));
    if ((digits.back() & 0x80) != 0) digits.push_back(0);  // The top bit is the sign.
    append_push(script, digits);
}

Bytes pay_to_key_hash(ByteView hash160) {
    Bytes script{op_dup, op_hash160};
    append_push(script, hash160);
    script.push_back(op_equalverify);
    script.push_back(op_checksig);
    return script;
}

Bytes pay_to_script_hash(ByteView hash160) {
    Bytes script{op_hash160};
    append_push(script, hash160);
    script.push_back(op_equal);
    return script;
}

Bytes pay_to_long_script_hash(ByteView hash256) {
    Bytes script = pay_to_script_hash(hash256);
    script.front() = op_hash256;
    return script;
}

Bytes pay_to_witness(std::uint8_t version, ByteView program) {
    Bytes script;
    append_number(script, version);
    append_push(script, program);
    return script;
}

std::optional<unsigned> witness_version(ByteView script) {
    if (script.size() < 4 || script.size() > 42 || script[1] != script.size() - 2) return std::nullopt;
    if (script[0] == op_0) return 0;
    if (script[0] < op_1 || script[0] > op_16) return std::nullopt;
    return script[0] - op_1 + 1;
}

}  // namespace petal::script
