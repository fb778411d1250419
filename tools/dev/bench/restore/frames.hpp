// Cuts a stream into v1 frames without checking or decoding them.
#pragma once

#include <string_view>

#include "base/codec.hpp"

namespace petal::bench {

class FrameSplitter {
public:
    static constexpr std::size_t header_size = 24;

    /// Calls `visit(command, frame)` for each frame that these bytes complete.
    template <typename Visit>
    void add(ByteView bytes, Visit visit) {
        Writer(held_).bytes(bytes);
        ByteView rest = held_;
        while (rest.size() >= header_size) {
            const std::size_t size = header_size + Reader(rest.subspan(16)).integer<std::uint32_t>();
            if (rest.size() < size) break;
            const std::string_view padded(reinterpret_cast<const char*>(rest.data()) + 4, 12);
            visit(padded.substr(0, padded.find('\0')), rest.first(size));
            rest = rest.subspan(size);
        }
        held_.erase(held_.begin(), held_.end() - std::ssize(rest));
    }

private:
    Bytes held_;
};

}  // namespace petal::bench
