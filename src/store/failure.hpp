// How the store reports that it cannot go on. The state machines above it could do nothing but pass the error
// up, so it is thrown, and turned back into a value at the library's edge.
#pragma once

#include <filesystem>
#include <stdexcept>

#include "base/interruption.hpp"
#include "chain/header_chain.hpp"
#include "petal/result.hpp"

namespace petal::store {

class Failure : public std::runtime_error {
public:
    Failure(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

    [[nodiscard]] Error error() const { return {code_, what()}; }

private:
    ErrorCode code_;
};

[[nodiscard]] inline Failure damage(const std::string& what) {
    return {ErrorCode::damaged,
            "the wallet's file is damaged (" + what + "); a sync or a rescan repairs it if it can"};
}

/// Runs `work`, which returns a `Result`, and gives any failure of the store as its error.
template <typename Work>
[[nodiscard]] auto guarded(Work&& work) -> decltype(work()) {
    try {
        return work();
    } catch (const Failure& failure) {
        return fail(failure.error());
    } catch (const Interrupted& interrupted) {
        return fail(ErrorCode::busy, interrupted.what());
    } catch (const chain::DamagedHeaders& damaged) {
        return fail(damage(damaged.what()).error());
    } catch (const std::filesystem::filesystem_error& refused) {
        return fail(ErrorCode::storage,
                    "cannot use " + printable(refused.path1().string()) + ": " + refused.code().message());
    }
}

}  // namespace petal::store
