// petal::filter alone: prints the `filterload` payload for some words.
#include <iostream>

#include <petal/bloom_filter.hpp>

int main(int argc, char** argv) {
    if (argc < 2) return std::cerr << "usage: filter WORD...\n", 2;
    auto filter = petal::BloomSize::for_elements(argc - 1, 0.01).and_then([](petal::BloomSize size) {
        return petal::BloomFilter::create(size, 0, petal::BloomUpdate::all);
    });
    if (!filter) return std::cerr << filter.error().message << '\n', 1;
    for (int i = 1; i < argc; ++i) filter->insert(petal::bytes_of(argv[i]));
    std::cout << petal::to_hex(filter->encode()) << '\n';
}
