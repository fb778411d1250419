// Installs this build under a new prefix, and uses it as an app's author would.
#include <regex>
#include <sstream>

#include "relay_trial/trial.hpp"
#include "support/process.hpp"
#include "unit/client/fixture.hpp"

namespace petal::test {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

std::string output_of(const Words& command) {
    const ProcessResult result = run(command);
    if (result.exit_code != 0)
        throw std::runtime_error(command.front() + " failed:\n" + result.out + result.err);
    return result.out;
}

Words operator+(Words words, const std::string& more) {
    std::istringstream stream(more);
    for (std::string word; stream >> word;) words.push_back(word);
    return words;
}

class Installed : public testing::Test {
protected:
    Installed() {
        // Moved, to show that nothing in it names the prefix.
        output_of({PETAL_CMAKE, "--install", PETAL_BUILD, "--prefix", directory.path() / "first"});
        fs::rename(directory.path() / "first", prefix);
        for (const fs::directory_entry& entry : fs::recursive_directory_iterator(prefix)) {
            if (entry.path().filename() == "libpetal.so") libraries = entry.path().parent_path();
        }
    }

    /// An absolute path stays as it is.
    [[nodiscard]] fs::path example(const std::string& name) const {
        return prefix / "share/doc/petal/examples" / name;
    }

    [[nodiscard]] Words configure(const std::string& language, const std::string& component,
                                  const std::string& source) const {
        return {PETAL_CMAKE,
                "-S",
                source_path("tests/package/app"),
                "-B",
                directory.path() / component,
                "-GNinja",
                "-DCMAKE_PREFIX_PATH=" + prefix.string(),
                "-DLANGUAGE=" + language,
                "-DCOMPONENT=" + component,
                "-DSOURCE=" + example(source).string(),
                std::string("-DCMAKE_CXX_COMPILER=") + PETAL_COMPILER,
                std::string("-DCMAKE_CXX_FLAGS=") + PETAL_FLAGS,
                std::string("-DCMAKE_C_FLAGS=") + PETAL_FLAGS,
                "-DCMAKE_DISABLE_FIND_PACKAGE_Boost=ON",
                "-DCMAKE_DISABLE_FIND_PACKAGE_nlohmann_json=ON"};
    }

    [[nodiscard]] fs::path with_cmake(const std::string& language, const std::string& component,
                                      const std::string& source, const std::string& options = "") const {
        output_of(configure(language, component, source) + options);
        output_of({PETAL_CMAKE, "--build", directory.path() / component});
        return directory.path() / component / "app";
    }

    [[nodiscard]] fs::path with_pkg_config(Words compiler, const std::string& package,
                                           const std::string& source) const {
        fs::path app = directory.path() / package;
        compiler.insert(compiler.end(), {example(source), "-o", app, "-Wl,-rpath," + libraries.string()});
        output_of(compiler + PETAL_FLAGS +
                  output_of({"env", "PKG_CONFIG_PATH=" + (libraries / "pkgconfig").string(), "pkg-config",
                             "--cflags", "--libs", package}));
        return app;
    }

    static void expect_restores(const fs::path& app) {
        const Server server = must(Server::start(paying_chain(5)));
        const Holdings expected = holdings_on(server.chain());
        const TempDirectory wallet;
        const Words command{app, wallet.path(), "regtest", descriptor(), "0", server.endpoint().text()};
        const std::string out = output_of(command);
        for (const auto& [txid, entry] : expected.history)
            EXPECT_THAT(out, HasSubstr(txid.hex() + " " + std::to_string(entry.second) + "\n"));
        const std::string balance = "balance: " + std::to_string(expected.balance()) + " satoshis\n";
        EXPECT_THAT(out, testing::EndsWith(balance));
        EXPECT_EQ(output_of(command), balance);
    }

