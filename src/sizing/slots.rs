//! The sizes of the counting and window filters, whose lanes hold wider slots than a Bloom filter's.

use super::planner::shape_within;
use super::{BlockModel, KChoice, Shape, Target, collision_rate, most_keys, shape_for};
use crate::Error;

pub(crate) const DEFAULT_COUNTER_BITS: u32 = 4;
pub(crate) const DEFAULT_GENERATIONS: u32 = 4;

/// The blocks of a counting filter.
pub(crate) fn counting_model(counter_bits: u64) -> Result<BlockModel, Error> {
    match counter_bits {
        4 | 8 => Ok(BlockModel { slots_per_lane: 64 / counter_bits as u32 }),
        _ => Err(Error::InvalidArgument("a counter must have 4 or 8 bits")),
    }
}

/// The generations of a window filter. Each is a Bloom filter with one bit of every slot, and gets
/// an equal share of the rate. All but the newest together cover the window.
#[derive(Clone, Copy)]
pub(crate) struct Generations(u32);

impl Generations {
    pub(crate) fn new(count: u64) -> Result<Self, Error> {
        match count {
            2 | 4 | 8 => Ok(Self(count as u32)),
            _ => Err(Error::InvalidArgument("a window filter must have 2, 4 or 8 generations")),
        }
    }

    pub(crate) fn count(self) -> u32 {
        self.0
    }

    fn model(self) -> BlockModel {
        BlockModel { slots_per_lane: 64 / self.0 }
    }

    /// The inserts in one generation.
    pub(crate) fn period(self, window: u64) -> u64 {
        window.div_ceil(u64::from(self.0 - 1)).max(1)
    }

    /// The rate just before a rotation, when it is highest.
    pub(crate) fn rate(self, shape: Shape, window: u64) -> f64 {
        (f64::from(self.0) * self.model().rate(shape, self.period(window))).min(1.0)
    }

    pub(crate) fn shape_for(self, window: u64, target: Target, k: KChoice) -> Result<Shape, Error> {
        target.check()?;
        let (model, period, count) = (self.model(), self.period(window), f64::from(self.0));
        match target {
            Target::Rate(rate) => {
                let floor = count * collision_rate(period);
                if rate <= floor {
                    return Err(Error::RateTooLow { rate, floor });
                }
                let k = KChoice { fixed: Some(self.k_for(rate, k)?), ..k };
                shape_for(model, period, Target::Rate(rate / count), k)
            }
            Target::BitsPerKey(bits) => {
                let bits = bits * window.max(1) as f64 / period as f64;
                shape_for(model, period, Target::BitsPerKey(bits), k)
            }
            Target::Bytes(_) => shape_for(model, period, target, k),
        }
    }

    /// The longest window that fits, and its shape.
    pub(super) fn window_for(
        self,
        rate: f64,
        bytes: u64,
        k: KChoice,
    ) -> Result<(u64, Shape), Error> {
        let shape = shape_within(self.k_for(rate, k)?, bytes)?;
        let period = most_keys(self.model(), shape, rate / f64::from(self.0));
        Ok((period.saturating_mul(u64::from(self.0 - 1)), shape))
    }

    /// Judging by half the whole rate, not by a generation's share, keeps four generations at 1% in
    /// one line, for 4% more memory.
    fn k_for(self, rate: f64, k: KChoice) -> Result<u32, Error> {
        k.for_rate(self.model(), rate / 2.0)
    }
}
