// Text as editors save it, which may hold private keys.
#pragma once

#include <functional>
#include <string_view>

#include "crypto/secret.hpp"
#include "petal/bytes.hpp"

namespace petal::keys {

/// UTF-8, UTF-16, UTF-32 or an 8-bit code page as ASCII, with lines that end in LF. The copy is wiped when
/// this goes.
class PlainText {
public:
    explicit PlainText(std::string_view raw);

    [[nodiscard]] std::string_view view() const {
        return {reinterpret_cast<const char*>(bytes_.data()), bytes_.size()};
    }
    /// Visits each line's item, without its comment, blanks and quotes, up to the first error. If there are
    /// several lines, the error names its own.
    [[nodiscard]] Result<void> for_each_item(
        const std::function<Result<void>(std::string_view)>& visit) const;

private:
    Bytes bytes_;
    crypto::WipeOnExit wipe_{bytes_};
};

/// The error, with a place such as "line 3" before its message.
[[nodiscard]] tl::unexpected<Error> located(std::string_view unit, std::size_t number, const Error& error);

}  // namespace petal::keys
