// The store's record of who has been told what.
#include "store/store.hpp"

namespace petal::store {
namespace {

void merge_disclosure(Database& database, const Disclosure& told) {
    database.run(
        "INSERT INTO disclosures VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET "
        "filter_rate = coalesce(min(filter_rate, ?3), filter_rate, ?3), "
        "matched_blocks = matched_blocks + ?4, last_told = max(last_told, ?5)",
        told.peer, told.named, told.filter_rate, told.matched_blocks, told.last_told);
}

Disclosure read_disclosure(Query& row) {
    Disclosure told;
    row.read_all(told.peer, told.named, told.filter_rate, told.matched_blocks, told.last_told);
    return told;
}

}  // namespace

void Store::add_disclosure(const Disclosure& told) {
    merge_disclosure(database(), told);
    while (database().query("SELECT count(*) FROM disclosures").row().next<std::size_t>() > max_disclosures) {
        Disclosure oldest = read_disclosure(
            database().query("SELECT * FROM disclosures WHERE peer != '' ORDER BY last_told LIMIT 1").row());
        database().run("DELETE FROM disclosures WHERE peer = ? AND named = ?", oldest.peer, oldest.named);
        oldest.peer.clear();
        merge_disclosure(database(), oldest);
    }
}

std::vector<Disclosure> Store::disclosures() {
    std::vector<Disclosure> all;
    for (Query rows = database().query("SELECT * FROM disclosures ORDER BY last_told DESC, peer, named");
         rows.step();) {
        all.push_back(read_disclosure(rows));
    }
    return all;
}

}  // namespace petal::store
