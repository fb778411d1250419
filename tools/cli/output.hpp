// The two streams: results on standard output, and everything else on standard error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace petal::cli {

/// Called first: makes a closed stream or pipe show up as a failed write.
void prepare_output();

// These throw a `Failure` if standard output refuses the text.
void print(std::string_view text);
void print_line(std::string_view line = {});
void flush();

/// Writes a line to standard error, with anything that looks like a private key hidden. A key typed in the
/// wrong place would otherwise come back as an unknown option or a missing file, and end up in a log.
/// The library's remedies get their flags.
void report(std::string_view line);

/// Text in aligned columns.
class Table {
public:
    /// A letter for each column: `l` or `r`, for the side that it aligns to.
    explicit Table(std::string_view alignment) : alignment_(alignment), widths_(alignment.size()) {}

    /// One cell for each column.
    void add(std::vector<std::string> row);
    void print(std::string_view indent = {}) const;

private:
    std::string alignment_;
    std::vector<std::size_t> widths_;
    std::vector<std::vector<std::string>> rows_;
};

}  // namespace petal::cli
