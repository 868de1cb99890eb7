//! Which kinds of filter fit a job, and what each costs.

use alloc::vec::Vec;

use crate::fingerprint::{Footprint, footprint};
use crate::sizing::{self, BlockModel, Generations, KChoice, Target};
use crate::{
    CuckooLayout, Error, FuseLayout, Kind, Planner, QuotientLayout, RibbonLayout, XorLayout,
};

/// What a filter must be able to do, for [`Planner::choices`]. With no needs, it takes keys at any
/// time up to the planned number, and keeps them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Needs {
    removal: bool,
    expiry: bool,
    most_keys: Option<u64>,
    static_keys: bool,
}

impl Needs {
    /// No needs yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keys will be removed.
    pub fn removal(self) -> Self {
        Self { removal: true, ..self }
    }

    /// Old keys are to be forgotten. The planned keys are the latest, which must be remembered.
    pub fn expiry(self) -> Self {
        Self { expiry: true, ..self }
    }

    /// The filter starts at the size for the planned keys, and must be able to grow to `most_keys`.
    pub fn grow_to(self, most_keys: u64) -> Self {
        Self { most_keys: Some(most_keys), ..self }
    }

    /// All keys are known when the filter is built, so static kinds serve too.
    pub fn static_keys(self) -> Self {
        Self { static_keys: true, ..self }
    }

    fn are_met_by(self, kind: Kind) -> bool {
        let removes = matches!(kind, Kind::Counting | Kind::Cuckoo | Kind::Quotient);
        let grows = matches!(kind, Kind::Scalable | Kind::Quotient);
        let is_static = matches!(kind, Kind::Xor | Kind::Fuse | Kind::Ribbon);
        (removes || !self.removal)
            && (grows || self.most_keys.is_none())
            && (self.static_keys || !is_static)
            && self.expiry == (kind == Kind::Window)
    }
}

/// A kind of filter that fits a job, as its builder would make it with the default options.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Choice {
    /// The kind.
    pub kind: Kind,
    /// Its memory with the planned keys.
    pub bytes: u64,
    /// That memory for each key.
    pub bits_per_key: f64,
    /// Its memory once it has grown to the most keys. Without growth, the same as `bytes`.
    pub grown_bytes: u64,
    /// Its expected rate with the most keys.
    pub false_positive_rate: f64,
}

impl Planner {
    /// The kinds that meet the needs with the planner's keys and rate, from the least memory to the
    /// most. `docs/choosing.md` gives their speed.
    ///
    /// ```
    /// use bloomline::*;
    ///
    /// let job = Planner::new().keys(1_000_000).false_positive_rate(0.004);
    /// let kinds = |needs| Ok::<Vec<_>, Error>(job.choices(needs)?.iter().map(|c| c.kind).collect());
    /// assert_eq!(kinds(Needs::new().removal())?, [Kind::Cuckoo, Kind::Quotient, Kind::Counting]);
    /// assert_eq!(kinds(Needs::new().removal().grow_to(50_000_000))?, [Kind::Quotient]);
    /// assert_eq!(kinds(Needs::new().static_keys())?[0], Kind::Ribbon);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Unless just keys and a rate were given, and some kind can meet them and the needs.
    pub fn choices(self, needs: Needs) -> Result<Vec<Choice>, Error> {
        let (keys, rate, k) = self.keys_and_rate()?;
        if needs.static_keys && needs != Needs::new().static_keys() {
            return Err(Error::InvalidArgument("static keys rule out removal, expiry and growth"));
        }
        let most_keys = needs.most_keys.unwrap_or(keys).max(keys);
        let job = Job { keys, most_keys, rate, k };
        let mut refusal = None;
        let mut choices = Vec::new();
        for (kind, size) in SIZERS.into_iter().filter(|&(kind, _)| needs.are_met_by(kind)) {
            match size(job) {
                Ok(Footprint { bytes, grown_bytes, rate }) => {
                    let bits_per_key = 8.0 * bytes as f64 / keys.max(1) as f64;
                    choices.push(Choice {
                        kind,
                        bytes,
                        bits_per_key,
                        grown_bytes,
                        false_positive_rate: rate,
                    });
                }
                Err(error) => refusal = refusal.or(Some(error)),
            }
        }
        if choices.is_empty() {
            return Err(refusal.unwrap_or(Error::InvalidArgument(
                "no kind of filter combines expiry with removal or growth",
            )));
        }
        choices.sort_by_key(|choice| choice.bytes);
        Ok(choices)
    }
}

#[derive(Clone, Copy)]
struct Job {
    keys: u64,
    most_keys: u64,
    rate: f64,
    k: KChoice,
}

type Sizer = fn(Job) -> Result<Footprint, Error>;

const SIZERS: [(Kind, Sizer); 9] = [
    (Kind::Bloom, |job| job.blocked(BlockModel::BLOOM)),
    (Kind::Counting, |job| {
        job.blocked(sizing::counting_model(sizing::DEFAULT_COUNTER_BITS.into())?)
    }),
    (Kind::Window, Job::window),
    (Kind::Scalable, Job::scalable),
    (Kind::Cuckoo, |job| footprint::<CuckooLayout>(job.keys, job.most_keys, job.rate)),
    (Kind::Quotient, |job| footprint::<QuotientLayout>(job.keys, job.most_keys, job.rate)),
    (Kind::Xor, |job| footprint::<XorLayout>(job.keys, job.most_keys, job.rate)),
    (Kind::Fuse, |job| footprint::<FuseLayout>(job.keys, job.most_keys, job.rate)),
    (Kind::Ribbon, |job| footprint::<RibbonLayout>(job.keys, job.most_keys, job.rate)),
];

impl Job {
    fn blocked(self, model: BlockModel) -> Result<Footprint, Error> {
        let shape = sizing::shape_for(model, self.keys, Target::Rate(self.rate), self.k)?;
        Ok(Footprint::fixed(shape.bytes(), model.rate(shape, self.keys)))
    }

    fn window(self) -> Result<Footprint, Error> {
        let generations = Generations::new(sizing::DEFAULT_GENERATIONS.into())?;
        let shape = generations.shape_for(self.keys, Target::Rate(self.rate), self.k)?;
        Ok(Footprint::fixed(shape.bytes(), generations.rate(shape, self.keys)))
    }

    /// Its first stage is for the planned keys.
    fn scalable(self) -> Result<Footprint, Error> {
        let with = |keys| {
            Planner::new().keys(keys).false_positive_rate(self.rate).plan_scalable(self.keys)
        };
        let (first, grown) = (with(self.keys)?, with(self.most_keys)?);
        Ok(Footprint {
            bytes: first.bytes,
            grown_bytes: grown.bytes,
            rate: grown.false_positive_rate,
        })
    }
}
