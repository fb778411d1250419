// libFuzzer's way in. A program named fuzz_NAME runs the target NAME, and `--seeds=DIR` writes its seeds
// first.
#include <filesystem>
#include <fstream>

#include "fuzz/targets/targets.hpp"

namespace {

petal::fuzz::Target chosen;

void write_seeds(const std::filesystem::path& directory) {
    std::filesystem::create_directories(directory);
    int number = 0;
    for (const petal::Bytes& seed : chosen.seeds()) {
        std::ofstream(directory / ("seed-" + std::to_string(++number)), std::ios::binary)
            << std::string(seed.begin(), seed.end());
    }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(const int* argc, char*** argv) {
    const std::vector<std::string_view> words(*argv, *argv + *argc);
    for (const petal::fuzz::Target& target : petal::fuzz::targets()) {
        if (words[0].ends_with(target.name)) chosen = target;
    }
    petal::fuzz::require(chosen.run != nullptr, "the program is named after a target");
    constexpr std::string_view option = "--seeds=";
    for (const std::string_view word : words) {
        if (word.starts_with(option)) write_seeds(word.substr(option.size()));
    }
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    chosen.run({data, size});
    return 0;
}
