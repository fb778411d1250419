#include "store/schema.hpp"

#include <fmt/core.h>

namespace petal::store {
namespace {

constexpr std::uint32_t application_id = 0x5065746c;  // "Petl"

// What cannot be fetched again comes first, so that it lies at the start of the file and outlasts a
// truncation.
constexpr const char* tables = R"sql(
CREATE TABLE wallet (
    network TEXT NOT NULL, genesis BLOB NOT NULL, gap_limit INTEGER NOT NULL, rate REAL NOT NULL,
    coin_cap INTEGER NOT NULL, compact_only INTEGER NOT NULL, secret BLOB NOT NULL,
    tweak INTEGER NOT NULL, padding INTEGER NOT NULL, goal_rate REAL NOT NULL, founders INTEGER NOT NULL
) STRICT;
CREATE TABLE origin (
    id INTEGER PRIMARY KEY, height INTEGER, time INTEGER, anchor_height INTEGER NOT NULL, anchor_hash BLOB NOT NULL,
    anchor_time INTEGER NOT NULL, anchor_bits INTEGER NOT NULL, anchor_work BLOB NOT NULL, lowest_rate_sent REAL
) STRICT;
CREATE TABLE keychains (
    id INTEGER PRIMARY KEY, identity BLOB NOT NULL, descriptor TEXT NOT NULL, ranged INTEGER NOT NULL,
    change INTEGER NOT NULL, size INTEGER NOT NULL, goal INTEGER NOT NULL, used INTEGER NOT NULL,
    offered INTEGER NOT NULL
) STRICT;
CREATE UNIQUE INDEX keychains_by_identity ON keychains (identity);
CREATE INDEX ranged_keychains ON keychains (id) WHERE ranged;
CREATE TABLE broadcasts (
    sequence INTEGER PRIMARY KEY, txid BLOB NOT NULL UNIQUE, tx BLOB NOT NULL, time INTEGER NOT NULL,
    reach INTEGER NOT NULL, note TEXT NOT NULL, replaced INTEGER NOT NULL, rival BLOB, requests INTEGER NOT NULL,
    handed_to BLOB NOT NULL
) STRICT;

CREATE TABLE scripts (
    script BLOB PRIMARY KEY, keychain INTEGER NOT NULL, position INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE filter (scripts INTEGER NOT NULL, base BLOB NOT NULL, sent BLOB NOT NULL) STRICT;
CREATE TABLE scan (
    start INTEGER NOT NULL, rescan_due INTEGER NOT NULL, tip_height INTEGER NOT NULL, tip_hash BLOB NOT NULL,
    tip_time INTEGER NOT NULL, complete INTEGER NOT NULL, waiting_for TEXT NOT NULL, compact_from INTEGER,
    bytes INTEGER NOT NULL, blocks INTEGER NOT NULL, coverage BLOB NOT NULL
) STRICT;
CREATE TABLE headers (page INTEGER PRIMARY KEY, work_before BLOB NOT NULL, headers BLOB NOT NULL) STRICT;
CREATE TABLE filter_digests (height INTEGER PRIMARY KEY, digest INTEGER NOT NULL) STRICT;
CREATE TABLE blocks (height INTEGER PRIMARY KEY, hash BLOB NOT NULL) STRICT;

CREATE TABLE coins (
    txid BLOB, output INTEGER, height INTEGER NOT NULL, rank INTEGER NOT NULL, coinbase INTEGER NOT NULL,
    value INTEGER, script BLOB, spent_at INTEGER, spent_by BLOB, dropped_at INTEGER,
    carried_until INTEGER NOT NULL,
    PRIMARY KEY (txid, output)
) STRICT, WITHOUT ROWID;
CREATE INDEX coins_by_last_use ON coins (carried_until, height, rank, value);
CREATE INDEX own_unspent_coins ON coins (height, coinbase, value, script, spent_at)
    WHERE value IS NOT NULL AND spent_at IS NULL;
CREATE TABLE payments (txid BLOB PRIMARY KEY, height INTEGER NOT NULL, inputs BLOB NOT NULL) STRICT, WITHOUT ROWID;
CREATE INDEX payments_by_height ON payments (height);

CREATE TABLE history (
    height INTEGER, position INTEGER, txid BLOB, time INTEGER NOT NULL, amount INTEGER NOT NULL, fee INTEGER,
    evidence INTEGER NOT NULL,
    PRIMARY KEY (height, position, txid)
) STRICT, WITHOUT ROWID;
CREATE UNIQUE INDEX history_by_txid ON history (txid);
CREATE TABLE evidence (id INTEGER PRIMARY KEY, tx BLOB NOT NULL, proof BLOB NOT NULL) STRICT;

CREATE TABLE unconfirmed (
    sequence INTEGER PRIMARY KEY, txid BLOB NOT NULL UNIQUE, ours INTEGER NOT NULL, conflicted INTEGER NOT NULL,
    time INTEGER NOT NULL, amount INTEGER NOT NULL, fee INTEGER, source INTEGER NOT NULL,
    last_offered INTEGER NOT NULL, beaten_at INTEGER, retired INTEGER NOT NULL, inputs BLOB NOT NULL,
    tx BLOB NOT NULL
) STRICT;
CREATE TABLE address_book (id INTEGER PRIMARY KEY, book BLOB NOT NULL) STRICT;
)sql";

}  // namespace

void create_schema(Database& database) {
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                 format_version, tables));
}

void check_format(Database& database) {
    // The offsets are those of SQLite's file format.
    const std::array<std::uint8_t, 100> header = database.file_header();
    if (big_endian_at(header, 68) != application_id) throw damage("it does not start as a Petal wallet does");
    const std::uint32_t version = big_endian_at(header, 60);
    if (version > format_version) {
        throw Failure(
            ErrorCode::newer_format,
            fmt::format("the wallet has format {}, and this Petal reads only up to {}; use a newer Petal",
                        version, format_version));
    }
    if (version != format_version) throw damage("it names a format that never existed");
}

}  // namespace petal::store
