// JSON as finished text, so that a long list can be printed an item at a time.
#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "output.hpp"

namespace petal::cli {

class Json {
public:
    /// Names are written as they are, so they are literals that need no escaping.
    using Fields = std::initializer_list<std::pair<std::string_view, Json>>;

    Json(bool value) : text_(value ? "true" : "false") {}
    template <std::integral T>
    Json(T value) : text_(std::to_string(value)) {}
    Json(double value);
    Json(const std::string& value);
    Json(const char* value) : Json(std::string(value)) {}
    template <typename T>
    Json(const std::optional<T>& value) : text_(value ? Json(*value).text_ : "null") {}
    template <typename T>
    Json(const std::vector<T>& items) : text_("[") {
        for (const T& item : items) text_.append(text_.size() > 1 ? "," : "").append(Json(item).text_);
        text_ += ']';
    }

    [[nodiscard]] static Json object(Fields fields);
    /// This object's fields, then the other's. Neither is empty.
    [[nodiscard]] Json joined(const Json& other) const;

    /// One line.
    [[nodiscard]] const std::string& text() const { return text_; }

private:
    Json() = default;

    std::string text_;
};

inline void print_json(const Json& value) {
    print_line(value.text());
}

/// Prints one array, an item a line.
template <typename T, typename Convert>
void print_json_list(const std::vector<T>& items, Convert&& convert) {
    print("[");
    for (const T& item : items) {
        print(&item == items.data() ? "\n" : ",\n");
        print(convert(item).text());
    }
    print(items.empty() ? "]\n" : "\n]\n");
}

}  // namespace petal::cli
