//! Union, intersection and folding.

use super::BloomFilter;
use crate::Error;
use crate::sizing::{self, BlockModel, Shape, Target};
use crate::storage::{Buffer, Lines, Storage};

impl BloomFilter {
    /// Adds every key of `other`. The result is the filter that inserting them would have made.
    ///
    /// # Errors
    /// If the seeds, shapes or key types differ. [`empty_like`](Self::empty_like) makes filters that agree.
    pub fn union<S: Storage>(&mut self, other: &BloomFilter<S>) -> Result<(), Error> {
        self.require_mergeable(other)?;
        self.combine(other, |ours, theirs| ours | theirs);
        Ok(())
    }

    /// Keeps the keys that `other` holds too. The result errs more often than a filter built from
    /// those keys alone, but never more often than either input.
    ///
    /// # Errors
    /// As [`union`](Self::union).
    pub fn intersect<S: Storage>(&mut self, other: &BloomFilter<S>) -> Result<(), Error> {
        self.require_mergeable(other)?;
        self.combine(other, |ours, theirs| ours & theirs);
        Ok(())
    }

    fn require_mergeable<S>(&self, other: &BloomFilter<S>) -> Result<(), Error> {
        self.config.require_same_keys(&other.config)?;
        self.shape.require_same(other.shape)
    }

    pub(super) fn combine<S: Storage>(
        &mut self,
        other: &BloomFilter<S>,
        operation: impl Fn(u64, u64) -> u64,
    ) {
        self.config.engine.combine_lanes(
            self.storage.lines_mut(),
            other.storage.lines(),
            operation,
        );
    }

    /// Shrinks an oversized filter, by halves, for as long as its current false-positive rate stays
    /// at or below `rate`. It keeps every key. If it shrinks, it then promises that rate, up to its new
    /// [`planned_keys`](crate::Filter::planned_keys).
    ///
    /// ```
    /// use bloomline::*;
    ///
    /// let mut filter = BloomFilter::new(1_000_000, 0.01)?;
    /// filter.extend(0..10_000);
    /// filter.fold_to_rate(0.01)?;
    /// assert!(filter.size_in_bytes() < 26_000 && filter.contains(&9_999));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fold_to_rate(&mut self, rate: f64) -> Result<(), Error> {
        Target::Rate(rate).check()?;
        let mut best: Option<Self> = None;
        loop {
            let current = best.as_ref().unwrap_or(self);
            let blocks = current.shape.section_blocks;
            // An odd count cannot be halved cleanly, but a finer original still folds closely.
            let exact =
                self.shape.section_blocks.is_multiple_of(blocks) && blocks.is_multiple_of(2);
            let source = if exact { current } else { &*self };
            if blocks == 1 {
                break;
            }
            let folded = source.folded(blocks.div_ceil(2))?;
            if folded.stats().false_positive_rate > rate {
                break;
            }
            best = Some(folded);
        }
        if let Some(mut folded) = best {
            folded.config.promised_rate = rate;
            // An uneven fold sets bits that no key did, so the model no longer says what room is left.
            let room = match self.shape.section_blocks.is_multiple_of(folded.shape.section_blocks) {
                true => sizing::most_keys(BlockModel::BLOOM, folded.shape, rate),
                false => self.stats().estimated_keys as u64,
            };
            folded.config.planned_keys = room.min(self.config.planned_keys);
            *self = folded;
        }
        Ok(())
    }

    /// Blocks divide the range of hashes evenly and in order, so a new block is the union of the old
    /// ones that overlap its range.
    fn folded(&self, section_blocks: u32) -> Result<Self, Error> {
        let shape = Shape { section_blocks, ..self.shape };
        let mut storage = Buffer::zeroed(shape.blocks())?;
        let (old_count, new_count) = (self.shape.section_blocks, section_blocks);
        let old_sections = self.storage.lines().chunks(old_count as usize);
        for (old, new) in old_sections.zip(storage.lines_mut().chunks_mut(new_count as usize)) {
            let (old_count, new_count) = (u64::from(old_count), u64::from(new_count));
            self.config.engine.vectorize(
                #[inline(always)]
                || {
                    // Block `i` ends at `whole + part / new_count` among the old ones.
                    let (mut whole, mut part) = (0, 0);
                    let step = (old_count / new_count, old_count % new_count);
                    for block in new {
                        let first = whole as usize;
                        (whole, part) = (whole + step.0, part + step.1);
                        if part >= new_count {
                            (whole, part) = (whole + 1, part - new_count);
                        }
                        for old in &old[first..whole as usize + usize::from(part > 0)] {
                            *block = core::array::from_fn(|byte| block[byte] | old[byte]);
                        }
                    }
                },
            );
        }
        Ok(Self { config: self.config.clone(), shape, storage })
    }
}
