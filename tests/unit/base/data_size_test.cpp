#include "base/data_size.hpp"

#include <map>

#include <gmock/gmock.h>

#include "petal/options.hpp"
#include "support/data.hpp"

namespace petal {
namespace {

TEST(DataSize, IsReadInDecimalOrBinaryUnits) {
    for (const auto& [text, bytes] : std::map<std::string, std::uint64_t>{{"1B", 1},
                                                                          {"2kB", 2'000},
                                                                          {"200MB", 200'000'000},
                                                                          {"200m", 200'000'000},
                                                                          {" 1.5 gb\n", 1'500'000'000},
                                                                          {"3TB", 3'000'000'000'000},
                                                                          {"1KiB", 1024},
                                                                          {"0.5GiB", 1U << 29}}) {
        EXPECT_EQ(test::must(parse_data_size(text)), bytes) << text;
    }
    for (const char* bad : {"", "MB", "200", "0MB", "0.1B", "-1MB", "1e3MB", "1.2.3MB", "1,5GB", "5PB",
                            "1BiB", "nanMB", "1MB2", "99999999999TB"})
        EXPECT_THAT(test::error_of(parse_data_size(bad)), testing::HasSubstr("is not a size")) << bad;
}

TEST(DataSize, IsWrittenToThreeFigures) {
    for (const auto& [bytes, text] :
         std::map<std::uint64_t, std::string>{{0, "0 B"},
                                              {999, "999 B"},
                                              {1'000, "1.00 kB"},
                                              {9'996, "10.0 kB"},
                                              {99'960, "100 kB"},
                                              {999'499, "999 kB"},
                                              {999'500, "1.00 MB"},
                                              {3'200'000'000, "3.20 GB"},
                                              {5'000'000'000'000'000, "5000 TB"}}) {
        EXPECT_EQ(format_data_size(bytes), text);
    }
}

}  // namespace
}  // namespace petal
