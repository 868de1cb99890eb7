//! The Rust peers, each with a fast hash and through its fastest call.

use foldhash::fast::FixedState;
use parquet::bloom_filter::Sbbf;

use super::Peer;

/// A two-multiply mixer, for peers that take a hash.
#[inline(always)]
pub fn mix(key: u64) -> u64 {
    let product = key.wrapping_mul(0xff51_afd7_ed55_8ccd);
    let product = (product ^ product >> 32).wrapping_mul(0xc4ce_b9fe_1a85_ec53);
    product ^ product >> 32
}

pub fn sbbf(bytes: usize) -> sbbf_rs_safe::Filter {
    sbbf_rs_safe::Filter::new(8, bytes)
}

/// With foldhash in place of its default, SipHash.
pub fn fastbloom(bytes: usize, keys: usize) -> fastbloom::BloomFilter<FixedState> {
    fastbloom::BloomFilter::with_num_bits(8 * bytes)
        .hasher(FixedState::default())
        .expected_items(keys)
}

impl Peer for sbbf_rs_safe::Filter {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        keys.iter().for_each(|&key| _ = self.insert_hash(mix(key)));
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        keys.iter().filter(|&&key| self.contains_hash(mix(key))).count()
    }
}

impl Peer for fastbloom::BloomFilter<FixedState> {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        keys.iter().for_each(|&key| _ = self.insert_hash(mix(key)));
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        keys.iter().filter(|&&key| self.contains_hash(mix(key))).count()
    }
}

impl Peer for Sbbf {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        keys.iter().for_each(|&key| self.insert_hash(mix(key)));
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        let mut hashes = [0; 1024];
        let count_chunk = |chunk: &[u64]| {
            hashes.iter_mut().zip(chunk).for_each(|(hash, &key)| *hash = mix(key));
            self.check_hashes(&hashes[..chunk.len()]).count_set_bits()
        };
        keys.chunks(1024).map(count_chunk).sum()
    }
}

impl Peer for hashbrown::HashSet<u64> {
    fn insert(&mut self, _: usize, keys: &[u64]) {
        keys.iter().for_each(|&key| _ = hashbrown::HashSet::insert(self, key));
    }

    fn count(&mut self, _: usize, keys: &[u64]) -> usize {
        keys.iter().filter(|&key| self.contains(key)).count()
    }
}
