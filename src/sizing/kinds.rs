//! Plans for the Bloom filter's relatives.

use super::{
    BlockModel, Generations, Growth, Plan, Planner, Target, TileSize, counting_model, rate_budget,
};
use crate::Error;
use crate::simd::LINE_BYTES;

impl Planner {
    /// The plan of a [`CountingBloomFilter`](crate::CountingBloomFilter) with counters of 4 or 8 bits.
    ///
    /// ```
    /// use bloomline::*;
    ///
    /// let plan = Planner::new().keys(1_000_000).false_positive_rate(0.004).plan_counting(4)?;
    /// assert!(plan.bits_per_key < 58.0 && plan.lines_per_key == 1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`plan`](Self::plan), or if the width is another.
    pub fn plan_counting(self, counter_bits: u32) -> Result<Plan, Error> {
        self.plan_blocks(counting_model(counter_bits.into())?)
    }

    /// The plan of a [`WindowBloomFilter`](crate::WindowBloomFilter) of 2, 4 or 8 generations. The
    /// keys are its window.
    ///
    /// # Errors
    /// As [`plan`](Self::plan), or if the generations are another number.
    pub fn plan_window(self, generations: u32) -> Result<Plan, Error> {
        let generations = Generations::new(generations.into())?;
        let (window, shape) = match (self.keys, self.rate, self.memory) {
            (Some(window), Some(rate), None) => {
                (window, generations.shape_for(window, Target::Rate(rate), self.k)?)
            }
            (Some(window), None, Some(memory)) => {
                (window, generations.shape_for(window, memory, self.k)?)
            }
            (None, Some(rate), Some(Target::Bytes(bytes))) => {
                rate_budget(1, rate)?;
                generations.window_for(rate, bytes, self.k)?
            }
            _ => return Err(Self::NEEDS_TWO),
        };
        Ok(Plan::of_blocks(window, shape, generations.rate(shape, window), self.rate))
    }

    /// The plan of a [`ScalableBloomFilter`](crate::ScalableBloomFilter) whose first stage is for
    /// `first_keys`, once it has grown to hold the keys or to reach the bytes as its memory cap. Its
    /// `k` and lines are summed over the stages.
    ///
    /// # Errors
    /// Unless a rate and either keys or bytes were given, and a filter can meet them.
    pub fn plan_scalable(self, first_keys: u64) -> Result<Plan, Error> {
        let (rate, keys, cap) = match (self.rate, self.keys, self.memory, self.k.is_free()) {
            (Some(rate), Some(keys), None, true) => (rate, keys, u64::MAX),
            (Some(rate), None, Some(Target::Bytes(cap)), true) => (rate, u64::MAX, cap),
            _ => {
                return Err(Error::InvalidArgument(
                    "a scalable filter's plan takes a rate and either keys or bytes, and no k",
                ));
            }
        };
        let (mut growth, mut total_rate, mut k, mut lines) = (Growth::default(), 0.0, 0, 0);
        while growth.stages == 0 || growth.capacity < keys {
            let stage = match growth.next(rate, first_keys, cap) {
                Err(Error::MemoryCapReached { .. }) if growth.stages > 0 => break,
                stage => stage?,
            };
            let held = stage.capacity.min(keys - growth.capacity);
            total_rate += (1.0 - total_rate) * BlockModel::BLOOM.rate(stage.shape, held);
            (k, lines) = (k + stage.shape.k, lines + stage.shape.sections());
            growth = growth.with(stage);
        }
        Ok(Plan::new(keys.min(growth.capacity), growth.bytes, [k, lines], total_rate, self.rate))
    }

    /// The plan of a [`BloomIndex`](crate::BloomIndex) whose members have these numbers of distinct
    /// keys. Its rate is their mean, and its lines are those that a query of one key reads.
    ///
    /// # Errors
    /// Unless a rate was given, and neither keys nor memory, and each member can meet it.
    pub fn plan_index(self, member_keys: impl IntoIterator<Item = u64>) -> Result<Plan, Error> {
        let (Some(rate), None, None, false) = (self.rate, self.keys, self.memory, self.k.one_line)
        else {
            return Err(Error::InvalidArgument("an index's plan takes only a rate, and perhaps k"));
        };
        let k = TileSize::k_for(rate, self.k.fixed)?;
        // There are two classes to each power of two.
        let mut classes = [None; 2 * (TileSize::MAX_KEYS.ilog2() as usize + 1)];
        let (mut members, mut keys, mut rates) = (0u64, 0u64, 0.0);
        for count in member_keys {
            let class = TileSize::class_of(count)?;
            let tile = TileSize::new(k, class, rate)?;
            let place = 2 * class.ilog2() as usize + usize::from(!class.is_power_of_two());
            classes[place].get_or_insert((tile, 0u64)).1 += 1;
            (members, keys) = (members + 1, keys.saturating_add(count));
            rates += tile.rate(count);
        }
        let (mut lines, mut tiles) = (0u64, 0);
        for (tile, members) in classes.into_iter().flatten() {
            let most = u64::from(TileSize::MAX_WIDTH);
            for (count, held) in [(members / most, most), (1, members % most)] {
                if held > 0 {
                    let each = tile.holding(held as u32).lines();
                    (lines, tiles) =
                        (lines.saturating_add(count.saturating_mul(each)), tiles + count);
                }
            }
        }
        let read = u32::try_from(tiles * u64::from(k)).unwrap_or(u32::MAX);
        let bytes = lines.saturating_mul(LINE_BYTES as u64);
        Ok(Plan::new(keys, bytes, [k, read], rates / members.max(1) as f64, self.rate))
    }
}
