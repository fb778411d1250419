#include "filter_drawing.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "views.hpp"

namespace petal::cli {
namespace {

constexpr std::size_t cells_per_row = 64;
constexpr std::size_t max_rows = 8;
/// From no bit set to all of them.
constexpr std::string_view shades = ".:-=+*%#";

bool is_set(ByteView bits, std::size_t position) {
    return (bits[position / 8] >> (position % 8) & 1) != 0;
}

char shade(ByteView bits, std::size_t first, std::size_t end) {
    std::size_t set = 0;
    for (std::size_t position = first; position < end; ++position) set += is_set(bits, position) ? 1 : 0;
    if (set == 0) return shades.front();
    // Rounds down, so that the last shade is kept for a cell that is full.
    return shades[1 + set * (shades.size() - 2) / (end - first)];
}

void draw_array(ByteView bits, const std::vector<std::uint32_t>& picked) {
    const std::size_t bit_count = bits.size() * 8;
    const std::size_t cell_size = (bit_count - 1) / (cells_per_row * max_rows) + 1;
    std::string cells;
    for (std::size_t first = 0; first < bit_count; first += cell_size) {
        cells += shade(bits, first, std::min(first + cell_size, bit_count));
    }
    std::string marks(cells.size(), ' ');
    for (const std::uint32_t position : picked) {
        char& mark = marks[position / cell_size];
        if (mark != '!') mark = is_set(bits, position) ? '^' : '!';
    }

    print_line(fmt::format(
        "  {} bits; {}", format_count(bit_count),
        cell_size == 1 ? "# is set and . is clear"
                       : fmt::format("each cell is {}, from all clear to all set: {}", cell_size, shades)));
    print_line("  ^ marks a picked bit that is set, and ! one that is clear");
    for (std::size_t cell = 0; cell < cells.size(); cell += cells_per_row) {
        print_line(fmt::format("  {:6} {}", cell * cell_size, cells.substr(cell, cells_per_row)));
        std::string row = marks.substr(cell, cells_per_row);
        row.erase(row.find_last_not_of(' ') + 1);
        if (!row.empty()) print_line(fmt::format("  {:6} {}", "", row));
    }
}

/// The bits on either side of one, which is in brackets.
std::string close_up(ByteView bits, std::size_t position) {
    constexpr std::size_t reach = 12;
    std::string text(reach - std::min(reach, position), ' ');
    const std::size_t end = std::min(position + reach + 1, bits.size() * 8);
    for (std::size_t near = position - std::min(reach, position); near < end; ++near) {
        const char cell = shade(bits, near, near + 1);
        text += near == position ? std::string{'[', cell, ']'} : std::string{cell};
    }
    return text;
}

}  // namespace

void explain_lookup(const BloomFilter& filter, ByteView element) {
    const std::vector<std::uint32_t> picked = filter.bit_positions(element);
    if (picked.empty()) return print_line("  A filter with no bits or no hash functions matches everything.");
    draw_array(filter.bits(), picked);
    Table table("rrll");
    table.add({"Hash", "Bit", "", ""});
    for (std::size_t i = 0; i < picked.size(); ++i) {
        table.add({std::to_string(i), std::to_string(picked[i]),
                   is_set(filter.bits(), picked[i]) ? "set" : "clear", close_up(filter.bits(), picked[i])});
    }
    table.print("  ");
}

}  // namespace petal::cli
