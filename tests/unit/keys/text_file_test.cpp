#include "keys/text_file.hpp"

#include <gtest/gtest.h>

namespace petal::keys {
namespace {

using namespace std::string_literals;

std::string plain(std::string_view raw) {
    return std::string(PlainText(raw).view());
}

std::string encoded(std::u16string_view text, int unit_bytes, bool little_endian) {
    std::string bytes;
    for (const std::uint32_t unit : text) {
        for (int i = 0; i < unit_bytes; ++i)
            bytes += static_cast<char>(unit >> 8 * (little_endian ? i : unit_bytes - 1 - i));
    }
    return bytes;
}

TEST(PlainText, ReadsWideEncodingsWithOrWithoutAMark) {
    for (const int unit_bytes : {2, 4}) {
        for (const bool little_endian : {true, false}) {
            for (const std::u16string& mark : {u""s, u"\ufeff"s}) {
                EXPECT_EQ(plain(encoded(mark + u"ab\u4e0a\r\n\ufeff\u00a0c", unit_bytes, little_endian)),
                          "ab\x7f\n c");
                EXPECT_EQ(plain(encoded(mark + u"a", unit_bytes, little_endian)), "a");
                EXPECT_EQ(plain(encoded(mark, unit_bytes, little_endian)), "");
            }
        }
    }
}

TEST(PlainText, ALetterOfACodePageHidesNoLineEndOrQuote) {
    for (int letter = 0x80; letter <= 0xff; ++letter) {
        for (const std::string& rest : {"\nitem"s, "\"}"s})
            EXPECT_TRUE(plain("# caf"s + static_cast<char>(letter) + rest).ends_with(rest)) << letter;
    }
}

TEST(PlainText, ReadsFilesThatWereJoined) {
    EXPECT_EQ(plain("\xef\xbb\xbfone\n\xef\xbb\xbftwo"), "one\ntwo");
    // As Windows PowerShell's >> appends.
    EXPECT_EQ(plain("one\r\n" + encoded(u"\ufefftwo\r\n", 2, true)), "one\ntwo\n");
}

TEST(PlainText, ReadsPastANulAndUpToACutUnit) {
    EXPECT_EQ(plain("one\0\0two\0"s), "onetwo");
    EXPECT_EQ(plain(encoded(u"\ufeffone", 2, true) + "\n"), "one\n");
    EXPECT_EQ(plain({}), "");
}

}  // namespace
}  // namespace petal::keys
