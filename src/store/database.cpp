#include "store/database.hpp"

#include <algorithm>
#include <system_error>
#include <thread>
#include <utility>

#include <fmt/core.h>
#include <sqlite3.h>

namespace petal::store {
namespace {

/// Locks are held for a commit or a query, so a wait is short. SQLite's own handler sleeps up to 100 ms at a
/// time.
int wait_for_lock(void*, int attempts) {
    constexpr int max_attempts = 30'000;
    if (Interruption::out_of_patience()) return 0;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    return attempts < max_attempts ? 1 : 0;
}

}  // namespace

Query::Query(Query&& other) noexcept
    : database_(other.database_),
      statement_(std::exchange(other.statement_, nullptr)),
      bound_(other.bound_) {}

Query::~Query() {
    if (statement_ == nullptr) return;
    sqlite3_reset(statement_);
    sqlite3_clear_bindings(statement_);
}

bool Query::step() {
    column_ = 0;
    const int code = sqlite3_step(statement_);
    if (code != SQLITE_ROW && code != SQLITE_DONE) database_.check(code);
    return code == SQLITE_ROW;
}

Query& Query::row() {
    if (!step()) throw damage("a record is missing");
    return *this;
}

void Query::bind(ByteView value) {
    // A null pointer would bind NULL.
    const void* data = value.empty() ? static_cast<const void*>("") : value.data();
    database_.check(sqlite3_bind_blob64(statement_, ++bound_, data, value.size(), SQLITE_TRANSIENT));
}

void Query::bind(const std::string& value) {
    database_.check(
        sqlite3_bind_text64(statement_, ++bound_, value.data(), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Query::bind(double value) {
    database_.check(sqlite3_bind_double(statement_, ++bound_, value));
}

void Query::bind_integer(std::int64_t value) {
    database_.check(sqlite3_bind_int64(statement_, ++bound_, value));
}

std::int64_t Query::read_integer() {
    return sqlite3_column_int64(statement_, column_++);
}

bool Query::skip_null() {
    const bool null = sqlite3_column_type(statement_, column_) == SQLITE_NULL;
    if (null) ++column_;
    return null;
}

ByteView Query::read_blob() {
    const auto* data = static_cast<const std::uint8_t*>(sqlite3_column_blob(statement_, column_));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column_++))};
}

void Query::read(Bytes& value) {
    const ByteView blob = read_blob();
    value.assign(blob.begin(), blob.end());
}

void Query::read(Hash256& value) {
    const ByteView blob = read_blob();
    if (blob.size() != value.size()) throw damage("a hash has the wrong size");
    std::copy(blob.begin(), blob.end(), value.begin());
}

void Query::read(std::string& value) {
    const ByteView blob = read_blob();
    value.assign(blob.begin(), blob.end());
}

void Query::read(double& value) {
    value = sqlite3_column_double(statement_, column_++);
}

void Database::Close::operator()(sqlite3* handle) const {
    sqlite3_close_v2(handle);
}

void Database::Close::operator()(sqlite3_stmt* statement) const {
    sqlite3_finalize(statement);
}

Database::Database(const std::filesystem::path& file) {
    // A relative name could be taken for a URI.
    open(std::filesystem::absolute(file).c_str(), 0);
}

Database Database::in_memory() {
    Database database;
    database.open(":memory:", SQLITE_OPEN_CREATE);
    return database;
}

void Database::open(const char* name, int flags) {
    sqlite3* handle = nullptr;
    const int code = sqlite3_open_v2(
        name, &handle, flags | SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_EXRESCODE,
        checked_vfs());
    handle_.reset(handle);
    check(code);
    sqlite3_busy_handler(handle, wait_for_lock, nullptr);
}

sqlite3_stmt* Database::prepare(const char* sql) {
    auto& cached = statements_[sql];
    if (!cached) {
        sqlite3_stmt* statement = nullptr;
        check(sqlite3_prepare_v3(handle_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
        cached.reset(statement);
    }
    return cached.get();
}

void Database::execute(const std::string& script) {
    check(sqlite3_exec(handle_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

bool Database::in_transaction() const {
    return sqlite3_get_autocommit(handle_.get()) == 0;
}

int Database::changes() const {
    return sqlite3_changes(handle_.get());
}

// Raw reads go through SQLite's descriptor: closing one of our own would release the locks of every
// connection in this process.
sqlite3_file& Database::file() {
    sqlite3_file* file = nullptr;
    check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file)));
    return *file;
}

std::array<std::uint8_t, 100> Database::file_header() {
    std::array<std::uint8_t, 100> header{};
    const int code = file().pMethods->xRead(&file(), header.data(), static_cast<int>(header.size()), 0);
    if (code != SQLITE_IOERR_SHORT_READ) check(code);
    return header;
}

std::uint32_t Database::commit_count() {
    run("PRAGMA page_count");  // It reads the file, which plays back any journal that a crash has left.
    return big_endian_at(file_header(), 24);
}

void Database::verify(Depth depth) {
    (void)commit_count();
    const int result = check_file(file(), depth);
    if (result == SQLITE_INTERRUPT) throw Interrupted();
    check(result);
}

void Database::lay_out_pages() {
    execute(fmt::format("PRAGMA page_size = {}", page_size));
    int size = page_trailer_size;
    check(sqlite3_file_control(handle_.get(), "main", SQLITE_FCNTL_RESERVE_BYTES, &size));
    execute("PRAGMA auto_vacuum = FULL");
}

void Database::check(int code) {
    if (code == SQLITE_OK) return;
    const int write_errno = take_write_error();
    if (code == SQLITE_IOERR_DATA) throw damage("it fails its checksums");
    const std::string detail = printable(sqlite3_errmsg(handle_.get()));
    // In a salvage, SQLite passes over any part of the schema that it cannot read.
    if (detail.starts_with("no such table")) throw damage(detail);
    switch (code & 0xff) {
        case SQLITE_NOMEM:
            throw std::bad_alloc();
        case SQLITE_CORRUPT:
        case SQLITE_NOTADB:
            throw damage(detail);
        case SQLITE_BUSY:
            throw Failure(ErrorCode::busy, "another program has kept the wallet's file locked for 30 s");
        case SQLITE_FULL:
            throw Failure(ErrorCode::storage,
                          "the disk is full; free some space and try again, as nothing is lost");
        default:
            break;
    }
    const int system_error = write_errno != 0 ? write_errno : sqlite3_system_errno(handle_.get());
    const bool from_system =
        system_error != 0 && ((code & 0xff) == SQLITE_IOERR || (code & 0xff) == SQLITE_CANTOPEN);
    throw Failure(ErrorCode::storage,
                  fmt::format("cannot use the wallet's file: {}{}", detail,
                              from_system ? " (" + std::generic_category().message(system_error) + ")" : ""));
}

}  // namespace petal::store
