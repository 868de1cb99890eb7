//! A quotient filter as a map of fingerprints, and the one table that stands for such a map.

use std::collections::BTreeMap;

use super::hash::{mix, secret};
use super::stored::{StoredBits, packed};

pub struct Quotient {
    salt: u64,
    width: u64,
    home_blocks: u64,
}

impl Quotient {
    /// Takes only the seed and the shape.
    pub fn like(stored: &[u8]) -> Self {
        let stored = StoredBits(stored);
        let [_, width, home_blocks, ..] = stored.shape();
        Self { salt: secret(stored.seed(), 0), width, home_blocks }
    }

    pub fn fingerprint(&self, digest: u64) -> u128 {
        (mix(digest, self.salt) as u128 * 64 * self.home_blocks as u128) >> (64 - self.width)
    }

    fn slots_of(&self, fingerprint: u128, copies: u64) -> Vec<u64> {
        let mut slots = vec![(fingerprint % (1 << self.width)) as u64; copies.min(8) as usize];
        if copies >= 8 {
            let (mut excess, base) = (copies - 8, 1 << (self.width - 1));
            while excess >= base {
                slots.push(base + excess % base);
                excess /= base;
            }
            slots.push(excess);
        }
        slots
    }

    pub fn table(&self, copies: &BTreeMap<u128, u64>) -> Vec<u8> {
        let spill = self.home_blocks.min(4 + self.home_blocks / 16).min(32);
        let count = 64 * (self.home_blocks + spill) as usize;
        let mut runs = vec![Vec::new(); count];
        for (&fingerprint, &copies) in copies {
            runs[(fingerprint >> self.width) as usize].extend(self.slots_of(fingerprint, copies));
        }
        let (mut slots, mut ends, mut offsets) = (Vec::new(), vec![false; count], Vec::new());
        for (home, run) in runs.iter().enumerate() {
            slots.resize(slots.len().max(home), 0);
            offsets.push((slots.len() - home) as u64);
            slots.extend(run);
            if !run.is_empty() {
                ends[slots.len() - 1] = true;
            }
        }
        slots.resize(count, 0);

        let bits_of = |value: u64, width: u64| (0..width).map(move |bit| value >> bit & 1 == 1);
        let mut bits = Vec::new();
        for first in (0..count).step_by(64) {
            bits.extend(bits_of(offsets[first], 16));
            bits.extend(runs[first..first + 64].iter().map(|run| !run.is_empty()));
            bits.extend(&ends[first..first + 64]);
            bits.extend(
                slots[first..first + 64].iter().flat_map(|&slot| bits_of(slot, self.width)),
            );
        }
        packed(&bits, (bits.len() / 8 + 8).next_multiple_of(64))
    }
}
