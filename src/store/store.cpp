// Transactions, and the records of the wallet as a whole: its settings, its scripts, its headers and its
// progress.
#include "store/store.hpp"

#include <algorithm>
#include <mutex>

#include <fmt/core.h>

#include "store/schema.hpp"

namespace petal::store {
namespace {

#define KEYCHAIN_COLUMNS "id, identity, descriptor, ranged, change, size, goal, used, offered"

std::vector<wallet::Keychain> read_keychains(Query rows) {
    std::vector<wallet::Keychain> keychains;
    while (rows.step()) {
        wallet::Keychain& k = keychains.emplace_back();
        rows.read_all(k.id, k.identity, k.descriptor, k.ranged, k.change, k.size, k.goal, k.used, k.offered);
    }
    return keychains;
}

}  // namespace

Store::Store(Database database, Access access, const PaymentRules& rules,
             std::optional<os::FileLock> turnstile)
    : database_(std::move(database)), access_(access), rules_(rules), turnstile_(std::move(turnstile)) {
    if (access_ == Access::read) return;
    // Without spilling, readers are shut out only while a commit is being written. EXTRA syncs the directory
    // once the journal is gone, without which a power cut could undo a commit.
    database_.execute("PRAGMA cache_spill = OFF; PRAGMA synchronous = EXTRA; PRAGMA temp_store = MEMORY");
}

Database& Store::database() {
    if (database_.in_transaction()) return database_;
    if (access_ == Access::read) {
        database_.run("BEGIN");
    } else {
        const auto turn = turnstile_ ? std::unique_lock(*turnstile_) : std::unique_lock<os::FileLock>();
        database_.run("BEGIN IMMEDIATE");
    }
    return database_;
}

void Store::fit_cache() {
    constexpr std::uint32_t least_kilobytes = 2'000;
    constexpr std::uint32_t most_kilobytes = 24'000;
    constexpr std::uint32_t scripts_per_kilobyte = 8;
    database().execute(
        fmt::format("PRAGMA cache_size = -{}",
                    std::min(least_kilobytes + script_count() / scripts_per_kilobyte, most_kilobytes)));
}

void Store::commit() {
    if (database_.in_transaction()) database_.run("COMMIT");
}

void Store::roll_back() {
    if (database_.in_transaction()) database_.run("ROLLBACK");
}

void Store::initialise(const NetworkId& network, const wallet::Settings& settings,
                       const scan::ScanState& state) {
    database_.lay_out_pages();
    create_schema(database());
    database().run("INSERT INTO wallet VALUES (?, ?, ?, ?, ?, ?, ?, 0, 0, 0, 0)", network.name,
                   network.genesis, settings.gap_limit, settings.privacy.rate, settings.privacy.coin_cap,
                   settings.privacy.compact_only, ByteView(settings.secret.bytes()));
    database().run("INSERT INTO filter VALUES (0, x'', x'')");
    put_scan_state(state);
}

NetworkId Store::network() {
    NetworkId id;
    database().query("SELECT network, genesis FROM wallet").row().read_all(id.name, id.genesis);
    return id;
}

wallet::Settings Store::settings() {
    Query row = database().query("SELECT gap_limit, rate, coin_cap, compact_only, secret FROM wallet");
    row.row();
    return {row.next<std::uint32_t>(),
            {row.next<double>(), row.next<std::uint32_t>(), row.next<bool>()},
            privacy::Secret(row.next<Hash256>())};
}

void Store::put_privacy(const Privacy& setting) {
    database().run("UPDATE wallet SET rate = ?, coin_cap = ?, compact_only = ?", setting.rate,
                   setting.coin_cap, setting.compact_only);
}

scan::ScanState Store::origin() {
    scan::ScanState state;
    Anchor& anchor = state.anchor;
    database()
        .query(
            "SELECT height, time, anchor_height, anchor_hash, anchor_time, anchor_bits, anchor_work, "
            "lowest_rate_sent FROM origin")
        .row()
        .read_all(state.origin.height, state.origin.time, anchor.height, anchor.hash, anchor.time,
                  anchor.bits, anchor.work.bytes, state.exposure.lowest_rate_sent);
    state.restart_at(anchor);
    return state;
}

scan::ScanState Store::scan_state() {
    scan::ScanState state = origin();
    Bytes coverage;
    database()
        .query("SELECT * FROM scan")
        .row()
        .read_all(state.start, state.rescan_due, state.tip.height, state.tip.hash, state.tip_time,
                  state.complete, state.waiting_for, state.unfiltered_from, state.exposure.bytes,
                  state.exposure.blocks, coverage);
    Reader reader(coverage);
    state.coverage = scan::Coverage::read(reader);
    if (!reader.finished()) throw damage("the scan's progress does not decode");
    Query run = database().query("SELECT mode, last_synced, received, sent FROM last_run");
    state.mode = static_cast<ScanMode>(run.row().next<int>());
    run.read_all(state.last_synced, state.traffic.received, state.traffic.sent);
    return state;
}

void Store::put_scan_state(const scan::ScanState& state) {
    // SQLite writes nothing for an update that changes nothing, which leaves the page of the origin
    // undisturbed.
    const Anchor& anchor = state.anchor;
    database().run(
        "INSERT INTO origin VALUES (1, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8) ON CONFLICT DO UPDATE SET "
        "(height, time, anchor_height, anchor_hash, anchor_time, anchor_bits, anchor_work, lowest_rate_sent) "
        "= (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)",
        state.origin.height, state.origin.time, anchor.height, anchor.hash, anchor.time, anchor.bits,
        ByteView(anchor.work.bytes), state.exposure.lowest_rate_sent);
    Bytes coverage;
    Writer writer(coverage);
    state.coverage.write(writer);
    database().run("DELETE FROM scan");
    database().run("INSERT INTO scan VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", state.start, state.rescan_due,
                   state.tip.height, state.tip.hash, state.tip_time, state.complete, state.waiting_for,
                   state.unfiltered_from, state.exposure.bytes, state.exposure.blocks, coverage);
    database().run("REPLACE INTO last_run VALUES (1, ?, ?, ?, ?)", static_cast<int>(state.mode),
                   state.last_synced, state.traffic.received, state.traffic.sent);
}

std::optional<std::int64_t> Store::filter_digest(Height height) {
    Query row = database().query("SELECT digest FROM filter_digests WHERE height = ?", height);
    return row.step() ? std::optional(row.next<std::int64_t>()) : std::nullopt;
}

void Store::put_filter_digest(Height height, std::int64_t digest) {
    database().run("REPLACE INTO filter_digests VALUES (?, ?)", height, digest);
}

Bytes Store::address_book() {
    Query row = database().query("SELECT book FROM address_book");
    return row.step() ? row.next<Bytes>() : Bytes{};
}

void Store::put_address_book(ByteView book) {
    database().run("REPLACE INTO address_book VALUES (1, ?)", book);
}

chain::HeaderPage Store::read_page(std::int32_t index) {
    chain::HeaderPage page;
    Bytes headers;
    database()
        .query("SELECT work_before, headers FROM headers WHERE page = ?", index)
        .row()
        .read_all(page.work_before.bytes, headers);
    page.headers.resize(headers.size() / BlockHeader::size);
    Reader reader(headers);
    for (BlockHeader& header : page.headers) header = BlockHeader::read(reader);
    return page;
}

void Store::write_page(std::int32_t index, const chain::HeaderPage& page) {
    Bytes headers;
    headers.reserve(page.headers.size() * BlockHeader::size);
    for (const BlockHeader& header : page.headers) Writer(headers).bytes(header.encode());
    database().run("REPLACE INTO headers VALUES (?, ?, ?)", index, ByteView(page.work_before.bytes), headers);
}

void Store::erase_pages_from(std::int32_t index) {
    database().run("DELETE FROM headers WHERE page >= ?", index);
}

std::int32_t Store::page_count() {
    return database().query("SELECT ifnull(max(page) + 1, 0) FROM headers").row().next<std::int32_t>();
}

wallet::FilterRecipe Store::recipe() {
    wallet::FilterRecipe r;
    database()
        .query("SELECT tweak, padding, goal_rate, founders FROM wallet")
        .row()
        .read_all(r.tweak, r.padding, r.goal_rate, r.founders);
    return r;
}

wallet::FilterRecord Store::filter() {
    const wallet::FilterRecipe made = recipe();
    Query row = database().query("SELECT base, sent FROM filter");
    Result<BloomFilter> base = BloomFilter::decode(row.row().next<Bytes>());
    if (!base) throw damage("the filter does not decode");
    return {{std::move(*base), made.padding}, made.goal_rate, made.founders, row.next<Bytes>()};
}

void Store::put_filter(const wallet::FilterRecord& record) {
    database().run("UPDATE filter SET base = ?, sent = ?", record.base.filter.encode(), record.sent);
    database().run("UPDATE wallet SET tweak = ?, padding = ?, goal_rate = ?, founders = ?",
                   record.base.filter.tweak(), record.base.padding, record.goal_rate, record.founders);
}

std::optional<std::int64_t> Store::add_keychain(const wallet::Keychain& keychain) {
    const ByteView identity = keychain.identity;
    if (database().run("UPDATE keychains SET used = max(used, ?) WHERE identity = ?", keychain.used,
                       identity) > 0) {
        return std::nullopt;
    }
    database().run("INSERT INTO keychains VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", identity,
                   keychain.descriptor, keychain.ranged, keychain.change, keychain.size, keychain.goal,
                   keychain.used, keychain.offered);
    return database().query("SELECT last_insert_rowid()").row().next<std::int64_t>();
}

std::vector<wallet::Keychain> Store::all_keychains() {
    return read_keychains(database().query("SELECT " KEYCHAIN_COLUMNS " FROM keychains ORDER BY id"));
}

wallet::Keychain Store::keychain(std::int64_t id) {
    const std::vector<wallet::Keychain> found =
        read_keychains(database().query("SELECT " KEYCHAIN_COLUMNS " FROM keychains WHERE id = ?", id));
    if (found.empty()) throw damage("a script has no descriptor");
    return found.front();
}

std::vector<wallet::Keychain> Store::ranged_keychains() {
    return read_keychains(
        database().query("SELECT " KEYCHAIN_COLUMNS " FROM keychains WHERE ranged ORDER BY id"));
}

wallet::Keychain Store::receiving_keychain() {
    const std::vector<wallet::Keychain> best = read_keychains(database().query(
        "SELECT " KEYCHAIN_COLUMNS
        " FROM keychains ORDER BY NOT ranged, change, NOT ranged AND used + offered > 0, id LIMIT 1"));
    if (best.empty()) throw damage("it has no descriptor");
    return best.front();
}

void Store::set_range(std::int64_t keychain, std::uint32_t size, std::uint32_t goal) {
    database().run("UPDATE keychains SET size = ?, goal = ? WHERE id = ?", size, goal, keychain);
}

bool Store::note_used(wallet::ScriptOrigin origin) {
    return database().run("UPDATE keychains SET used = ?1 + 1 WHERE id = ?2 AND used <= ?1", origin.index,
                          origin.keychain) > 0;
}

void Store::note_offered(wallet::ScriptOrigin origin) {
    database().run("UPDATE keychains SET offered = ?1 + 1 WHERE id = ?2 AND offered <= ?1", origin.index,
                   origin.keychain);
}

void Store::add_scripts(std::vector<wallet::WatchedScript> scripts) {
    // In key order, each insert lands on the page of the one before.
    std::stable_sort(scripts.begin(), scripts.end(),
                     [](const auto& a, const auto& b) { return a.script < b.script; });
    int added = 0;
    std::size_t done = 0;
    for (const wallet::WatchedScript& watched : scripts) {
        // A repair has this many. A sync's slice of growth has not, so it is never cut short of its commit.
        if (++done % 32'768 == 0) Interruption::throw_if_requested();
        const wallet::ScriptOrigin& origin = watched.origin;
        if (database().run("INSERT OR IGNORE INTO scripts VALUES (?, ?, ?)", watched.script, origin.keychain,
                           origin.index) > 0) {
            ++added;
            continue;
        }
        database().run(
            "UPDATE scripts SET keychain = ?2, position = ?3 WHERE script = ?1 "
            "AND NOT (SELECT ranged FROM keychains WHERE id = scripts.keychain)",
            watched.script, origin.keychain, origin.index);
    }
    database().run("UPDATE filter SET scripts = scripts + ?", added);
    fit_cache();
}

void Store::for_each_script(const std::function<void(ByteView)>& visit) {
    for (Query rows = database().query("SELECT script FROM scripts"); rows.step();) visit(rows.next<Bytes>());
}

std::uint32_t Store::script_count() {
    return database().query("SELECT scripts FROM filter").row().next<std::uint32_t>();
}

std::optional<wallet::ScriptOrigin> Store::find_script(ByteView script) {
    Query row = database().query("SELECT keychain, position FROM scripts WHERE script = ?", script);
    if (!row.step()) return std::nullopt;
    return wallet::ScriptOrigin{row.next<std::int64_t>(), row.next<std::uint32_t>()};
}

}  // namespace petal::store
