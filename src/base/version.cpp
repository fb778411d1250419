#include "petal/version.hpp"

namespace petal {

std::string_view version() {
    return PETAL_VERSION;
}

}  // namespace petal
