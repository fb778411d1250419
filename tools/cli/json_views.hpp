// How the library's values look as JSON. nlohmann/json.hpp is slow to compile, so only the files that handle
// a `Json` include it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <nlohmann/json_fwd.hpp>

#include "output.hpp"
#include "petal/client.hpp"

/// An absent value is null.
template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
    template <typename Json>
    static void to_json(Json& json, const std::optional<T>& value) {
        json = value ? Json(*value) : Json();
    }
};

/// In Unix seconds.
template <>
struct nlohmann::adl_serializer<petal::UnixTime> {
    template <typename Json>
    static void to_json(Json& json, petal::UnixTime time) {
        json = time.time_since_epoch().count();
    }
};

namespace petal::cli {

using Json = nlohmann::ordered_json;

[[nodiscard]] Json to_json(const FilterSummary& filter);
[[nodiscard]] Json to_json(const Status& status);
[[nodiscard]] Json to_json(const Balance& balance);
[[nodiscard]] Json to_json(const HistoryEntry& entry);
[[nodiscard]] Json to_json(const Token& token);
[[nodiscard]] Json to_json(const Coin& coin);
[[nodiscard]] Json to_json(const Broadcast& broadcast);
[[nodiscard]] Json to_json(const std::vector<Txid>& txids);

/// The first object's fields, then the second's.
[[nodiscard]] Json joined(Json first, const Json& second);

/// One line of ASCII, with the flags for the library's remedies. Bytes that are not UTF-8 become U+FFFD.
[[nodiscard]] std::string json_line(const Json& value);
void print_json(const Json& value);
void print_status_json(const Status& status);

/// Prints one array, an item a line. Only one item is held as JSON at a time.
template <typename T>
void print_json_list(const std::vector<T>& items) {
    print("[");
    for (const T& item : items) {
        print(&item == items.data() ? "\n" : ",\n");
        print(json_line(to_json(item)));
    }
    print(items.empty() ? "]\n" : "\n]\n");
}

}  // namespace petal::cli
