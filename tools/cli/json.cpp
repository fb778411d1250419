#include "json.hpp"

#include <nlohmann/json.hpp>

namespace petal::cli {

Json::Json(double value) : text_(nlohmann::json(value).dump()) {}

Json::Json(const std::string& value)
    : text_(nlohmann::json(value).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace)) {}

Json Json::object(Fields fields) {
    Json json;
    json.text_.assign(1, '{');
    for (const auto& [name, value] : fields) {
        json.text_.append(json.text_.size() > 1 ? ",\"" : "\"")
            .append(name)
            .append("\":")
            .append(value.text_);
    }
    json.text_ += '}';
    return json;
}

Json Json::joined(const Json& other) const {
    Json json = *this;
    json.text_.back() = ',';
    json.text_.append(other.text_, 1);
    return json;
}

}  // namespace petal::cli
