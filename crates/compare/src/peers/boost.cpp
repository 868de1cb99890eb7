// Boost.Bloom's two SIMD layouts behind a C interface. Loops stay on this side, so that they inline.

#include <boost/bloom.hpp>
#include <cstddef>
#include <cstdint>

namespace {

struct Peer {
  virtual ~Peer() = default;
  virtual void insert(const std::uint64_t* keys, std::size_t count, bool bulk) = 0;
  virtual std::size_t count(const std::uint64_t* keys, std::size_t count, bool bulk) const = 0;
};

template <class Layout>
struct PeerWith final : Peer {
  explicit PeerWith(std::size_t bits) : filter(bits) {}

  void insert(const std::uint64_t* keys, std::size_t count, bool bulk) override {
    if (bulk) return filter.insert(keys, keys + count);
    for (std::size_t i = 0; i < count; ++i) filter.insert(keys[i]);
  }

  std::size_t count(const std::uint64_t* keys, std::size_t count, bool bulk) const override {
    std::size_t hits = 0;
    if (bulk) {
      filter.may_contain(keys, keys + count, [&](std::uint64_t, bool hit) { hits += hit; });
    } else {
      for (std::size_t i = 0; i < count; ++i) hits += filter.may_contain(keys[i]);
    }
    return hits;
  }

  boost::bloom::filter<std::uint64_t, 1, Layout> filter;
};

}  // namespace

extern "C" {

Peer* boost_new(std::size_t bits, bool wide) {
  if (wide) return new PeerWith<boost::bloom::fast_multiblock64<8>>(bits);
  return new PeerWith<boost::bloom::fast_multiblock32<8>>(bits);
}

void boost_delete(Peer* peer) { delete peer; }

void boost_insert(Peer* peer, const std::uint64_t* keys, std::size_t count, bool bulk) {
  peer->insert(keys, count, bulk);
}

std::size_t boost_count(const Peer* peer, const std::uint64_t* keys, std::size_t count, bool bulk) {
  return peer->count(keys, count, bulk);
}
}
