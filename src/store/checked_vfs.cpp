#include "store/checked_vfs.hpp"

#include <algorithm>
#include <cerrno>
#include <new>
#include <optional>
#include <utility>

#include <sqlite3.h>

#include "base/codec.hpp"
#include "base/interruption.hpp"
#include "crypto/hash.hpp"

namespace petal::store {
namespace {

using Page = std::array<std::uint8_t, page_size>;

constexpr int number_offset = page_size - page_trailer_size;
constexpr int checksum_offset = number_offset + 4;
constexpr int seal_offset = checksum_offset + 8;

// From SQLite's file format.
constexpr int page_count_offset = 28;
/// It holds the bytes that are locked, and is never written.
constexpr std::int64_t lock_page = (1 << 30) / page_size;

/// Writing this much at once takes a third of the system's time for as many single pages.
constexpr std::size_t gathered_bytes = std::size_t{16} * page_size;

/// The commit that is being written.
struct Commit {
    std::uint64_t seal = 0;
    std::int64_t pages_before = 0;
    /// Consecutive pages that are yet to be written. They lie past the old end, so nothing reads them before
    /// the sync, and a rollback can do without them.
    Bytes gathered;
    sqlite3_int64 gathered_offset = 0;
};

/// Follows the system layer's own file object. Only a few of its methods are replaced, so the rest need no
/// wrappers.
struct Extension {
    sqlite3_io_methods methods;
    const sqlite3_io_methods* inner;
    /// For a journal, the file that it belongs to.
    sqlite3_file* database;
    std::optional<Commit> commit;
};

sqlite3_vfs* system_vfs = nullptr;

std::size_t extension_offset() {
    return (system_vfs->szOsFile + alignof(Extension) - 1) / alignof(Extension) * alignof(Extension);
}

Extension& extension_of(sqlite3_file* file) {
    return *reinterpret_cast<Extension*>(reinterpret_cast<char*>(file) + extension_offset());
}

thread_local int write_error = 0;

int noting_error(int result) {
    if (result != SQLITE_OK && write_error == 0) write_error = errno;
    return result;
}

int write_through(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
    return noting_error(extension_of(file).inner->xWrite(file, buffer, size, offset));
}

int sync_through(sqlite3_file* file, int flags) {
    return noting_error(extension_of(file).inner->xSync(file, flags));
}

template <typename T>
T field(const void* page, int offset) {
    T value{};
    std::memcpy(&value, static_cast<const char*>(page) + offset, sizeof value);
    return value;
}

template <typename T>
void set_field(void* page, int offset, T value) {
    std::memcpy(static_cast<char*>(page) + offset, &value, sizeof value);
}

std::int64_t page_count(const void* first_page) {
    return big_endian_at({static_cast<const std::uint8_t*>(first_page), page_size}, page_count_offset);
}

std::uint64_t checksum_of(const void* page) {
    const Hash256 hash = crypto::sha256(ByteView(static_cast<const std::uint8_t*>(page), checksum_offset));
    return field<std::uint64_t>(hash.data(), 0);
}

bool intact(const void* page) {
    return field<std::uint64_t>(page, checksum_offset) == checksum_of(page);
}

bool in_place(const void* page, sqlite3_int64 offset) {
    return field<std::uint32_t>(page, number_offset) == offset / page_size;
}

/// Takes the checksums that these pages have on disk off the sum.
int subtract_checksums(sqlite3_file* file, std::int64_t first, std::int64_t end, std::uint64_t& sum) {
    for (std::int64_t page = first; page < end; ++page) {
        if (page == lock_page) continue;
        std::uint64_t checksum = 0;
        const int result = extension_of(file).inner->xRead(file, &checksum, sizeof checksum,
                                                           page * page_size + checksum_offset);
        if (result != SQLITE_OK) return result == SQLITE_IOERR_SHORT_READ ? SQLITE_IOERR_DATA : result;
        sum -= checksum;
    }
    return SQLITE_OK;
}

int read_database(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
    const int result = extension_of(file).inner->xRead(file, buffer, size, offset);
    if (size != page_size) return result;
    // SQLite takes a file that ends early for zeros. That is right only past the committed pages, which it
    // reads when auto-vacuum moves a page aside for a new table's root.
    if (result == SQLITE_IOERR_SHORT_READ && offset > 0) {
        Page first{};
        const bool past_end = read_database(file, first.data(), page_size, 0) == SQLITE_OK &&
                              offset / page_size >= page_count(first.data());
        return past_end ? result : SQLITE_IOERR_DATA;
    }
    if (result != SQLITE_OK) return result;
    return in_place(buffer, offset) && intact(buffer) ? SQLITE_OK : SQLITE_IOERR_DATA;
}

int begin_commit(sqlite3_file* file, const void* first_page) {
    Extension& extension = extension_of(file);
    Page before{};
    const int result = extension.inner->xRead(file, before.data(), page_size, 0);
    if (result != SQLITE_OK && result != SQLITE_IOERR_SHORT_READ) return result;
    Commit& commit = extension.commit.emplace(
        Commit{field<std::uint64_t>(before.data(), seal_offset), page_count(before.data())});
    // SQLite cuts the file short only once the commit is over.
    return subtract_checksums(file, page_count(first_page), commit.pages_before, commit.seal);
}

int write_gathered(sqlite3_file* file, Commit& commit) {
    if (commit.gathered.empty()) return SQLITE_OK;
    const int result = write_through(file, commit.gathered.data(), static_cast<int>(commit.gathered.size()),
                                     commit.gathered_offset);
    commit.gathered.clear();
    return result;
}

int gather(sqlite3_file* file, Commit& commit, ByteView page, sqlite3_int64 offset) {
    if (commit.gathered.size() == gathered_bytes ||
        offset != commit.gathered_offset + std::ssize(commit.gathered)) {
        if (const int result = write_gathered(file, commit); result != SQLITE_OK) return result;
        commit.gathered_offset = offset;
    }
    try {
        commit.gathered.insert(commit.gathered.end(), page.begin(), page.end());
    } catch (const std::bad_alloc&) {
        return SQLITE_IOERR_NOMEM;
    }
    return SQLITE_OK;
}

/// Stamps SQLite's own copy, whose reserved bytes are ours, since that is what it later writes to the
/// journal.
int write_committed(sqlite3_file* file, Commit& commit, void* page, sqlite3_int64 offset) {
    const std::int64_t number = offset / page_size;
    const int result =
        subtract_checksums(file, number, std::min(number + 1, commit.pages_before), commit.seal);
    if (result != SQLITE_OK) return result;
    set_field(page, number_offset, static_cast<std::uint32_t>(number));
    set_field(page, checksum_offset, checksum_of(page));
    commit.seal += field<std::uint64_t>(page, checksum_offset);
    if (number == 0 || number < commit.pages_before) return write_through(file, page, page_size, offset);
    return gather(file, commit, {static_cast<const std::uint8_t*>(page), page_size}, offset);
}

int write_database(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
    Extension& extension = extension_of(file);
    // Only a damaged journal asks for a write that is not of a page, or that puts one back in another's
    // place. Leaving it out can at worst break the seal.
    if (size != page_size) return SQLITE_OK;

    int result = SQLITE_OK;
    if (offset == 0) {
        // Every commit starts by writing the first page, with a new change counter.
        extension.commit.reset();
        if (!intact(buffer)) result = begin_commit(file, buffer);
    }
    if (result == SQLITE_OK && extension.commit) {
        result = write_committed(file, *extension.commit, const_cast<void*>(buffer), offset);
    } else if (result == SQLITE_OK && in_place(buffer, offset) && intact(buffer)) {
        result = write_through(file, buffer, size, offset);
    }
    if (result != SQLITE_OK) extension.commit.reset();
    return result;
}

int sync_database(sqlite3_file* file, int flags) {
    Extension& extension = extension_of(file);
    if (std::optional<Commit> commit = std::exchange(extension.commit, std::nullopt)) {
        int result = write_gathered(file, *commit);
        if (result == SQLITE_OK)
            result = write_through(file, &commit->seal, sizeof commit->seal, seal_offset);
        if (result != SQLITE_OK) return result;
    }
    return sync_through(file, flags);
}

int close_database(sqlite3_file* file) {
    Extension& extension = extension_of(file);
    extension.commit.reset();
    return extension.inner->xClose(file);
}

/// Once a repair has replaced the file, the journal of that name is the new file's, and not to be played
/// back.
int check_reserved_lock(sqlite3_file* file, int* reserved) {
    const sqlite3_io_methods& inner = *extension_of(file).inner;
    *reserved = 0;
    inner.xFileControl(file, SQLITE_FCNTL_HAS_MOVED, reserved);
    return *reserved != 0 ? SQLITE_OK : inner.xCheckReservedLock(file, reserved);
}

/// Playback ends at a damaged page as it would at the journal's end. The seal tells whether it went far
/// enough.
int read_journal(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
    const int result = extension_of(file).inner->xRead(file, buffer, size, offset);
    return result == SQLITE_OK && size == page_size && !intact(buffer) ? SQLITE_IOERR_SHORT_READ : result;
}

/// SQLite's copy of the first page may lack the seal, which was written after it.
int write_journal(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
    const Extension& extension = extension_of(file);
    if (size != page_size || !in_place(buffer, 0) || !intact(buffer)) {
        return write_through(file, buffer, size, offset);
    }
    Page sealed{};
    const int result = read_database(extension.database, sealed.data(), page_size, 0);
    return result != SQLITE_OK ? result : write_through(file, sealed.data(), size, offset);
}

int open_checked(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* out_flags) {
    const int result = system_vfs->xOpen(system_vfs, name, file, flags, out_flags);
    if (result != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL)) == 0) return result;
    Extension& extension = *new (&extension_of(file)) Extension{*file->pMethods, file->pMethods, nullptr, {}};
    sqlite3_io_methods& methods = extension.methods;
    methods.iVersion = 1;  // No write-ahead log and no mapping: both would go round the checks.
    if ((flags & SQLITE_OPEN_MAIN_JOURNAL) != 0) {
        extension.database = sqlite3_database_file_object(name);
        methods.xRead = read_journal;
        methods.xWrite = write_journal;
        methods.xSync = sync_through;
    } else {
        methods.xClose = close_database;
        methods.xRead = read_database;
        methods.xWrite = write_database;
        methods.xSync = sync_database;
        methods.xCheckReservedLock = check_reserved_lock;
    }
    file->pMethods = &methods;
    return SQLITE_OK;
}

}  // namespace

