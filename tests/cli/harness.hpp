// What the tests of the built command share.
#pragma once

#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/process.hpp"

namespace petal::test {

using Json = nlohmann::json;
using Words = std::vector<std::string>;
using testing::HasSubstr;
using testing::Not;

// The master key of BIP32's first test vector, written for a test network.
inline const std::string tprv =
    "tprv8ZgxMBicQKsPeDgjzdC36fs6bMjGApWDNLR9erAXMs5skhMv36j9MV5ecvfavji5khqjWaWSFhN3YcCUUdiKH6isR4Pwy3U5y5eg"
    "ddBr16m";
inline const std::string tpub =
    "tpubD6NzVbkrYhZ4XgiXtGrdW5XDAPFCL9h7we1vwNCpn8tGbBcgfVYjXyhWo4E1xkh56hjod1RhGjxbaTLV3X4FyWuejifB9jusQ46Q"
    "zG87VKp";
inline const std::string secret_hex = "e8f32e723decf4051aefac8e2c93c9c5b214313817cdb01a1494b917c8436b35";

inline Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

inline ProcessResult command(const Words& words) {
    return run(Words{PETAL_COMMAND} + words);
}

/// Standard output, or a throw unless the exit code is 0.
inline std::string output_of(const ProcessResult& result) {
    if (result.exit_code == 0) return result.out;
    throw std::runtime_error("exit code " + std::to_string(result.exit_code) + ": " + result.err);
}

/// Throws unless the output is exactly one JSON value.
inline Json json_of(const ProcessResult& result) {
    return Json::parse(output_of(result));
}

/// Whether it failed with this code, printed no result, and named this cause.
inline testing::AssertionResult refused(const ProcessResult& result, int exit_code, std::string_view cause) {
    if (result.exit_code == exit_code && result.out.empty() && result.err.find(cause) != std::string::npos) {
        return testing::AssertionSuccess();
    }
    return testing::AssertionFailure()
           << "exit code " << result.exit_code << "\nout: " << result.out << "\nerr: " << result.err;
}

inline std::string read_text(const std::filesystem::path& path) {
    const Bytes bytes = read_file(path);
    return {bytes.begin(), bytes.end()};
}

}  // namespace petal::test
