// What every C function does at the edge: the handles, the checks for null, and turning failures into codes.
#pragma once

#include <memory>
#include <new>
#include <type_traits>

#include "petal/client.hpp"
#include "petal/petal.h"

struct petal_watch {
    petal::Watch value;
};

struct petal_wallet_options {
    petal::WalletOptions value;
};

struct petal_sync_options {
    petal::SyncOptions value;
};

struct petal_spend_request {
    petal::SpendRequest value;
};

struct petal_job {
    std::function<void()> value;
};

struct petal_client {
    petal::Client value;
};

namespace petal::capi {

[[nodiscard]] petal_code code_of(ErrorCode code) noexcept;
/// Keeps the message for `petal_last_error`, and returns the code.
petal_code report(petal_code code, const char* message) noexcept;

/// Leaves a function's body for `guard`.
struct Refusal {
    Error error;
};

[[noreturn]] void refuse(const char* argument, const char* fault);

template <typename T>
T must(Result<T> result) {
    if (!result) throw Refusal{std::move(result.error())};
    if constexpr (!std::is_void_v<T>) return std::move(*result);
}

template <typename T>
T* present(T* pointer, const char* argument) {
    if (pointer == nullptr) refuse(argument, "is NULL");
    return pointer;
}

/// The C++ object behind a handle.
template <typename Handle>
auto& in(Handle* handle) {
    return present(handle, "a handle")->value;
}

[[nodiscard]] inline Txid txid_from(const char* txid) {
    return must(Txid::from_hex(present(txid, "the txid")));
}

[[nodiscard]] inline SyncOptions or_default(const petal_sync_options* options) {
    return options != nullptr ? options->value : SyncOptions{};
}

template <typename T>
[[nodiscard]] std::optional<T> unless_none(T value) {
    return value == PETAL_NONE ? std::nullopt : std::optional(value);
}

/// The C constants of these enumerations have the C++ order.
template <typename Enum>
[[nodiscard]] Enum enum_from(std::int32_t value, Enum last, const char* argument) {
    if (value < 0 || value > static_cast<std::int32_t>(last)) refuse(argument, "is not one of its constants");
    return static_cast<Enum>(value);
}

/// Calls `destroy` when the last copy goes, or at once if it throws.
[[nodiscard]] inline std::shared_ptr<void> own(void* user_data, petal_destroy_fn destroy) {
    return {user_data, [destroy](void* data) {
                if (destroy != nullptr) destroy(data);
            }};
}

template <typename Body>
petal_code guard(Body body) noexcept {
    try {
        body();
        return PETAL_OK;
    } catch (const Refusal& refusal) {
        return report(code_of(refusal.error.code), refusal.error.message.c_str());
    } catch (const std::bad_alloc&) {
        return report(PETAL_OUT_OF_MEMORY, "out of memory");
    } catch (const std::exception& exception) {
        return report(PETAL_INTERNAL, exception.what());
    } catch (...) {
        return report(PETAL_INTERNAL, "an exception came out of a callback");
    }
}

/// Sets `out` to what the body returns, or to null.
template <typename T, typename Body>
petal_code guard(T** out, Body body) noexcept {
    return guard([&] {
        *present(out, "`out`") = nullptr;
        *out = body();
    });
}

}  // namespace petal::capi
