//! The ways to make a compact filter, and the choice of its fingerprints' width.

use alloc::vec::Vec;
use core::marker::PhantomData;

use super::filter::whole_rate;
use super::layout::{CompactLayout, Dynamic, DynamicLayout, Layout};
use super::solve::Source;
use super::{CompactFilter, QuotientLayout};
use crate::batch::slabs;
use crate::config::Config;
use crate::simd::LINE_BYTES;
use crate::sizing::{Target, collision_rate, first_failing, rate_budget};
use crate::storage::Buffer;
use crate::writer::FromDigests;
use crate::{Builder, Digests, Error, Key, Keys};

/// The options that only a compact filter's [`Builder`] has.
#[derive(Clone, Copy, Debug)]
pub struct CompactOptions<L> {
    fingerprint_bits: Option<u32>,
    most_keys: u64,
    layout: PhantomData<L>,
}

impl<L: CompactLayout> CompactFilter<L> {
    /// A builder of a filter for `keys` keys. A static filter ignores that number, since it is sized
    /// for the keys that it is built from.
    pub fn builder(keys: usize) -> Builder<CompactOptions<L>> {
        let options = CompactOptions { fingerprint_bits: None, most_keys: 0, layout: PhantomData };
        Builder::new(keys, options)
    }

    /// A filter that holds each distinct key of an iterator once, and is sized for them.
    pub fn from_keys<K: Key>(
        keys: impl IntoIterator<Item = K>,
        false_positive_rate: f64,
    ) -> Result<Self, Error> {
        let mut writer = Self::builder(0).false_positive_rate(false_positive_rate).writer()?;
        writer.extend(keys);
        writer.finish()
    }
}

impl<L: DynamicLayout> CompactFilter<L> {
    /// An empty filter that has room for `keys` keys, and then at most the given false-positive rate.
    ///
    /// # Errors
    /// If the rate is not between 0 and 1 or is too low to reach, or the memory cannot be had.
    pub fn new(keys: usize, false_positive_rate: f64) -> Result<Self, Error> {
        Self::builder(keys).false_positive_rate(false_positive_rate).build()
    }

    pub(super) fn empty(config: Config, layout: L) -> Result<Self, Error> {
        Ok(Self { config, layout, storage: Buffer::zeroed(layout.lines())? })
    }
}

impl<L: CompactLayout> Builder<CompactOptions<L>> {
    /// Fixes the bits that are stored of each key, whatever rate or memory was asked for.
    pub fn fingerprint_bits(mut self, bits: u32) -> Self {
        self.options.fingerprint_bits = Some(bits);
        self
    }

    /// A filter that holds these keys.
    ///
    /// A static filter holds each distinct key once, and its bytes depend only on those keys and the
    /// seed. A cuckoo or quotient filter is sized for the number of keys, or for the builder's if that
    /// is larger, and takes each as [`insert_batch`](CompactFilter::insert_batch) does. Repeats may
    /// then overfill a cuckoo filter, which [`from_keys`](CompactFilter::from_keys) avoids.
    pub fn build_from<B: Keys + ?Sized>(&self, keys: &B) -> Result<CompactFilter<L>, Error> {
        let blueprint = self.blueprint()?;
        let walk = |visit: &mut dyn FnMut(Digests<'_>)| {
            slabs::for_each_in(&blueprint.config, keys, 0..keys.key_count(), |_, slab| visit(slab));
        };
        L::build(&blueprint, Source::Batch { count: keys.key_count(), walk: &walk })
    }

    fn blueprint(&self) -> Result<Blueprint<L>, Error> {
        Ok(Blueprint { config: self.config(|| 1.0)?, target: self.target, options: self.options })
    }
}

impl<L: DynamicLayout> Builder<CompactOptions<L>> {
    /// An empty filter.
    pub fn build(&self) -> Result<CompactFilter<L>, Error> {
        let (config, layout) = self.blueprint()?.plan(self.keys)?;
        CompactFilter::empty(config, layout)
    }
}

impl Builder<CompactOptions<QuotientLayout>> {
    /// Lets the filter grow to this many keys, with the rate or the memory still met. It doubles as it fills, and
    /// each doubling to come costs a bit in every slot until then.
    pub fn grow_to(mut self, most_keys: usize) -> Self {
        self.options.most_keys = most_keys as u64;
        self
    }
}

impl<L: Layout> FromDigests for CompactOptions<L> {
    type Filter = CompactFilter<L>;

    fn check(builder: &Builder<Self>) -> Result<(), Error> {
        builder.blueprint()?.plan(0).map(drop)
    }

    fn build(builder: Builder<Self>, digests: Vec<u64>) -> Result<Self::Filter, Error> {
        L::build(&builder.blueprint()?, Source::Set(digests))
    }
}

/// Collects distinct keys at a false-positive rate of 1%. [`CompactFilter::from_keys`] takes any rate.
///
/// # Panics
/// If the memory cannot be had.
#[cfg(feature = "std")]
impl<L: CompactLayout, K: Key> FromIterator<K> for CompactFilter<L> {
    fn from_iter<I: IntoIterator<Item = K>>(keys: I) -> Self {
        Self::from_keys(keys, 0.01).unwrap_or_else(|error| panic!("{error}"))
    }
}

/// A builder whose seed is drawn. Only the number of keys is still open.
pub struct Blueprint<L> {
    pub(super) config: Config,
    target: Target,
    options: CompactOptions<L>,
}

