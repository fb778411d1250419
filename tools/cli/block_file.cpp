#include "block_file.hpp"

#include <fmt/core.h>

#include "command.hpp"
#include "keys/text_file.hpp"

namespace petal::cli {
namespace {

/// Whatever encoding a shell saved it in, and however its lines were wrapped.
Result<Bytes> unhex(std::string_view contents) {
    std::string digits(keys::PlainText(contents).view());
    std::erase_if(digits, [](char c) { return c == ' ' || c == '\t' || c == '\n' || c == '"'; });
    return from_hex(digits);
}

}  // namespace

Block read_block(const std::string& path, std::size_t max_megabytes) {
    const std::string contents = read_input(path, max_megabytes);
    // A raw block is never all hex digits: its coinbase spends an outpoint of zero bytes.
    const Result<Bytes> unhexed = unhex(contents);
    Result<Block> block = Block::decode(unhexed ? ByteView(*unhexed) : bytes_of(contents));
    if (!block) {
        throw Failure(fmt::format("'{}' is not one block, raw or in hex as 'getblock HASH 0' gives it: {}",
                                  printable(path), block.error().message));
    }
    if (block->transactions.empty() || merkle_root(block->txids()) != block->header.merkle_root) {
        throw Failure(fmt::format(
            "the block in '{}' is damaged: its transactions do not give its Merkle root", printable(path)));
    }
    return std::move(*block);
}

}  // namespace petal::cli
