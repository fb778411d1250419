#include "support/data.hpp"

#include <cstdlib>
#include <fstream>

#include "base/codec.hpp"

namespace petal::test {

std::optional<std::string> environment(const char* name) {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): no test changes the environment
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::filesystem::path data_path(std::string_view name) {
    return std::filesystem::path(environment("PETAL_TEST_DATA").value()) / name;
}

std::filesystem::path source_path(std::string_view name) {
    return std::filesystem::path(PETAL_SOURCE_DIR) / name;
}

Bytes read_file(const std::filesystem::path& path) {
    Bytes contents(std::filesystem::file_size(path));
    std::ifstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit);
    file.read(reinterpret_cast<char*>(contents.data()), static_cast<std::streamsize>(contents.size()));
    return contents;
}

void write_file(const std::filesystem::path& path, ByteView contents) {
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit | std::ios::badbit);
    file.write(reinterpret_cast<const char*>(contents.data()), static_cast<std::streamsize>(contents.size()));
}

Bytes hex(std::string_view digits) {
    return must(from_hex(digits));
}

std::vector<BlockHeader> read_headers(const std::filesystem::path& path) {
    const Bytes contents = read_file(path);
    std::vector<BlockHeader> headers;
    for (Reader reader(contents); !reader.finished();) {
        headers.push_back(must(BlockHeader::decode(reader.take(BlockHeader::size))));
    }
    return headers;
}

std::vector<Block> read_blocks(const std::filesystem::path& path) {
    const Bytes contents = read_file(path);
    std::vector<Block> blocks;
    for (Reader reader(contents); !reader.finished();) {
        reader.take(4);  // the network's magic
        blocks.push_back(must(Block::decode(reader.take(reader.integer<std::uint32_t>()))));
    }
    return blocks;
}

TempDirectory::TempDirectory() {
    std::string name = (std::filesystem::temp_directory_path() / "petal-test-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
    path_ = name;
}

TempDirectory::~TempDirectory() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
}

}  // namespace petal::test
