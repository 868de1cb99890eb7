//! The Bloom filter of `docs/spec.md`, bit by bit. It shares no code with the library.

#![allow(dead_code, reason = "each test target uses its own part")]

use super::hash::{mix, remix, scale, secret};

/// The numbers of a digest's k bits, in a filter of `blocks` blocks.
pub fn bits_of(seed: u64, k: u64, blocks: u64, digest: u64) -> Vec<u64> {
    let sections = k.div_ceil(8);
    let section_blocks = blocks / sections;
    let mut bits = Vec::new();
    for section in 0..sections {
        let hash = mix(digest, secret(seed, section));
        let block = section * section_blocks + scale(hash, section_blocks);
        let lanes = k / sections + u64::from(section < k % sections);
        let first_lane = (hash >> 29) % 8;
        for lane in (first_lane..first_lane + lanes).map(|lane| lane % 8) {
            let position = (remix(hash) >> (8 * lane)) % 64;
            bits.push(512 * block + 64 * lane + position);
        }
    }
    bits
}

pub struct Model {
    seed: u64,
    k: u64,
    bits: Vec<bool>,
}

impl Model {
    pub fn new(seed: u64, k: u32, bytes: usize) -> Self {
        Self { seed, k: k.into(), bits: vec![false; 8 * bytes] }
    }

    fn bits_of(&self, digest: u64) -> Vec<u64> {
        bits_of(self.seed, self.k, self.bits.len() as u64 / 512, digest)
    }

    pub fn contains(&self, digest: u64) -> bool {
        self.bits_of(digest).into_iter().all(|bit| self.bits[bit as usize])
    }

    /// Whether the key was new.
    pub fn insert(&mut self, digest: u64) -> bool {
        let was_new = !self.contains(digest);
        for bit in self.bits_of(digest) {
            self.bits[bit as usize] = true;
        }
        was_new
    }

    pub fn bytes(&self) -> Vec<u8> {
        let byte = |bits: &[bool]| (0..8).map(|bit| u8::from(bits[bit]) << bit).sum();
        self.bits.chunks(8).map(byte).collect()
    }
}
