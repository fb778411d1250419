// Test inputs: the project's own vectors, and the outside data that PETAL_TEST_DATA names.
#pragma once

#include <filesystem>
#include <optional>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>

#include "petal/block.hpp"

namespace petal::test {

[[nodiscard]] std::optional<std::string> environment(const char* name);

/// Ends the test as skipped unless the outside data is there.
#define PETAL_REQUIRE_DATA() \
    if (!::petal::test::environment("PETAL_TEST_DATA")) GTEST_SKIP() << "PETAL_TEST_DATA is not set"

/// A path under PETAL_TEST_DATA.
[[nodiscard]] std::filesystem::path data_path(std::string_view name);
/// A path under the project's root.
[[nodiscard]] std::filesystem::path source_path(std::string_view name);

// These throw on bad input, which fails the test.
[[nodiscard]] Bytes read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, ByteView contents);
[[nodiscard]] Bytes hex(std::string_view digits);
/// A file of bare 80-byte headers.
[[nodiscard]] std::vector<BlockHeader> read_headers(const std::filesystem::path& path);
/// A file in the layout of Bitcoin Core's blk*.dat.
[[nodiscard]] std::vector<Block> read_blocks(const std::filesystem::path& path);

/// The value, or a throw that carries the error's message.
template <typename T>
T must(Result<T> result) {
    if (!result) throw std::runtime_error(result.error().message);
    if constexpr (!std::is_void_v<T>) return std::move(*result);
}

/// The error's message, or "no error".
template <typename T>
std::string error_of(const Result<T>& result) {
    return result ? "no error" : result.error().message;
}

/// A new, empty directory that goes when this does.
class TempDirectory {
public:
    TempDirectory();
    TempDirectory(const TempDirectory&) = delete;
    TempDirectory& operator=(const TempDirectory&) = delete;
    ~TempDirectory();

    [[nodiscard]] const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_;
};

}  // namespace petal::test