std::uint32_t big_endian_at(ByteView bytes, std::size_t offset) {
    std::uint32_t value = 0;
    for (const std::uint8_t byte : bytes.subspan(offset, 4)) value = value << 8 | byte;
    return value;
}

const char* checked_vfs() {
    static sqlite3_vfs layer;
    static const char* const name = [] {
        system_vfs = sqlite3_vfs_find(nullptr);
        layer = *system_vfs;
        layer.zName = "petal-checked";
        layer.szOsFile = static_cast<int>(extension_offset() + sizeof(Extension));
        layer.xOpen = open_checked;
        sqlite3_vfs_register(&layer, 0);
        return layer.zName;
    }();
    return name;
}

int take_write_error() {
    return std::exchange(write_error, 0);
}

int check_file(sqlite3_file& file, Depth depth) {
    Page page{};
    int result = read_database(&file, page.data(), page_size, 0);
    const std::int64_t pages = page_count(page.data());
    auto rest = field<std::uint64_t>(page.data(), seal_offset);
    if (depth == Depth::seal) {
        constexpr std::int64_t slice = 1024;
        for (std::int64_t i = 0; i < pages && result == SQLITE_OK; i += slice) {
            if (Interruption::requested()) return SQLITE_INTERRUPT;
            result = subtract_checksums(&file, i, std::min(i + slice, pages), rest);
        }
    } else {
        for (std::int64_t i = 0; i < pages && result == SQLITE_OK; ++i) {
            if (Interruption::requested()) return SQLITE_INTERRUPT;
            if (i == lock_page) continue;
            result = read_database(&file, page.data(), page_size, i * page_size);
            rest -= field<std::uint64_t>(page.data(), checksum_offset);
        }
    }
    const bool broken = result == SQLITE_IOERR_SHORT_READ || (result == SQLITE_OK && rest != 0);
    return broken ? SQLITE_IOERR_DATA : result;
}

}  // namespace petal::store
