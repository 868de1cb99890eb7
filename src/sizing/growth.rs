//! The stages of a scalable filter (Almeida, Baquero, Preguiça and Hutchison, 2007).

use libm::pow;

use super::{BlockModel, KChoice, Shape, Target, most_keys, shape_for};
use crate::Error;
use crate::simd::LINE_BYTES;

const MODEL: BlockModel = BlockModel::BLOOM;

/// Each stage's rate over that of the one before. The rates form a geometric series whose sum is
/// the filter's.
const TIGHTENING: f64 = 0.9;

/// The memory just after growing, over that of a Bloom filter for the keys so far. Every stage
/// slows a probe, so each is made as large as this allows.
const OVERHEAD: f64 = 3.8;

/// A stage keeps to one line down to this rate, for up to 10% more memory. With two, 2% of strangers
/// pass the first, and over a dozen stages their second probes cost more than all the first ones.
const ONE_LINE_FROM: f64 = 2.5e-4;

/// One stage's Bloom filter, and the keys that it may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct StageSize {
    pub(crate) shape: Shape,
    pub(crate) capacity: u64,
}

/// A filter's stages so far, in sum.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Growth {
    pub(crate) stages: u32,
    pub(crate) capacity: u64,
    pub(crate) bytes: u64,
}

impl Growth {
    /// Growing by half each time, the largest stage that can be addressed comes before the 70th.
    pub(crate) const MAX_STAGES: u32 = 128;

    pub(crate) fn with(self, stage: StageSize) -> Self {
        Self {
            stages: self.stages + 1,
            capacity: self.capacity.saturating_add(stage.capacity),
            bytes: self.bytes + stage.shape.bytes(),
        }
    }

    /// The next stage of a filter of this rate, whose first stage is for `first_keys`. It is cut
    /// down to keep the filter within `cap` bytes.
    pub(crate) fn next(self, rate: f64, first_keys: u64, cap: u64) -> Result<StageSize, Error> {
        Target::Rate(rate).check()?;
        if self.stages == Self::MAX_STAGES {
            return Err(Error::TooLarge { limit: self.bytes });
        }
        // Too little for a stage of every k, so a filter at its cap need not plan one for each key.
        let free = cap.saturating_sub(self.bytes);
        if self.stages > 0 && free < u64::from(Shape::MAX_K) / 8 * LINE_BYTES as u64 {
            return Err(Error::MemoryCapReached { cap });
        }
        let share = rate * (1.0 - TIGHTENING) * pow(TIGHTENING, self.stages.into());
        let shape_at = |keys, rate, k| shape_for(MODEL, keys, Target::Rate(rate), k);
        // At high rates the overhead leaves too little, and the stages would never end.
        let fewest_keys = if self.stages == 0 { first_keys } else { self.capacity / 2 };
        let k = KChoice { fixed: None, one_line: share >= ONE_LINE_FROM };
        let least = shape_at(fewest_keys, share, k).map_err(|error| match error {
            // The user knows the filter's rate, and not the stage's.
            Error::RateTooLow { floor, .. } => {
                Error::RateTooLow { rate, floor: floor * (rate / share) }
            }
            error => error,
        })?;
        let mut bytes = least.bytes();
        if self.stages > 0 {
            let allowed =
                OVERHEAD * shape_at(self.capacity, rate, KChoice::default())?.bytes() as f64;
            let largest = Shape::MAX_BLOCKS / 2 * LINE_BYTES as u64;
            bytes = bytes.max((allowed as u64).saturating_sub(self.bytes).min(largest));
        }
        let section_blocks = bytes.min(free) / LINE_BYTES as u64 / u64::from(least.sections());
        let shape = Shape::new(least.k, section_blocks).ok();
        let stage =
            shape.map(|shape| StageSize { shape, capacity: most_keys(MODEL, shape, share) });
        stage.filter(|stage| stage.capacity > 0).ok_or(Error::MemoryCapReached { cap })
    }
}
