//! A ribbon filter with one number for each slot, solved by textbook elimination.

use super::hash::{mix, remix, scale};
use super::stored::{StoredBits, packed};

pub struct Ribbon {
    salt: u64,
    columns: u64,
    starts: u64,
    narrow: u64,
    slots: Vec<u64>,
}

impl Ribbon {
    /// The filter of these keys, with the seed and shape of a stored one.
    pub fn solve(stored: &[u8], digests: &[u64]) -> Self {
        let stored = StoredBits(stored);
        let [_, columns, starts, narrow, attempt] = stored.shape();
        let slots = vec![0; 64 * (starts as usize + 2)];
        let mut model = Self { salt: stored.salt(attempt), columns, starts, narrow, slots };
        let mut pivots: Vec<Option<(u128, u64)>> = vec![None; model.slots.len()];
        for &digest in digests {
            let (mut slot, mut picks, mut result) = model.equation(digest);
            while let Some((held_picks, held_result)) = pivots[slot] {
                (picks, result) = (picks ^ held_picks, result ^ held_result);
                slot += picks.trailing_zeros() as usize;
                picks >>= picks.trailing_zeros();
            }
            pivots[slot] = Some((picks, result));
        }
        for slot in (0..pivots.len()).rev() {
            if let Some((picks, result)) = pivots[slot] {
                model.slots[slot] = result ^ model.sum(slot, picks);
            }
        }
        model
    }

    /// The first slot, the slots picked from there on, and the fingerprint.
    fn equation(&self, digest: u64) -> (usize, u128, u64) {
        let hash = mix(digest, self.salt);
        let start = scale(hash, 64 * self.starts);
        let (outer, inner) = (remix(hash) | 1, remix(remix(hash)));
        let pick = |i: u64| match (start % 64 + i) / 64 {
            0 => outer >> i & 1,
            1 => inner >> ((start + i) % 64) & 1,
            _ => outer >> (i - 64) & 1,
        };
        (start as usize, (0..128).map(|i| (pick(i) as u128) << i).sum(), remix(inner))
    }

    fn sum(&self, start: usize, picks: u128) -> u64 {
        (0..128).filter(|i| picks >> i & 1 == 1).fold(0, |sum, i| sum ^ self.slots[start + i])
    }

    fn columns_of(&self, slot: usize) -> u64 {
        self.columns - (slot as u64 / 64 < self.narrow) as u64
    }

    pub fn contains(&self, digest: u64) -> bool {
        let (start, picks, result) = self.equation(digest);
        (self.sum(start, picks) ^ result).trailing_zeros() as u64 >= self.columns_of(start)
    }

    pub fn table(&self) -> Vec<u8> {
        let mut bits = Vec::new();
        for (block, slots) in self.slots.chunks(64).enumerate() {
            for column in 0..self.columns_of(64 * block) {
                bits.extend(slots.iter().map(|slot| slot >> column & 1 == 1));
            }
        }
        packed(&bits, (bits.len() / 8 + 56).next_multiple_of(64))
    }
}
