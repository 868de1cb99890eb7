//! The false-positive rate of a blocked filter.
//!
//! The classic formula assumes that every bit is equally likely to be set. Here blocks draw
//! different numbers of keys, and the crowded ones err far more often. This model is exact for that.

use libm::{expm1, log1p};

use super::{Shape, collision_rate};
use crate::simd::LANES;

/// Blocks of eight lanes, in each of which a key takes one slot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BlockModel {
    pub(crate) slots_per_lane: u32,
}

impl BlockModel {
    pub(crate) const BLOOM: Self = Self { slots_per_lane: 64 };

    /// The expected rate with `keys` keys, collisions of digests included.
    pub(crate) fn rate(self, shape: Shape, keys: u64) -> f64 {
        let (mut rate, mut last) = (1.0, (0, 0.0));
        for section in 0..shape.sections() {
            let lanes = shape.lanes_in(section);
            if lanes != last.0 {
                last = (lanes, self.section_rate(lanes, shape.section_blocks.into(), keys as f64));
            }
            rate *= last.1;
        }
        (rate + collision_rate(keys)).min(1.0)
    }

    /// The chance that all of a probe's slots are taken, by inclusion and exclusion over the
    /// subsets of them that every key missed.
    fn section_rate(self, lanes: u32, blocks: f64, keys: f64) -> f64 {
        // `hits[n]`: the chance that a key takes any of `n` slots, each in a lane that it uses.
        let mut hits = [0.0; LANES + 1];
        for n in 1..=LANES {
            hits[n] = hits[n - 1] + (1.0 - hits[n - 1]) / f64::from(self.slots_per_lane);
        }
        let (mut sum, mut magnitude) = (0.0, 0.0);
        let mut add = |size: u32, subsets: f64, hit: f64| {
            // The signs sum to zero, so each power may lose its leading 1, and keep its precision.
            let term = subsets * expm1(keys * log1p(-hit / blocks));
            sum += if size.is_multiple_of(2) { term } else { -term };
            magnitude -= term;
        };
        if lanes as usize == LANES {
            const SUBSETS: [f64; LANES + 1] = [1.0, 8.0, 28.0, 56.0, 70.0, 56.0, 28.0, 8.0, 1.0];
            (1..=LANES).for_each(|size| add(size as u32, SUBSETS[size], hits[size]));
        } else {
            // A key uses a run of adjacent lanes, which starts at any of the eight.
            let run = (1u8 << lanes) - 1;
            for subset in 1..=run {
                let shared = |start| (run.rotate_left(start) & subset).count_ones() as usize;
                let hit: f64 = (0..LANES as u32).map(|start| hits[shared(start)]).sum();
                add(subset.count_ones(), 1.0, hit / LANES as f64);
            }
        }
        // The terms nearly cancel. Adding their rounding error keeps the result an upper bound.
        (sum + 4.0 * f64::EPSILON * magnitude).min(1.0)
    }
}
