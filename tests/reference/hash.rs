//! The hashing of `docs/spec.md`, in plain arithmetic. It shares no code with the library.

#![allow(dead_code, reason = "each test target uses its own part")]

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};

const G: u64 = 0x9e3779b97f4a7c15;
const M1: u64 = 0xbf58476d1ce4e5b9;
const M2: u64 = 0x94d049bb133111eb;

/// Secret number `index` of a seed. The first eight are the salts.
pub fn secret(seed: u64, index: u64) -> u64 {
    let a = seed.wrapping_add(G.wrapping_mul(index + 1));
    let b = (a ^ (a >> 30)).wrapping_mul(M1);
    let c = (b ^ (b >> 27)).wrapping_mul(M2);
    c ^ (c >> 31)
}

fn fold(a: u64, b: u64) -> u64 {
    let product = a as u128 * b as u128;
    (product % (1 << 64)) as u64 ^ (product / (1 << 64)) as u64
}

pub fn pair_digest(seed: u64, first: u64, second: u64) -> u64 {
    fold(first ^ secret(seed, 9), second ^ secret(seed, 10))
}

pub fn bytes_digest(seed: u64, bytes: &[u8]) -> u64 {
    let n = bytes.len();
    if !(8..=64).contains(&n) {
        let secrets = [9, 10, 11, 12, 13, 14, 15].map(|index| secret(seed, index));
        return rapidhash_v3_seeded(bytes, &RapidSecrets { seed: secret(seed, 8), secrets });
    }
    let word = |at: usize| (0..8).map(|i| (bytes[at + i] as u64) << (8 * i)).sum::<u64>();
    let mut digest = G.wrapping_mul(n as u64);
    for i in 0..4 {
        let inset = (8 * i as usize).min(n - 8);
        let (front, back) = (word(inset), word(n - 8 - inset));
        digest ^= fold(front ^ secret(seed, 16 + 2 * i), back ^ secret(seed, 17 + 2 * i));
    }
    digest
}

pub fn mix(digest: u64, salt: u64) -> u64 {
    let a = (digest ^ (digest >> 33) ^ salt).wrapping_mul(M1);
    (a ^ (a >> 32)).wrapping_mul(M2)
}

pub fn remix(hash: u64) -> u64 {
    (hash ^ (hash >> 32)).wrapping_mul(G)
}

pub fn scale(hash: u64, range: u64) -> u64 {
    (hash as u128 * range as u128 / (1 << 64)) as u64
}