impl<L: Layout> Blueprint<L> {
    /// All of a filter for `keys` keys but its table.
    pub(super) fn plan(&self, keys: u64) -> Result<(Config, L), Error> {
        let planned_keys = keys.max(self.options.most_keys);
        let layout = match self.options.fingerprint_bits {
            Some(bits) => {
                let grade = bits.saturating_mul(L::GRADES_PER_BIT);
                if !L::GRADES.contains(&grade) {
                    return Err(Error::InvalidArgument(
                        "fingerprint bits must be 7 to 48 in a cuckoo filter, 2 to 48 in a quotient \
                         filter, 1 to 48 in an xor or fuse filter, and 1 to 64 in a ribbon filter",
                    ));
                }
                L::plan(keys, planned_keys, grade)?
            }
            None => layout_for(keys, planned_keys, self.target)?,
        };
        let promised_rate = match (self.target, self.options.fingerprint_bits) {
            (Target::Rate(rate), None) => rate,
            _ => whole_rate(&layout, planned_keys.max(1)),
        };
        Ok((Config { planned_keys, promised_rate, ..self.config.clone() }, layout))
    }
}

impl<L: Dynamic> Blueprint<L> {
    /// [`Layout::build`], by inserting unless `at_once` gives the filled table of an empty layout.
    pub(super) fn filled(
        &self,
        mut source: Source<'_>,
        at_once: impl FnOnce(L, &Config, &Source<'_>) -> Result<Option<(L, Buffer)>, Error>,
    ) -> Result<CompactFilter<L>, Error> {
        if let Source::Set(_) = source {
            source.drop_repeats()?;
        }
        let (config, layout) = self.plan(self.config.planned_keys.max(source.len() as u64))?;
        if let Some((layout, storage)) = at_once(layout, &config, &source)? {
            return Ok(CompactFilter { config, layout, storage });
        }
        let mut filter = CompactFilter::empty(config, layout)?;
        let mut outcome = Ok(());
        source.for_each(&self.config, &mut |slab| {
            if outcome.is_ok() {
                let earlier = filter.len() as usize;
                outcome = filter.insert_batch(&slab).map_err(|error| error.after(earlier));
            }
        });
        outcome.map(|()| filter)
    }
}

/// What a filter will take and give.
pub(crate) struct Footprint {
    pub(crate) bytes: u64,
    /// Once it holds the most keys.
    pub(crate) grown_bytes: u64,
    /// Likewise.
    pub(crate) rate: f64,
}

impl Footprint {
    /// Of a filter that does not grow.
    pub(crate) fn fixed(bytes: u64, rate: f64) -> Self {
        Self { bytes, grown_bytes: bytes, rate }
    }
}

/// The footprint of the filter that a builder would make for this rate.
pub(crate) fn footprint<L: Layout>(
    keys: u64,
    most_keys: u64,
    rate: f64,
) -> Result<Footprint, Error> {
    let layout: L = layout_for(keys, most_keys, Target::Rate(rate))?;
    let grown_bytes = bytes_of(layout.largest());
    Ok(Footprint { bytes: bytes_of(layout), grown_bytes, rate: whole_rate(&layout, most_keys) })
}

fn bytes_of(layout: impl Layout) -> u64 {
    layout.lines() * LINE_BYTES as u64
}

/// The narrowest layout that meets a rate, or the widest that fits in some memory.
fn layout_for<L: Layout>(keys: u64, most_keys: u64, target: Target) -> Result<L, Error> {
    target.check()?;
    let (narrowest, widest) = (u64::from(*L::GRADES.start()), u64::from(*L::GRADES.end()));
    let plan = |grade: u64| L::plan(keys, most_keys, grade as u32);
    match target {
        Target::Rate(rate) => {
            let most_keys = most_keys.max(1);
            let budget = rate_budget(most_keys, rate)?;
            // A static filter errs at its width's rate even when it is empty, where users expect no.
            let from =
                if L::STATIC && keys == 0 { 32 * u64::from(L::GRADES_PER_BIT) } else { narrowest };
            let errs_more = |layout: L| layout.rate_with(most_keys) > budget;
            let layout =
                plan(first_failing(from..widest, |grade| plan(grade).is_ok_and(errs_more)))?;
            if errs_more(layout) {
                let floor = layout.rate_with(most_keys) + collision_rate(most_keys);
                return Err(Error::RateTooLow { rate, floor });
            }
            Ok(layout)
        }
        Target::BitsPerKey(bits) => {
            // Judged once grown, on a table large enough that its fixed costs do not eat the fingerprints.
            let many = most_keys.max(1) * (1u64 << 16).div_ceil(most_keys.max(1));
            let fits = |grade| {
                L::plan(many, many, grade as u32)
                    .is_ok_and(|layout| 8.0 * bytes_of(layout) as f64 <= bits * many as f64)
            };
            plan(first_failing(narrowest..widest, |grade| fits(grade + 1)))
        }
        Target::Bytes(bytes) => {
            let fits = |grade| plan(grade).is_ok_and(|layout| bytes_of(layout.largest()) <= bytes);
            let layout = plan(first_failing(narrowest..widest, |grade| fits(grade + 1)))?;
            if bytes_of(layout.largest()) > bytes {
                return Err(Error::InvalidArgument(
                    "the memory is too little for so many keys, even with the shortest fingerprints",
                ));
            }
            Ok(layout)
        }
    }
}
