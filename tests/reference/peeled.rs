//! Probing stored xor and fuse filters.

use super::hash::{mix, remix, scale};
use super::stored::StoredBits;

fn agrees(stored: &StoredBits, cells: [u64; 3], fingerprint_source: u64) -> bool {
    let width = stored.shape()[1];
    let [a, b, c] = cells.map(|cell| stored.field(cell * width, width));
    a ^ b ^ c == fingerprint_source >> (64 - width)
}

pub fn xor_contains(stored: &[u8], digest: u64) -> bool {
    let stored = StoredBits(stored);
    let [_, _, shards, third, attempt] = stored.shape();
    let hash = mix(digest, stored.salt(attempt));
    let base = 3 * third * scale(hash, shards);
    let words = [hash.wrapping_mul(shards) >> 32, hash % (1 << 32), remix(hash) % (1 << 32)];
    let cells = [0, 1, 2].map(|i| base + i * third + words[i as usize] * third / (1 << 32));
    agrees(&stored, cells, remix(hash).wrapping_mul(0x9e3779b97f4a7c15))
}

pub fn fuse_contains(stored: &[u8], digest: u64) -> bool {
    let stored = StoredBits(stored);
    let [_, _, segments, length, attempt] = stored.shape();
    let hash = mix(digest, stored.salt(attempt));
    let first = scale(hash, segments * length);
    let second = (first + length) ^ ((hash >> 14) % length);
    let third = (first + 2 * length) ^ (remix(hash) % length);
    agrees(&stored, [first, second, third], remix(hash))
}
