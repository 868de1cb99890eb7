//! The ways to make a window filter.

use super::{Clock, Layout, WindowBloomFilter};
use crate::builder::ChoosesK;
use crate::simd::Slots;
use crate::sizing::{DEFAULT_GENERATIONS, Generations, KChoice};
use crate::storage::Buffer;
use crate::{Builder, Error};

/// The options that only a window filter's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct WindowOptions {
    k: KChoice,
    generations: u32,
    manual: bool,
}

impl WindowBloomFilter {
    /// An empty filter that finds a key for at least `window` further inserts, and forgets it within
    /// a third as many again. Its false-positive rate is at most the one given.
    ///
    /// # Errors
    /// As [`BloomFilter::new`](crate::BloomFilter::new).
    pub fn new(window: usize, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(window).false_positive_rate(false_positive_rate).build()
    }

    /// A builder of a filter whose window is `window` inserts.
    pub fn builder(window: usize) -> Builder<WindowOptions> {
        Builder::new(
            window,
            WindowOptions {
                k: KChoice::default(),
                generations: DEFAULT_GENERATIONS,
                manual: false,
            },
        )
    }

    pub(super) fn empty(layout: Layout, period: u64) -> Result<Self, Error> {
        let storage = Buffer::zeroed(layout.shape.blocks())?;
        Ok(Self { layout, clock: Clock { period, inserts: 0 }, storage })
    }
}

impl ChoosesK for WindowOptions {
    fn k_choice(&mut self) -> &mut KChoice {
        &mut self.k
    }
}

impl Builder<WindowOptions> {
    /// The number of generations: 2, 4 (the default) or 8. A key is forgotten within 2, 4/3 or 8/7
    /// windows.
    pub fn generations(mut self, generations: u32) -> Self {
        self.options.generations = generations;
        self
    }

    /// Rotates only when the caller calls [`rotate`](WindowBloomFilter::rotate).
    ///
    /// For a window of time, rotate each time that the window divided by one less than the
    /// generations has passed. The builder's number is then the distinct keys that a window brings.
    /// If more come between two rotations than their share, the rate rises, but no key is lost.
    pub fn manual_rotation(mut self) -> Self {
        self.options.manual = true;
        self
    }

    /// An empty filter.
    pub fn build(&self) -> Result<WindowBloomFilter, Error> {
        let generations = Generations::new(self.options.generations.into())?;
        let shape = generations.shape_for(self.keys, self.target, self.options.k)?;
        let config = self.config(|| generations.rate(shape, self.keys))?;
        let period = if self.options.manual { 0 } else { generations.period(self.keys) };
        let slots = Slots::new(generations.count());
        WindowBloomFilter::empty(Layout { config, shape, slots }, period)
    }
}
