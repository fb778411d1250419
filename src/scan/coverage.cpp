#include "scan/coverage.hpp"

#include <algorithm>

namespace petal::scan {
namespace {

constexpr std::size_t max_steps = 256;

}  // namespace

std::vector<p2p::WitnessId> Witnesses::named() const {
    std::vector<p2p::WitnessId> named;
    std::copy_if(ids_.begin(), ids_.end(), std::back_inserter(named),
                 [](p2p::WitnessId id) { return id >= p2p::first_real_endpoint; });
    return named;
}

void Witnesses::add(p2p::WitnessId id) {
    if (size() == 2 || has(id)) return;
    if (ids_[0] == p2p::forgotten_endpoint) ids_[0] = p2p::no_endpoint;  // It may have been this very peer.
    ids_[1] = id;
    if (ids_[0] < ids_[1]) std::swap(ids_[0], ids_[1]);
}

void Witnesses::remove(p2p::WitnessId id) {
    if (ids_[0] == id) ids_ = {ids_[1], p2p::no_endpoint};
    if (ids_[1] == id) ids_[1] = p2p::no_endpoint;
}

void Witnesses::forget_names() {
    if (size() == 2) ids_ = {p2p::other_forgotten_endpoint, p2p::forgotten_endpoint};
    if (size() == 1) ids_ = {p2p::forgotten_endpoint, p2p::no_endpoint};
}

void Witnesses::write(Writer& writer) const {
    for (const p2p::WitnessId id : ids_) writer.integer(static_cast<std::uint64_t>(id));
}

Witnesses Witnesses::read(Reader& reader) {
    Witnesses witnesses;
    for (p2p::WitnessId& id : witnesses.ids_) id = p2p::WitnessId{reader.integer<std::uint64_t>()};
    if (witnesses.ids_[1] != p2p::no_endpoint && witnesses.ids_[0] <= witnesses.ids_[1]) reader.fail();
    return witnesses;
}

std::size_t Coverage::step_of(Height height) const {
    const auto after = std::upper_bound(steps_.begin() + 1, steps_.end(), height,
                                        [](Height h, const Step& step) { return h < step.first; });
    return static_cast<std::size_t>(after - steps_.begin()) - 1;
}

std::size_t Coverage::split_at(Height height) {
    const std::size_t step = step_of(height);
    if (steps_[step].first >= height) return step;
    steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(step) + 1, {height, steps_[step].marks});
    return step + 1;
}

template <typename Change>
void Coverage::update(Range range, Change change) {
    if (range.empty() || range.first == beyond) return;
    const std::size_t first = split_at(range.first);
    const std::size_t end = range.last == beyond ? steps_.size() : split_at(range.last + 1);
    for (std::size_t i = first; i < end; ++i) change(steps_[i].marks);
    steps_.erase(std::unique(steps_.begin(), steps_.end(),
                             [](const Step& a, const Step& b) { return a.marks == b.marks; }),
                 steps_.end());
}

Height Coverage::payments_end(Height start) const {
    return find(start, [](const Marks& marks) { return marks.payments.size() == 0; });
}

Height Coverage::end(Height start, std::uint32_t witnesses) const {
    return find(start, [&](const Marks& marks) { return marks.witnesses() < witnesses; });
}

void Coverage::add(Range range, Pass pass, p2p::WitnessId witness) {
    update(range, [&](Marks& marks) {
        if (sees_payments(pass)) marks.payments.add(witness);
        if (sees_spends(pass)) marks.spends.add(witness);
    });
}

void Coverage::forget(Range range) {
    update(range, [](Marks& marks) { marks = {}; });
}

void Coverage::strike(p2p::WitnessId liar, Height start) {
    update({0, beyond}, [&](Marks& marks) {
        marks.payments.remove(liar);
        marks.spends.remove(liar);
    });
    update({payments_end(start), beyond}, [](Marks& marks) { marks.spends = {}; });
}

void Coverage::forget_names_below(Height height) {
    update({0, height - 1}, [](Marks& marks) {
        marks.payments.forget_names();
        marks.spends.forget_names();
    });
}

void Coverage::compact() {
    if (steps_.size() > max_steps) forget_names_below(steps_[steps_.size() - max_steps / 2].first);
}

std::optional<Height> Coverage::first_unpairable(Height start) const {
    const auto lone = [](const Witnesses& witnesses) {
        return witnesses.size() == 1 && witnesses.has(p2p::forgotten_endpoint);
    };
    const Height first =
        find(start, [&](const Marks& marks) { return lone(marks.payments) || lone(marks.spends); });
    return first == beyond ? std::nullopt : std::optional(first);
}

void Coverage::write(Writer& writer) const {
    writer.compact_size(steps_.size());
    for (const Step& step : steps_) {
        writer.integer(step.first);
        step.marks.payments.write(writer);
        step.marks.spends.write(writer);
    }
}

Coverage Coverage::read(Reader& reader) {
    constexpr std::size_t step_size = 4 + 4 * 8;
    Coverage coverage;
    const std::size_t count = reader.count(step_size);
    if (count == 0) reader.fail();
    coverage.steps_.resize(std::max<std::size_t>(count, 1));
    for (Step& step : coverage.steps_) {
        step = {reader.integer<Height>(), {Witnesses::read(reader), Witnesses::read(reader)}};
    }
    const auto disorder = std::adjacent_find(coverage.steps_.begin(), coverage.steps_.end(),
                                             [](const Step& a, const Step& b) { return a.first >= b.first; });
    if (coverage.steps_.front().first != 0 || disorder != coverage.steps_.end()) reader.fail();
    return coverage;
}

}  // namespace petal::scan
