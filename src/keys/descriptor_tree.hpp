// A descriptor as a tree, for code that needs more than its output scripts.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "keys/key_expression.hpp"

namespace petal::keys {

enum class Function {
    pk,
    pkh,
    wpkh,
    combo,
    multi,
    sortedmulti,
    multi_a,
    sortedmulti_a,
    sh,
    wsh,
    tr,
    rawtr,
    addr,
    raw,
    /// `{left,right}` in a taproot script tree.
    branch,
};

struct Expression {
    Function function = Function::raw;
    /// In the order written. For `tr`, the internal key.
    std::vector<KeyExpression> keys;
    /// One for `sh` and `wsh`, at most one for `tr`, and two for a branch.
    std::vector<Expression> children;
    /// For the `multi` forms; else zero.
    std::uint32_t threshold = 0;
    /// For `addr` and `raw`.
    Bytes script;
    /// For `addr`, in its canonical form.
    std::string address;
    /// For `combo`: false on a network without segwit, where it stands for its legacy scripts alone.
    bool segwit = true;

    [[nodiscard]] bool sorts_keys() const {
        return function == Function::sortedmulti || function == Function::sortedmulti_a;
    }
    /// Its own and those of everything below, in the order written.
    [[nodiscard]] std::vector<const KeyExpression*> all_keys() const;
};

/// `addr(text)`. It fails as `decode_address` does, but gives `wrong_network` also where only a built-in
/// network's prefix shows the text to be an address, as for a CashAddr written without one.
[[nodiscard]] Result<Expression> address_expression(std::string_view text, const AddressFormat& format);

/// The work of `Descriptor::parse` and `Descriptor::text`.
[[nodiscard]] Result<std::vector<Expression>> parse_descriptor(std::string_view text,
                                                               const AddressFormat& format);
[[nodiscard]] std::string write_descriptor(const Expression& tree);

/// The work of `Descriptor::scripts`. Given the child of an `sh` or `wsh`, it gives the redeem or witness
/// script.
[[nodiscard]] std::vector<Bytes> build_scripts(const Expression& expression, std::uint32_t index,
                                               crypto::Workload workload = crypto::Workload::few);
/// The script of a leaf of a taproot tree, whose keys are x-only however they were written.
[[nodiscard]] Bytes build_leaf_script(const Expression& leaf, std::uint32_t index);

}  // namespace petal::keys
