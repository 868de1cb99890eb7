//! From any two of keys, rate and memory to the third, and a shape.

use core::f64::consts::LN_2;

use libm::{ceil, expm1, log, log1p, log2, pow, round};

use super::shape::{round_down, round_up};
use super::{BlockModel, Shape, Target, first_failing, rate_budget};
use crate::Error;
use crate::simd::{LANES, LINE_BYTES};

/// Plans a Bloom filter from any two of keys, false-positive rate and memory. It allocates nothing.
///
/// ```
/// use bloomline::*;
///
/// let plan = Planner::new().keys(1_000_000).false_positive_rate(0.01).plan()?;
/// assert_eq!((plan.k, plan.lines_per_key), (8, 1));
/// assert!(plan.bits_per_key < 1.06 * plan.classic.bits_per_key);
///
/// let room = Planner::new().bytes(1 << 20).false_positive_rate(0.01).plan()?;
/// assert!(room.keys > 800_000);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Planner {
    pub(super) keys: Option<u64>,
    pub(super) rate: Option<f64>,
    pub(super) memory: Option<Target>,
    pub(super) k: KChoice,
}

/// The size and shape of a filter, and what it will achieve.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Plan {
    /// The keys that it holds.
    pub keys: u64,
    /// Its expected rate with that many keys.
    pub false_positive_rate: f64,
    /// Its memory.
    pub bytes: u64,
    /// Its memory for each key.
    pub bits_per_key: f64,
    /// Its 64-byte blocks.
    pub blocks: u64,
    /// The bits that a key sets.
    pub k: u32,
    /// The cache lines that a key touches.
    pub lines_per_key: u32,
    /// The textbook figures, for comparison.
    pub classic: Classic,
}

/// What the classic formulas say of an unblocked filter, which touches k cache lines for each key.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Classic {
    /// The least memory with which it reaches the rate asked for, or else the plan's.
    pub bits_per_key: f64,
    /// Its best k for that rate.
    pub k: u32,
    /// The rate that it has with the plan's memory and k.
    pub false_positive_rate: f64,
}

impl Planner {
    pub(super) const NEEDS_TWO: Error = Error::InvalidArgument(
        "a plan takes keys and a rate, keys and memory, or a rate and bytes",
    );

    /// A planner that knows nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// The number of distinct keys.
    pub fn keys(self, keys: u64) -> Self {
        Self { keys: Some(keys), ..self }
    }

    /// The highest acceptable false-positive rate.
    pub fn false_positive_rate(self, rate: f64) -> Self {
        Self { rate: Some(rate), ..self }
    }

    /// The memory, as a limit.
    pub fn bytes(self, bytes: u64) -> Self {
        Self { memory: Some(Target::Bytes(bytes)), ..self }
    }

    /// The memory, for each key. It needs the number of keys.
    pub fn bits_per_key(self, bits: f64) -> Self {
        Self { memory: Some(Target::BitsPerKey(bits)), ..self }
    }

    /// Fixes the bits that a key sets, from 1 to 64. Each 8 take a cache line.
    pub fn k(self, k: u32) -> Self {
        Self { k: KChoice { fixed: Some(k), ..self.k }, ..self }
    }

    /// Demands one cache line for each key. Below a rate of 0.1% that costs memory.
    pub fn one_line(self) -> Self {
        Self { k: KChoice { one_line: true, ..self.k }, ..self }
    }

    /// What was given, if that is just keys and a rate.
    pub(crate) fn keys_and_rate(self) -> Result<(u64, f64, KChoice), Error> {
        match (self.keys, self.rate, self.memory) {
            (Some(keys), Some(rate), None) => Ok((keys, rate, self.k)),
            _ => Err(Error::InvalidArgument(
                "a choice of kinds takes keys and a rate, and no memory",
            )),
        }
    }

    /// The plan.
    ///
    /// # Errors
    /// Unless exactly two of keys, rate and memory were given, and a filter can meet them.
    pub fn plan(self) -> Result<Plan, Error> {
        self.plan_blocks(BlockModel::BLOOM)
    }

    pub(super) fn plan_blocks(self, model: BlockModel) -> Result<Plan, Error> {
        let (keys, shape) = match (self.keys, self.rate, self.memory) {
            (Some(keys), Some(rate), None) => (keys, shape_for_rate(model, keys, rate, self.k)?),
            (Some(keys), None, Some(memory)) => (keys, shape_for(model, keys, memory, self.k)?),
            (None, Some(rate), Some(Target::Bytes(bytes))) => {
                rate_budget(1, rate)?;
                let shape = shape_within(self.k.for_rate(model, rate)?, bytes)?;
                (most_keys(model, shape, rate), shape)
            }
            _ => return Err(Self::NEEDS_TWO),
        };
        Ok(Plan::of_blocks(keys, shape, model.rate(shape, keys), self.rate))
    }
}

impl Plan {
    pub(super) fn of_blocks(keys: u64, shape: Shape, rate: f64, asked_rate: Option<f64>) -> Self {
        Self::new(keys, shape.bytes(), [shape.k, shape.sections()], rate, asked_rate)
    }