    TempDirectory directory;
    fs::path prefix = directory.path() / "prefix";
    fs::path libraries;
};

TEST_F(Installed, ACppAppRestoresAWallet) {
    expect_restores(with_cmake("CXX", "client", "restore.cpp"));
    expect_restores(with_pkg_config({PETAL_COMPILER, "-std=c++20"}, "petal", "restore.cpp"));
}

TEST_F(Installed, ACAppRestoresAWallet) {
    expect_restores(with_cmake("C", "c", "restore.c"));
    expect_restores(with_cmake("C;CXX", "c_static", "restore.c"));
    for (const std::string package : {"petal", "petal-c"})
        expect_restores(
            with_pkg_config(Words{"cc"} + "-std=c99 -pedantic -Wall -Wextra -Werror", package, "restore.c"));
}

TEST_F(Installed, BlockRelayNeedsNoDatabase) {
    const fs::path app = with_cmake("CXX", "relay", "relay.cpp", "-DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON");
    const Block block = relay_trial::made_up_block(20, 200, 1);
    write_file(directory.path() / "block", block.encode());
    const std::string out = output_of({app, directory.path() / "block"});
    EXPECT_THAT(out, HasSubstr("get_grblktx -> grblktx"));
    EXPECT_THAT(out, testing::EndsWith("rebuilt " + block.header.hash().hex() + "\n"));
}

TEST_F(Installed, TheFilterNeedsNoDatabase) {
    BloomFilter filter =
        must(BloomFilter::create(must(BloomSize::for_elements(1, 0.01)), 0, BloomUpdate::all));
    filter.insert(bytes_of("petal"));
    const std::string no_sqlite = "-DCMAKE_DISABLE_FIND_PACKAGE_SQLite3=ON";
    for (const fs::path& app :
         {with_cmake("CXX", "filter", "filter.cpp", no_sqlite),
          with_pkg_config({PETAL_COMPILER, "-std=c++20"}, "petal-filter", "filter.cpp")}) {
        EXPECT_EQ(output_of({app, "petal"}), to_hex(filter.encode()) + "\n");
    }
    EXPECT_THAT(run(configure("CXX", "client", "restore.cpp") + no_sqlite).err,
                HasSubstr("petal::client needs SQLite3"));
}

TEST_F(Installed, TheCommandRuns) {
    EXPECT_THAT(output_of({prefix / "bin/petal", "--version"}), HasSubstr(PETAL_VERSION));
    EXPECT_EQ(version(), PETAL_VERSION);
}

TEST_F(Installed, ItHasEncryptionUnlessBuiltWithout) {
    const std::string source = source_path("tests/package/app/encryption.c");
    for (const fs::path& app : {with_cmake("C", "c", source), with_pkg_config({"cc"}, "petal-c", source)}) {
        EXPECT_EQ(output_of({app}), PETAL_ENCRYPTION ? "encryption\n" : "no encryption\n");
    }
    EXPECT_EQ(output_of({prefix / "bin/petal", "--version"}).find("without BIP324") == std::string::npos,
              PETAL_ENCRYPTION != 0);
}

TEST_F(Installed, NoLibraryDefinesANameOfAnAppsOwnLibsecp256k1) {
    Words command = Words{"nm"} + "--extern-only --defined-only --format=just-symbols";
    for (const fs::directory_entry& entry : fs::directory_iterator(libraries)) {
        if (entry.path().extension() == ".a") command.push_back(entry.path());
    }
    const Words defined = Words{} + output_of(command);
    EXPECT_THAT(defined, testing::Contains("petal_client_start"));
    for (const std::string& name : defined) EXPECT_FALSE(name.starts_with("secp256k1_")) << name;
}

TEST_F(Installed, TheSharedLibraryExportsItsHeaderAndNothingElse) {
    const Bytes bytes = read_file(prefix / "include/petal/petal.h");
    const std::string header(bytes.begin(), bytes.end());
    const std::regex function(R"((petal_\w+)\([^*)])");
    std::set<std::string> declared;
    for (std::sregex_iterator it(header.begin(), header.end(), function), end; it != end; ++it)
        declared.insert((*it)[1]);

    const Words exported = Words{} + output_of({"nm", "--dynamic", "--defined-only", "--format=just-symbols",
                                                libraries / "libpetal.so"});
    EXPECT_TRUE(declared.contains("petal_client_start"));
    EXPECT_THAT(exported, testing::UnorderedElementsAreArray(declared));
}

}  // namespace
}  // namespace petal::test
