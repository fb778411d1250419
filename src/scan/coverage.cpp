#include "scan/coverage.hpp"

#include <algorithm>

namespace petal::scan {
namespace {

constexpr std::size_t max_steps = 256;

}  // namespace

std::vector<p2p::EndpointId> Attesters::named() const {
    std::vector<p2p::EndpointId> named;
    std::copy_if(ids_.begin(), ids_.end(), std::back_inserter(named),
                 [](p2p::EndpointId id) { return id >= p2p::first_real_endpoint; });
    return named;
}

void Attesters::add(p2p::EndpointId id) {
    if (size() == 2 || has(id)) return;
    if (ids_[0] == p2p::forgotten_endpoint) ids_[0] = p2p::no_endpoint;  // It may have been this very peer.
    ids_[1] = id;
    if (ids_[0] < ids_[1]) std::swap(ids_[0], ids_[1]);
}

void Attesters::remove(p2p::EndpointId id) {
    if (ids_[0] == id) ids_ = {ids_[1], p2p::no_endpoint};
    if (ids_[1] == id) ids_[1] = p2p::no_endpoint;
}

Attesters Attesters::two_unnamed() {
    Attesters both;
    both.ids_ = {p2p::other_forgotten_endpoint, p2p::forgotten_endpoint};
    return both;
}

void Attesters::forget_names() {
    if (size() == 2) *this = two_unnamed();
    if (size() == 1) ids_ = {p2p::forgotten_endpoint, p2p::no_endpoint};
}

void Attesters::write(Writer& writer) const {
    for (const p2p::EndpointId id : ids_) writer.integer(static_cast<std::uint64_t>(id));
}

Attesters Attesters::read(Reader& reader) {
    Attesters attesters;
    for (p2p::EndpointId& id : attesters.ids_) id = p2p::EndpointId{reader.integer<std::uint64_t>()};
    if (attesters.ids_[1] != p2p::no_endpoint && attesters.ids_[0] <= attesters.ids_[1]) reader.fail();
    return attesters;
}

std::size_t Coverage::step_of(Height height) const {
    const auto after = std::upper_bound(steps_.begin() + 1, steps_.end(), height,
                                        [](Height h, const Step& step) { return h < step.first; });
    return static_cast<std::size_t>(after - steps_.begin()) - 1;
}

std::size_t Coverage::split_at(Height height) {
    const std::size_t step = step_of(height);
    if (steps_[step].first >= height) return step;
    steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(step) + 1,
                  {height, steps_[step].attestations});
    return step + 1;
}

template <typename Change>
void Coverage::update(Range range, Change change) {
    if (range.empty() || range.first == beyond) return;
    const std::size_t first = split_at(range.first);
    const std::size_t end = range.last == beyond ? steps_.size() : split_at(range.last + 1);
    for (std::size_t i = first; i < end; ++i) change(steps_[i].attestations);
    steps_.erase(std::unique(steps_.begin(), steps_.end(),
                             [](const Step& a, const Step& b) { return a.attestations == b.attestations; }),
                 steps_.end());
}

Height Coverage::payments_end(Height start) const {
    return find(start, [](const Attestations& attestations) { return attestations.payments.size() == 0; });
}

Height Coverage::end(Height start, std::uint32_t attesters) const {
    return find(start,
                [&](const Attestations& attestations) { return attestations.attesters() < attesters; });
}

void Coverage::add(Range range, RequestKind kind, p2p::EndpointId attester) {
    update(range, [&](Attestations& attestations) {
        if (sees_payments(kind)) attestations.payments.add(attester);
        if (sees_spends(kind)) attestations.spends.add(attester);
    });
}

void Coverage::add_proven(Range range) {
    update(range, [](Attestations& attestations) {
        attestations = {Attesters::two_unnamed(), Attesters::two_unnamed()};
    });
}

void Coverage::forget(Range range) {
    update(range, [](Attestations& attestations) { attestations = {}; });
}

void Coverage::revoke(p2p::EndpointId liar, Height start) {
    update({0, beyond}, [&](Attestations& attestations) {
        attestations.payments.remove(liar);
        attestations.spends.remove(liar);
    });
    update({payments_end(start), beyond}, [](Attestations& attestations) { attestations.spends = {}; });
}

void Coverage::forget_names_below(Height height) {
    update({0, height - 1}, [](Attestations& attestations) {
        attestations.payments.forget_names();
        attestations.spends.forget_names();
    });
}

void Coverage::compact() {
    if (steps_.size() > max_steps) forget_names_below(steps_[steps_.size() - max_steps / 2].first);
}

std::optional<Height> Coverage::first_unpairable(Height start) const {
    const auto lone = [](const Attesters& attesters) {
        return attesters.size() == 1 && attesters.has(p2p::forgotten_endpoint);
    };
    const Height first = find(start, [&](const Attestations& attestations) {
        return lone(attestations.payments) || lone(attestations.spends);
    });
    return first == beyond ? std::nullopt : std::optional(first);
}

void Coverage::write(Writer& writer) const {
    writer.compact_size(steps_.size());
    for (const Step& step : steps_) {
        writer.integer(step.first);
        step.attestations.payments.write(writer);
        step.attestations.spends.write(writer);
    }
}

Coverage Coverage::read(Reader& reader) {
    constexpr std::size_t step_size = 4 + 4 * 8;
    Coverage coverage;
    const std::size_t count = reader.count(step_size);
    if (count == 0) reader.fail();
    coverage.steps_.resize(std::max<std::size_t>(count, 1));
    for (Step& step : coverage.steps_) {
        step = {reader.integer<Height>(), {Attesters::read(reader), Attesters::read(reader)}};
    }
    const auto disorder = std::adjacent_find(coverage.steps_.begin(), coverage.steps_.end(),
                                             [](const Step& a, const Step& b) { return a.first >= b.first; });
    if (coverage.steps_.front().first != 0 || disorder != coverage.steps_.end()) reader.fail();
    return coverage;
}

}  // namespace petal::scan
