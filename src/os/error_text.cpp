#include "os/error_text.hpp"

#include <cerrno>
#include <system_error>

namespace petal::os {

std::string as_reason(std::string sentence) {
    if (!sentence.empty() && sentence[0] >= 'A' && sentence[0] <= 'Z') sentence[0] += 'a' - 'A';
    return sentence;
}

std::string describe_errno(int code) {
    if (code == ECONNRESET || code == EPIPE) return "the peer closed the connection abruptly";
    return as_reason(std::generic_category().message(code));
}

}  // namespace petal::os
