// A thin layer over SQLite: cached statements, typed values, and failures thrown as `Failure`.
#pragma once

#include <concepts>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "petal/types.hpp"
#include "store/checked_vfs.hpp"
#include "store/failure.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace petal::store {

class Database;

/// One use of a statement. Values are always bound, never spliced into the SQL.
class Query {
public:
    Query(Database& database, sqlite3_stmt* statement) : database_(database), statement_(statement) {}
    Query(Query&& other) noexcept;
    Query(const Query&) = delete;
    Query& operator=(const Query&) = delete;
    ~Query();

    /// Moves to the next row, if there is one.
    [[nodiscard]] bool step();
    /// Moves to a row that every wallet has.
    Query& row();

    /// Reads the row's columns from left to right.
    template <typename T>
    [[nodiscard]] T next() {
        T value{};
        read(value);
        return value;
    }

    template <typename... Values>
    void read_all(Values&... values) {
        (read(values), ...);
    }

    void bind(ByteView value);
    void bind(const std::string& value);
    void bind(double value);
    void bind(UnixTime value) { bind(value.time_since_epoch().count()); }
    void bind(std::integral auto value) { bind_integer(static_cast<std::int64_t>(value)); }
    template <typename Tag>
    void bind(const Id<Tag>& id) {
        bind(ByteView(id.bytes));
    }
    void bind(const OutPoint& outpoint) {
        bind(outpoint.txid);
        bind(outpoint.index);
    }
    template <typename T>
    void bind(const std::optional<T>& value) {
        return value ? bind(*value) : bind(std::nullopt);
    }
    void bind(std::nullopt_t) { ++bound_; }

private:
    void bind_integer(std::int64_t value);
    std::int64_t read_integer();
    bool skip_null();
    ByteView read_blob();

    void read(Bytes& value);
    void read(Hash256& value);
    void read(std::string& value);
    void read(double& value);
    void read(UnixTime& value) { value = UnixTime(std::chrono::seconds(read_integer())); }
    template <std::integral T>
    void read(T& value) {
        value = static_cast<T>(read_integer());
    }
    template <typename Tag>
    void read(Id<Tag>& id) {
        read(id.bytes);
    }
    void read(OutPoint& outpoint) { read_all(outpoint.txid, outpoint.index); }
    template <typename T>
    void read(std::optional<T>& value) {
        value.reset();
        if (!skip_null()) read(value.emplace());
    }

    Database& database_;
    sqlite3_stmt* statement_;
    int bound_ = 0;
    int column_ = 0;
};

class Database {
public:
    /// The file must exist; an empty one is a new database.
    explicit Database(const std::filesystem::path& file);
    [[nodiscard]] static Database in_memory();

    /// `sql` is a literal, by whose address the statement is cached.
    template <typename... Values>
    [[nodiscard]] Query query(const char* sql, const Values&... values) {
        Query query(*this, prepare(sql));
        (query.bind(values), ...);
        return query;
    }

    /// Returns how many rows changed.
    template <typename... Values>
    int run(const char* sql, const Values&... values) {
        (void)query(sql, values...).step();
        return changes();
    }

    void execute(const std::string& script);
    [[nodiscard]] bool in_transaction() const;
    /// The file's first bytes, unchecked, with zeros for any that are missing.
    [[nodiscard]] std::array<std::uint8_t, 100> file_header();
    /// Inside a transaction. Takes a lock, and gives a number that changes with each commit.
    [[nodiscard]] std::uint32_t commit_count();
    /// Inside a transaction.
    void verify(Depth depth);
    /// Sets up what `checked_vfs` needs, before the first table is made.
    void lay_out_pages();

    /// Throws unless the code means success.
    void check(int code);

private:
    Database() = default;
    void open(const char* name, int flags);
    [[nodiscard]] sqlite3_file& file();
    sqlite3_stmt* prepare(const char* sql);
    [[nodiscard]] int changes() const;

    struct Close {
        void operator()(sqlite3* handle) const;
        void operator()(sqlite3_stmt* statement) const;
    };

    std::unique_ptr<sqlite3, Close> handle_;
    std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace petal::store
