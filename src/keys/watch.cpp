#include "petal/watch.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace petal {
namespace {

/// Lock times draw the same line between heights and Unix times.
constexpr std::uint64_t first_unix_time = 500'000'000;
constexpr std::uint64_t last_unix_time = 0xffff'ffff;
constexpr std::string_view birthday_forms = "a block height, or a date as YYYY-MM-DD";

/// The text, quoted, unless it is long enough to be a key or a seed phrase given in the wrong place.
std::string quoted_if_short(std::string_view text) {
    return text.size() <= 20 ? fmt::format("'{}'", printable(text)) : "that";
}

tl::unexpected<Error> bad_birthday(std::string_view text, std::string_view why) {
    return fail(ErrorCode::invalid_argument,
                fmt::format("{} is not a birthday: {}", quoted_if_short(text), why));
}

/// Whether the text has digits where the shape has `9`, and the shape's own characters elsewhere.
bool has_shape(std::string_view text, std::string_view shape) {
    return std::equal(text.begin(), text.end(), shape.begin(), shape.end(),
                      [](char c, char wanted) { return wanted == '9' ? c >= '0' && c <= '9' : c == wanted; });
}

std::chrono::year_month_day date_of(std::uint64_t yyyymmdd) {
    return {std::chrono::year(static_cast<int>(yyyymmdd / 10'000)),
            std::chrono::month(static_cast<unsigned>(yyyymmdd / 100 % 100)),
            std::chrono::day(static_cast<unsigned>(yyyymmdd % 100))};
}

std::string date_text(const std::chrono::year_month_day& date) {
    return fmt::format("{:04}-{:02}-{:02}", int{date.year()}, unsigned{date.month()}, unsigned{date.day()});
}

Result<Birthday> parse_height(std::string_view text, std::uint64_t number) {
    if (number > last_unix_time) {
        return bad_birthday(text, fmt::format("it is too large for a height; give {}", birthday_forms));
    }
    if (number >= first_unix_time) {
        const auto day = std::chrono::floor<std::chrono::days>(UnixTime(std::chrono::seconds(number)));
        return bad_birthday(text, fmt::format("it looks like a Unix time, not a height; write it as {}",
                                              date_text(std::chrono::year_month_day(day))));
    }
    // Taken as a height, such a date would lie past the tip, and nothing would be scanned.
    if (has_shape(text, "20999999") && date_of(number).ok()) {
        return bad_birthday(text, fmt::format("it looks like a date, not a height; write it as {}",
                                              date_text(date_of(number))));
    }
    return Birthday(static_cast<Height>(number));
}

Result<Birthday> parse_date(std::string_view text) {
    std::string digits(text);
    std::erase(digits, '-');
    const std::chrono::year_month_day date = date_of(parse_number<std::uint64_t>(digits).value_or(0));
    if (!date.ok()) return bad_birthday(text, "there is no such day; the order is YYYY-MM-DD");
    const UnixTime midnight = std::chrono::sys_days(date);
    if (midnight < UnixTime{} || midnight > UnixTime(std::chrono::seconds(last_unix_time))) {
        return bad_birthday(text, "a block's time lies between 1970 and 2106; check the year");
    }
    return Birthday(midnight);
}

}  // namespace

Result<ScriptType> parse_script_type(std::string_view name) {
    const std::string lower = to_lower(trim(name));
    if (lower == "pkh") return ScriptType::pkh;
    if (lower == "sh-wpkh") return ScriptType::sh_wpkh;
    if (lower == "wpkh") return ScriptType::wpkh;
    if (lower == "tr") return ScriptType::tr;
    return fail(ErrorCode::invalid_argument,
                fmt::format("{} is not a script type: use pkh, sh-wpkh, wpkh or tr", quoted_if_short(name)));
}

Result<Birthday> parse_birthday(std::string_view text) {
    text = trim(text);
    if (const auto number = parse_number<std::uint64_t>(text)) return parse_height(text, *number);
    if (has_shape(text, "9999-99-99")) return parse_date(text);
    const auto is_separator = [](char c) { return c == '/' || c == '.' || c == '-'; };
    if (std::count_if(text.begin(), text.end(), is_separator) == 2) {
        return bad_birthday(text,
                            "day and month could be read either way round; write the date as YYYY-MM-DD");
    }
    return bad_birthday(text, fmt::format("give {}", birthday_forms));
}

}  // namespace petal
