//! What the blocks themselves say about a filter.

use libm::log1p;

use super::BloomFilter;
use crate::simd::{Engine, LANES, LINE_BYTES, Line, Slots};
use crate::sizing::{Shape, collision_rate};
use crate::storage::Storage;

/// The state of a Bloom filter, measured in one pass over its blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BloomStats {
    /// The memory that its blocks take.
    pub bytes: u64,
    /// The bits that a key sets.
    pub k: u32,
    /// The share of its bits that are set.
    pub fill: f64,
    /// The distinct keys that would set so many bits. Infinite if all are set.
    pub estimated_keys: f64,
    /// The chance that it now answers yes for a key that it does not hold.
    pub false_positive_rate: f64,
}

impl<S: Storage> BloomFilter<S> {
    /// Reads every block, and reports the fill, the keys and the current false-positive rate.
    pub fn stats(&self) -> BloomStats {
        let blocks = self.storage.lines();
        BloomStats::measure(self.shape, |first, lanes, tally| {
            tally.add(
                self.config.engine,
                &blocks[first..][..self.shape.section_blocks as usize],
                lanes,
            );
        })
    }
}

impl BloomStats {
    /// `tally_section` gets a section's first block and lanes per key, and adds its blocks.
    pub(crate) fn measure(shape: Shape, tally_section: impl FnMut(usize, u32, &mut Tally)) -> Self {
        Self::measure_slots(shape, 1, tally_section)
    }

    /// The statistics of blocks that hold wider slots than bits. `taken` gives the highest bit of
    /// each slot of a lane that a key has taken.
    pub(crate) fn of_slots(
        engine: Engine,
        shape: Shape,
        slots: Slots,
        blocks: &[Line],
        taken: impl Fn(u64) -> u64,
    ) -> Self {
        Self::measure_slots(shape, slots.bits(), |first, lanes, tally| {
            // With every bit of a taken slot set, a lane is as full of bits as it is of slots.
            let mut filled = [[0; LINE_BYTES]; 64];
            for run in blocks[first..][..shape.section_blocks as usize].chunks(filled.len()) {
                let filled = &mut filled[..run.len()];
                engine.combine_lanes(filled, run, |_, lane| slots.spread(taken(lane)));
                tally.add(engine, filled, lanes);
            }
        })
    }

    fn measure_slots(
        shape: Shape,
        slot_bits: u32,
        mut tally_section: impl FnMut(usize, u32, &mut Tally),
    ) -> Self {
        let blocks = f64::from(shape.section_blocks);
        let bits = blocks * (8 * LINE_BYTES) as f64;
        let (mut fill, mut keys, mut rate) = (0.0, 0.0, 1.0);
        for section in 0..shape.sections() {
            let (lanes, mut tally) = (shape.lanes_in(section), Tally::default());
            tally_section(section as usize * shape.section_blocks as usize, lanes, &mut tally);
            let section_fill = tally.ones as f64 / bits;
            fill += section_fill;
            // Each key leaves a given slot free with a chance of 1 - lanes / slots.
            keys += log1p(-section_fill) / log1p(-f64::from(lanes * slot_bits) / bits);
            rate *= tally.hit_chances / blocks;
        }
        let sections = f64::from(shape.sections());
        let estimated_keys = keys / sections;
        Self {
            bytes: shape.bytes(),
            k: shape.k,
            fill: fill / sections,
            estimated_keys,
            false_positive_rate: (rate + collision_rate(estimated_keys as u64)).min(1.0),
        }
    }
}

/// Blocks summed at once. A product is at most 2^48, so their integer sums are exact.
const AT_ONCE: usize = 256;

/// Sums over the blocks of a section.
#[derive(Default)]
pub(crate) struct Tally {
    ones: u64,
    /// The chance that a probe of the block hits.
    hit_chances: f64,
}

impl Tally {
    pub(crate) fn add(&mut self, engine: Engine, blocks: &[Line], lanes: u32) {
        for run in blocks.chunks(AT_ONCE) {
            let (ones, products) = engine.vectorize(
                #[inline(always)]
                || match lanes {
                    1 => sums::<1>(run),
                    2 => sums::<2>(run),
                    3 => sums::<3>(run),
                    4 => sums::<4>(run),
                    5 => sums::<5>(run),
                    6 => sums::<6>(run),
                    7 => sums::<7>(run),
                    _ => sums::<LANES>(run),
                },
            );
            let starts = if lanes as usize == LANES { 1 } else { LANES as u64 };
            self.ones += ones;
            self.hit_chances += products as f64 / (starts << (6 * lanes)) as f64;
        }
    }
}

/// The set bits, and the sum of the products of set bits over each run of `RUN` lanes that a key
/// could use.
#[inline(always)]
fn sums<const RUN: usize>(blocks: &[Line]) -> (u64, u64) {
    // In two passes, each of which the compiler vectorises without gathers.
    let mut counts = [[0; LANES]; AT_ONCE];
    let counts = &mut counts[..blocks.len()];
    let lanes = blocks.as_flattened().as_chunks().0;
    for (count, lane) in counts.as_flattened_mut().iter_mut().zip(lanes) {
        *count = u64::from_ne_bytes(*lane).count_ones() as u8;
    }
    let (mut ones, mut products) = (0, 0);
    for block in counts {
        let block = u64::from_le_bytes(*block);
        let count = |lane: usize| block >> (8 * (lane % LANES)) & 0xff;
        for lane in 0..LANES {
            ones += count(lane);
        }
        for start in 0..if RUN == LANES { 1 } else { LANES } {
            // Each half stays within 32 bits, which makes for a cheap multiply.
            let mut halves = [1, 1];
            for lane in 0..RUN {
                halves[lane % 2] *= count(start + lane);
            }
            products += halves[0] * halves[1];
        }
    }
    (ones, products)
}
