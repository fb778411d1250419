#include "store/checked_vfs.hpp"

#include <cstring>

#include <sqlite3.h>

#include "crypto/hash.hpp"

namespace petal::store {
namespace {

constexpr std::size_t checksum_size = 8;
constexpr std::size_t number_offset = page_size - page_trailer_size;
constexpr std::size_t checksum_offset = page_size - checksum_size;

/// Follows the system layer's own file object. Only two of its methods are replaced, so the rest need no
/// wrappers.
struct Extension {
    sqlite3_io_methods methods;
    const sqlite3_io_methods* inner;
    bool journal;
};

sqlite3_vfs* system_vfs = nullptr;

std::size_t extension_offset() {
    return (system_vfs->szOsFile + alignof(Extension) - 1) / alignof(Extension) * alignof(Extension);
}

Extension& extension_of(sqlite3_file* file) {
    return *reinterpret_cast<Extension*>(reinterpret_cast<char*>(file) + extension_offset());
}

std::uint32_t number_at(sqlite3_int64 offset) {
    return static_cast<std::uint32_t>(offset / page_size);
}

Hash256 checksum_of(const std::uint8_t* page) {
    return crypto::sha256(ByteView(page, checksum_offset));
}

int read_checked(sqlite3_file* file, void* buffer, int size, sqlite3_int64 offset) {
    const Extension& extension = extension_of(file);
    const int result = extension.inner->xRead(file, buffer, size, offset);
    // SQLite takes a file that ends early for zeros, or a journal for a shorter one. Only an empty file may.
    if (result == SQLITE_IOERR_SHORT_READ && size == page_size && offset > 0) return SQLITE_IOERR_DATA;
    if (result != SQLITE_OK || size != page_size) return result;

    const auto* page = static_cast<const std::uint8_t*>(buffer);
    const std::uint32_t number = number_at(offset);
    const bool in_place = extension.journal || std::memcmp(page + number_offset, &number, sizeof number) == 0;
    const bool intact = std::memcmp(page + checksum_offset, checksum_of(page).data(), checksum_size) == 0;
    return in_place && intact ? SQLITE_OK : SQLITE_IOERR_DATA;
}

int write_checked(sqlite3_file* file, const void* buffer, int size, sqlite3_int64 offset) {
    const Extension& extension = extension_of(file);
    if (size == page_size && !extension.journal) {
        // In SQLite's own copy, whose reserved bytes are ours, since that is what it later writes to the
        // journal.
        auto* page = static_cast<std::uint8_t*>(const_cast<void*>(buffer));
        const std::uint32_t number = number_at(offset);
        std::memcpy(page + number_offset, &number, sizeof number);
        std::memcpy(page + checksum_offset, checksum_of(page).data(), checksum_size);
    }
    return extension.inner->xWrite(file, buffer, size, offset);
}

int open_checked(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* out_flags) {
    const int result = system_vfs->xOpen(system_vfs, name, file, flags, out_flags);
    if (result != SQLITE_OK || (flags & (SQLITE_OPEN_MAIN_DB | SQLITE_OPEN_MAIN_JOURNAL)) == 0) return result;
    Extension& extension = extension_of(file);
    extension = {*file->pMethods, file->pMethods, (flags & SQLITE_OPEN_MAIN_JOURNAL) != 0};
    extension.methods.iVersion = 1;  // No write-ahead log and no mapping: both would go round the checks.
    extension.methods.xRead = read_checked;
    extension.methods.xWrite = write_checked;
    file->pMethods = &extension.methods;
    return SQLITE_OK;
}

}  // namespace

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

}  // namespace petal::store
