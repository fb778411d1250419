// The form that each known field of a PSBT must have.
#pragma once

#include "psbt/psbt.hpp"

namespace petal::psbt {

/// Each names the first field that is malformed, or that this version of PSBT forbids or lacks.
[[nodiscard]] Result<void> check_fields(const Fields<Global>& fields, std::uint32_t version);
[[nodiscard]] Result<void> check_fields(const Input& fields, std::uint32_t version);
[[nodiscard]] Result<void> check_fields(const Output& fields, std::uint32_t version);

}  // namespace petal::psbt
