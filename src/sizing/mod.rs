//! How large a filter must be. All arithmetic is `libm`'s, so every platform plans the same shape.

mod growth;
mod kinds;
mod model;
mod planner;
mod shape;
mod slots;
mod tiling;

pub(crate) use growth::{Growth, StageSize};
pub(crate) use model::BlockModel;
pub use planner::{Classic, Plan, Planner};
pub(crate) use planner::{KChoice, most_keys, shape_for};
pub(crate) use shape::Shape;
pub(crate) use slots::{DEFAULT_COUNTER_BITS, DEFAULT_GENERATIONS, Generations, counting_model};
pub(crate) use tiling::TileSize;

use core::ops::Range;

use crate::Error;

/// What decides a filter's size, given its number of keys.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Target {
    Rate(f64),
    BitsPerKey(f64),
    Bytes(u64),
}

impl Target {
    pub(crate) fn check(self) -> Result<(), Error> {
        match self {
            Self::Rate(rate) if !(rate > 0.0 && rate < 1.0) => Err(Error::InvalidRate(rate)),
            Self::BitsPerKey(bits) if !(bits > 0.0 && bits.is_finite()) => {
                Err(Error::InvalidArgument("bits per key must be a finite number above 0"))
            }
            _ => Ok(()),
        }
    }
}

/// The first number of the range that fails a test which only the lower ones pass, or else its end.
pub(crate) fn first_failing(range: Range<u64>, passes: impl Fn(u64) -> bool) -> u64 {
    let Range { mut start, mut end } = range;
    while start < end {
        let middle = start.midpoint(end);
        if passes(middle) { start = middle + 1 } else { end = middle }
    }
    end
}

/// The chance that a key's 64-bit digest equals that of one of `keys` others.
pub(crate) fn collision_rate(keys: u64) -> f64 {
    keys as f64 / 18_446_744_073_709_551_616.0
}

/// What collisions of digests leave of `rate` for the filter's own errors.
pub(crate) fn rate_budget(keys: u64, rate: f64) -> Result<f64, Error> {
    Target::Rate(rate).check()?;
    let floor = collision_rate(keys.max(1));
    if rate > floor { Ok(rate - floor) } else { Err(Error::RateTooLow { rate, floor }) }
}