    pub(super) fn new(
        keys: u64,
        bytes: u64,
        [bits_set, lines_per_key]: [u32; 2],
        rate: f64,
        asked_rate: Option<f64>,
    ) -> Self {
        let bits_per_key = 8.0 * bytes as f64 / keys.max(1) as f64;
        let information = -log2(asked_rate.unwrap_or(rate).max(f64::MIN_POSITIVE));
        let k = f64::from(bits_set);
        Self {
            keys,
            false_positive_rate: rate,
            bytes,
            bits_per_key,
            blocks: bytes / LINE_BYTES as u64,
            k: bits_set,
            lines_per_key,
            classic: Classic {
                bits_per_key: information / LN_2,
                k: (round(information) as u32).max(1),
                false_positive_rate: pow(-expm1(-k / bits_per_key), k),
            },
        }
    }
}

/// The user's limits on k.
#[derive(Clone, Copy, Debug, Default)]
pub struct KChoice {
    pub(crate) fixed: Option<u32>,
    pub(crate) one_line: bool,
}

impl KChoice {
    pub(super) fn is_free(self) -> bool {
        self.fixed.is_none() && !self.one_line
    }

    /// `information` is log2(1 / rate), which is also the classic filter's best k.
    ///
    /// The rule favours speed while memory stays within 1.12 times the classic optimum: whole lines,
    /// and as few as will do.
    fn for_information(self, model: BlockModel, information: f64) -> Result<u32, Error> {
        /// 2%. At higher rates all eight lanes waste over 8% of the memory.
        const WHOLE_LINE_FROM: f64 = 5.64;
        // What one line can give before uneven loads waste 10%. That is 10 bits (0.1%) with 64 slots
        // in a lane, and one fewer for each halving.
        let per_line = 4.0 + f64::from(model.slots_per_lane.ilog2());
        let most = if self.one_line { LANES as u32 } else { Shape::MAX_K };
        match self.fixed {
            Some(k) if self.one_line && k > most => {
                Err(Error::InvalidArgument("one line has room for a k of at most 8"))
            }
            Some(k) => Ok(k),
            None if information < WHOLE_LINE_FROM => Ok((round(information) as u32).max(1)),
            None => Ok(((ceil(information / per_line) * LANES as f64) as u32).min(most)),
        }
    }

    pub(super) fn for_rate(self, model: BlockModel, rate: f64) -> Result<u32, Error> {
        self.for_information(model, -log2(rate))
    }

    fn for_memory(self, model: BlockModel, bits_per_key: f64) -> Result<u32, Error> {
        // A blocked filter spends 1.5 slots on a bit of information at high rates and 1.6 at 0.1%,
        // so 16 bits per key is the most that gets one line.
        let slots = bits_per_key * f64::from(model.slots_per_lane) / 64.0;
        self.for_information(model, slots / if slots < 12.0 { 1.5 } else { 1.6 })
    }
}

/// The shape of a blocked filter for `keys` keys. Zero keys get the shape for one.
pub(crate) fn shape_for(
    model: BlockModel,
    keys: u64,
    target: Target,
    choice: KChoice,
) -> Result<Shape, Error> {
    target.check()?;
    let count = keys.max(1) as f64;
    match target {
        Target::Rate(rate) => shape_for_rate(model, keys, rate, choice),
        Target::BitsPerKey(bits) => {
            let k = choice.for_memory(model, bits)?;
            let row_bits = f64::from(Shape::sections_for(k)?) * (8 * LINE_BYTES) as f64;
            Shape::new(k, round_up(ceil(count * bits / row_bits) as u64).max(1))
        }
        Target::Bytes(bytes) => {
            let k = choice.for_memory(model, 8.0 * bytes as f64 / count)?;
            // A few blocks cannot be cut into many sections.
            let fitting = (bytes / LINE_BYTES as u64).clamp(1, 8) as u32 * LANES as u32;
            shape_within(choice.fixed.unwrap_or(k.min(fitting)), bytes)
        }
    }
}

pub(super) fn shape_within(k: u32, bytes: u64) -> Result<Shape, Error> {
    Shape::new(k, round_down(bytes / LINE_BYTES as u64 / u64::from(Shape::sections_for(k)?)))
}

fn shape_for_rate(
    model: BlockModel,
    keys: u64,
    rate: f64,
    choice: KChoice,
) -> Result<Shape, Error> {
    Target::Rate(rate).check()?;
    if keys / 512 > Shape::MAX_BLOCKS && rate < 0.5 {
        return Err(Shape::TOO_LARGE);
    }
    let (keys, budget) = (keys.max(1), rate_budget(keys, rate)?);
    let k = choice.for_rate(model, budget)?;
    let row_slots = Shape::sections_for(k)? * LANES as u32 * model.slots_per_lane;
    // Start from the classic formula, which asks for a few steps too little.
    let slots = keys as f64 * f64::from(k) / -log1p(-libm::exp(log(budget) / f64::from(k)));
    let mut section_blocks = round_down((slots / f64::from(row_slots)) as u64).max(1);
    loop {
        let shape = Shape::new(k, section_blocks)?;
        if model.rate(shape, keys) <= rate {
            return Ok(shape);
        }
        section_blocks = round_up(section_blocks + 1);
    }
}

/// The most keys with which `shape` keeps to `rate`.
pub(crate) fn most_keys(model: BlockModel, shape: Shape, rate: f64) -> u64 {
    first_failing(1..u64::MAX, |keys| model.rate(shape, keys) <= rate) - 1
}
