// The one source of chance in a simulation. It gives the same draws with every standard library.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>
#include <vector>

namespace petal::sim {

class SeededRandom {
public:
    explicit SeededRandom(std::uint64_t seed) : state_(seed) {}

    /// SplitMix64.
    std::uint64_t next() {
        std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
        z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
        z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
        return z ^ (z >> 31);
    }

    /// Both ends included.
    int between(int least, int most) {
        return least + static_cast<int>(next() % static_cast<std::uint64_t>(most - least + 1));
    }
    bool percent(int chance) { return between(0, 99) < chance; }

    template <typename Items>
    auto& pick(Items& items) {
        return *std::next(items.begin(), between(0, static_cast<int>(items.size()) - 1));
    }
    template <typename T>
    T one_of(std::initializer_list<T> items) {
        return pick(items);
    }
    template <typename T>
    void shuffle(std::vector<T>& items) {
        for (std::size_t size = items.size(); size > 1; --size)
            std::swap(items[size - 1], items[next() % size]);
    }

private:
    std::uint64_t state_;
};

}  // namespace petal::sim
