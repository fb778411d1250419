// Turns what a client does into lines for the app's sink.
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "petal/events.hpp"
#include "petal/log.hpp"

namespace petal::client {

/// Hides every word that is long enough to be an address, a hash or a key, whatever text brought it.
[[nodiscard]] std::string redact(std::string_view text);

/// Any thread may call any method.
class Log {
public:
    void configure(LogOptions options);
    void write(LogLevel level, std::string_view text) const;
    void write(const Event& event) const;

private:
    /// Null if there is no sink.
    [[nodiscard]] std::shared_ptr<const LogOptions> options() const;

    mutable std::mutex mutex_;
    std::shared_ptr<const LogOptions> options_;
};

}  // namespace petal::client
