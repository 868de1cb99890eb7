//! Seeded keys. Member `i` is computed from `i`, so that billions need no memory.

use std::cell::Cell;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

/// A bijection that looks random (MurmurHash3's finalizer), so all members and strangers differ.
pub fn member(index: usize) -> u64 {
    scramble(index as u64)
}

/// A key that is no member.
pub fn stranger(index: usize) -> u64 {
    scramble(index as u64 | 1 << 63)
}

fn scramble(mut value: u64) -> u64 {
    for multiplier in [0xff51_afd7_ed55_8ccd, 0xc4ce_b9fe_1a85_ec53] {
        value = (value ^ value >> 33).wrapping_mul(multiplier);
    }
    value ^ value >> 33
}

pub fn members(count: usize) -> Vec<u64> {
    (0..count).map(member).collect()
}

pub fn strangers(count: usize) -> Vec<u64> {
    (0..count).map(stranger).collect()
}

/// Passes the first `count` members to `visit`, a batch at a time.
pub fn for_each_batch(count: usize, mut visit: impl FnMut(&[u64])) {
    let mut batch = Vec::new();
    for start in (0..count).step_by(1 << 14) {
        batch.clear();
        batch.extend((start..count.min(start + (1 << 14))).map(member));
        visit(&batch);
    }
}

/// Keys to probe a table of `bytes` bytes with, which holds the first `members` members.
///
/// There are enough to reach all over the table, so that a large one cannot be served from the
/// cache, and few enough to leave a small one in it.
pub fn probes(bytes: usize, members: usize, hit_rate: f64) -> Vec<u64> {
    mixture(batch_for(bytes), members, hit_rate)
}

fn batch_for(bytes: usize) -> usize {
    (bytes / 32).clamp(1 << 14, 1 << 21)
}

fn mixture(count: usize, members: usize, hit_rate: f64) -> Vec<u64> {
    let mut rng = SmallRng::seed_from_u64(1);
    let probe = |index| match rng.random_bool(hit_rate) {
        true => member(rng.random_range(0..members)),
        false => stranger(index),
    };
    (0..count).map(probe).collect()
}

/// Batches like [`probes`], but a different one each time. A branch predictor learns one short batch
/// by heart, and then makes a filter that branches look several times faster than it is.
pub struct Batches {
    pool: Vec<u64>,
    /// The keys in a batch.
    pub length: usize,
    served: Cell<usize>,
}

impl Batches {
    pub fn new(bytes: usize, members: usize, hit_rate: f64) -> Self {
        let length = batch_for(bytes);
        Self { pool: mixture(length.max(1 << 20), members, hit_rate), length, served: Cell::new(0) }
    }

    /// A fresh copy, which is in the cache as a batch that was just decoded would be.
    pub fn next(&self) -> Vec<u64> {
        let batch = self.served.replace(self.served.get() + 1) % (self.pool.len() / self.length);
        self.pool[batch * self.length..][..self.length].to_vec()
    }
}

/// Writes the text of 8 to 60 bytes that stands for a key.
pub fn write_text(key: u64, text: &mut String) {
    const ALPHABET: &[u8; 64] = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789/.";
    let length = 8 + scramble(key) % 53;
    text.extend(
        (0..length).map(|at| char::from(ALPHABET[key.rotate_right(6 * at as u32) as usize % 64])),
    );
}
