//! The counting filter of `docs/format.md`, counter by counter.

use crate::bloom::bits_of;

pub struct Counting {
    seed: u64,
    k: u64,
    blocks: u64,
    width: usize,
    pub counters: Vec<u8>,
}

impl Counting {
    pub fn new(seed: u64, k: u32, bytes: usize, width: u32) -> Self {
        let (k, blocks, width) = (k.into(), bytes as u64 / 64, width as usize);
        Self { seed, k, blocks, width, counters: vec![0; bytes * 8 / width] }
    }

    pub fn saturated(&self) -> u8 {
        ((1u32 << self.width) - 1) as u8
    }

    /// A key's counters are those that its bits would fall in, were this a Bloom filter.
    fn places(&self, digest: u64) -> Vec<usize> {
        let bits = bits_of(self.seed, self.k, self.blocks, digest);
        bits.into_iter().map(|bit| bit as usize / self.width).collect()
    }

    pub fn least(&self, digest: u64) -> u8 {
        self.places(digest).into_iter().map(|place| self.counters[place]).min().unwrap()
    }

    pub fn insert(&mut self, digest: u64) -> bool {
        let new = self.least(digest) == 0;
        for place in self.places(digest) {
            if self.counters[place] < self.saturated() {
                self.counters[place] += 1;
            }
        }
        new
    }

    pub fn remove(&mut self, digest: u64) -> bool {
        let present = self.least(digest) > 0;
        for place in self.places(digest) {
            if present && self.counters[place] < self.saturated() {
                self.counters[place] -= 1;
            }
        }
        present
    }

    pub fn bytes(&self) -> Vec<u8> {
        match self.width {
            4 => self.counters.chunks(2).map(|pair| pair[0] | pair[1] << 4).collect(),
            _ => self.counters.clone(),
        }
    }
}
