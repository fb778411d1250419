#include "store/schema.hpp"

#include <array>
#include <span>
#include <string_view>

#include <fmt/core.h>

#include "petal/privacy.hpp"

namespace petal::store {
namespace {

constexpr std::uint32_t application_id = 0x5065746c;  // "Petl"

// What cannot be fetched again comes first, so that it lies at the start of the file and outlasts a
// truncation.
constexpr const char* format_1_tables = R"sql(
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

/// What a format adds to the one before. A new wallet is laid out by the same statements, so the two cannot
/// differ.
struct Upgrade {
    /// Each as it follows `CREATE TABLE`.
    std::span<const std::string_view> new_tables;
    /// The older tables whose rows the conversions change. They are copied whole if the file is read-only.
    std::span<const std::string_view> changed_tables;
    /// Touches only the tables that a repair needs, and the new ones.
    void (*convert_vital)(Database&);
    void (*convert_rest)(Database&);
};

constexpr auto format_2_tables = std::to_array<std::string_view>({
    R"sql(disclosures (
    peer TEXT, named INTEGER, filter_rate REAL, matched_blocks INTEGER NOT NULL, last_told INTEGER NOT NULL,
    PRIMARY KEY (peer, named)
) STRICT, WITHOUT ROWID)sql",
    R"sql(last_run (
    id INTEGER PRIMARY KEY, mode INTEGER NOT NULL, last_synced INTEGER, received INTEGER NOT NULL,
    sent INTEGER NOT NULL
) STRICT)sql",
});
constexpr auto format_2_changes = std::to_array<std::string_view>({"wallet"});

void convert_vital_to_format_2(Database& database) {
    // `balanced` was the default, and the file does not say whether anybody chose it.
    database.run("UPDATE wallet SET rate = ? WHERE rate = ? AND coin_cap = 2000 AND NOT compact_only",
                 Privacy::unchosen, 1e-4);
    // Nor does it say who was sent the filter, or when.
    database.run(
        "INSERT INTO disclosures SELECT '', FALSE, lowest_rate_sent, 0, 0 FROM origin "
        "WHERE lowest_rate_sent IS NOT NULL");
}

void convert_rest_to_format_2(Database& database) {
    database.run("INSERT INTO last_run SELECT 1, iif(compact_from IS NULL, ?, ?), NULL, 0, 0 FROM scan",
                 static_cast<int>(ScanMode::bloom), static_cast<int>(ScanMode::compact));
}

constexpr std::array<Upgrade, format_version - 1> upgrades{{
    {format_2_tables, format_2_changes, convert_vital_to_format_2, convert_rest_to_format_2},
}};

std::span<const Upgrade> upgrades_from(std::uint32_t version) {
    return std::span(upgrades).subspan(version - 1);
}

void create_tables(Database& database, const Upgrade& upgrade, std::string_view schema) {
    for (const std::string_view table : upgrade.new_tables)
        database.execute(fmt::format("CREATE TABLE {}{}", schema, table));
}

std::uint32_t known_format(std::uint32_t version) {
    if (version > format_version) {
        throw Failure(
            ErrorCode::newer_format,
            fmt::format("the wallet has format {}, and this Petal reads only up to {}; use a newer Petal",
                        version, format_version));
    }
    if (version == 0) throw damage("it names a format that never existed");
    return version;
}

// A new table's root takes the place of one of the schema's pages, which SQLite moves to the nearest free
// page, or else to the end of the file, where any truncation would put the wallet beyond repair. These rows
// were written first, so taking them out for a moment frees pages near the start.
constexpr const char* free_early_pages = R"sql(
CREATE TEMP TABLE early_scripts AS SELECT * FROM scripts ORDER BY script LIMIT 2000;
CREATE TEMP TABLE early_filter AS SELECT * FROM filter;
DELETE FROM scripts WHERE script IN (SELECT script FROM early_scripts);
DELETE FROM filter;
)sql";
constexpr const char* refill_early_pages = R"sql(
INSERT INTO scripts SELECT * FROM early_scripts;
INSERT INTO filter SELECT * FROM early_filter;
DROP TABLE early_scripts;
DROP TABLE early_filter;
)sql";

}  // namespace

void create_schema(Database& database) {
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}", application_id,
                                 format_version, format_1_tables));
    for (const Upgrade& upgrade : upgrades) create_tables(database, upgrade, "");
}

void check_format(Database& database) {
    // The offsets are those of SQLite's file format.
    const std::array<std::uint8_t, 100> header = database.file_header();
    if (big_endian_at(header, 68) != application_id) throw damage("it does not start as a Petal wallet does");
    known_format(big_endian_at(header, 60));
}

std::uint32_t format_of(Database& database) {
    return known_format(database.query("PRAGMA user_version").row().next<std::uint32_t>());
}

void migrate(Database& database) {
    const std::span<const Upgrade> due = upgrades_from(format_of(database));
    if (due.empty()) return;
    for (const Upgrade& upgrade : due) {
        database.execute(free_early_pages);
        create_tables(database, upgrade, "");
        database.execute(refill_early_pages);
        upgrade.convert_vital(database);
        upgrade.convert_rest(database);
    }
    database.execute(fmt::format("PRAGMA user_version = {}", format_version));
}

void imitate_migration(Database& database, Extent extent) {
    const std::span<const Upgrade> due = upgrades_from(format_of(database));
    if (due.empty()) return;
    database.execute("PRAGMA temp_store = MEMORY");
    for (const Upgrade& upgrade : due) {
        // A temporary table hides the file's own of that name.
        for (const std::string_view table : upgrade.changed_tables)
            database.execute(fmt::format("CREATE TEMP TABLE IF NOT EXISTS {0} AS SELECT * FROM {0}", table));
        create_tables(database, upgrade, "temp.");
        upgrade.convert_vital(database);
        if (extent == Extent::everything) upgrade.convert_rest(database);
    }
}

}  // namespace petal::store
