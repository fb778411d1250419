// Host names to addresses, by the system's resolver.
#pragma once

#include <string>
#include <vector>

#include "petal/result.hpp"

namespace petal::os {

/// RFC 6761
[[nodiscard]] inline std::vector<std::string> localhost_addresses() {
    return {"127.0.0.1", "::1"};
}

/// A `Resolver` on `getaddrinfo`. `localhost` is both loopback addresses, whatever the hosts file says.
[[nodiscard]] Result<std::vector<std::string>> system_resolver(const std::string& name);

}  // namespace petal::os
