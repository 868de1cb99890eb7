//! What the static filters' constructions share: their input, their retries, and sorting by address.

use alloc::vec::Vec;

use super::CompactFilter;
use super::build::Blueprint;
use super::layout::Layout;
use crate::batch::partition::{Binning, Bins};
use crate::batch::slabs;
use crate::config::Config;
use crate::key::{GOLDEN_RATIO, mix};
use crate::simd::Word;
use crate::storage::Buffer;
use crate::{Digests, Error};

/// Passes each slab of a batch to a visitor.
type Walk<'a> = &'a dyn Fn(&mut dyn FnMut(Digests<'_>));

/// The keys to build from, in a form that is the same for every key type.
pub enum Source<'a> {
    /// The caller's batch, which is hashed again for each pass.
    Batch { count: usize, walk: Walk<'a> },
    /// Digests whose repeats mean nothing.
    Set(Vec<u64>),
}

impl Source<'_> {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Batch { count, .. } => *count,
            Self::Set(digests) => digests.len(),
        }
    }

    pub(super) fn for_each(&self, config: &Config, visit: &mut dyn FnMut(Digests<'_>)) {
        match self {
            Self::Batch { walk, .. } => walk(visit),
            Self::Set(all) => slabs::for_each_in(config, all, 0..all.len(), |_, slab| visit(slab)),
        }
    }

    /// Leaves each digest once.
    pub(super) fn drop_repeats(&mut self) -> Result<(), Error> {
        if let Self::Batch { count, walk } = *self {
            let mut digests = Vec::new();
            slabs::reserve(&mut digests, count)?;
            walk(&mut |slab| digests.extend(slab.iter()));
            *self = Self::Set(digests);
        }
        if let Self::Set(digests) = self {
            digests.sort_unstable();
            digests.dedup();
            digests.shrink_to_fit();
        }
        Ok(())
    }

    /// The digests in their bins, or nothing if one overflows.
    pub(super) fn sorted(&self, config: &Config, by: ByPlace) -> Result<Option<Bins>, Error> {
        let mean = self.len() as f64 * ((1u64 << by.shift) as f64 / f64::from(by.range)).min(1.0);
        // Distinct keys pass six standard deviations once in a billion bins.
        let room = (mean + 6.0 * libm::sqrt(mean)) as usize + 32;
        let mut bins = Bins::new(by.bins(), by.bins().saturating_mul(room))?;
        self.for_each(config, &mut |slab| {
            if bins.overflow().is_empty() {
                bins.add(config.engine, by, slab);
            }
        });
        Ok(bins.overflow().is_empty().then_some(bins))
    }
}

/// Bins keys by the place in `0..range` that their hash picks, `1 << shift` places to a bin.
#[derive(Clone, Copy)]
pub(super) struct ByPlace {
    pub(super) salt: u64,
    pub(super) range: u32,
    pub(super) shift: u32,
}

impl ByPlace {
    pub(super) fn bins(self) -> usize {
        u64::from(self.range).div_ceil(1 << self.shift) as usize
    }
}

impl Binning for ByPlace {
    #[inline(always)]
    fn bin<W: Word>(&self, digest: W) -> W {
        mix(digest, self.salt).scale(self.range).shift_right(self.shift)
    }
}

/// Tables are sized so that an attempt on distinct keys fails less than half the time. So all of
/// these fail less often than once in 2^100 builds, and time is bounded even then.
pub(super) const ATTEMPTS: u32 = 100;

/// The salt of attempt number `attempt`.
#[inline(always)]
pub(super) fn salt(config: &Config, attempt: u32) -> u64 {
    config.hasher.salt(0).wrapping_add(u64::from(attempt).wrapping_mul(GOLDEN_RATIO))
}

/// [`Layout::build`] for a static filter. `attempt` notes its number in the layout, and gives the
/// table if it finds one. It must find none if a key repeats.
pub(super) fn with_retries<L: Layout>(
    blueprint: &Blueprint<L>,
    mut source: Source<'_>,
    attempt: impl Fn(&mut L, u32, &Config, &Source<'_>) -> Result<Option<Buffer>, Error>,
) -> Result<CompactFilter<L>, Error> {
    let try_once = |number, source: &Source<'_>| {
        let (config, mut layout) = blueprint.plan(source.len() as u64)?;
        let storage = attempt(&mut layout, number, &config, source)?;
        Ok::<_, Error>(storage.map(|storage| CompactFilter { config, layout, storage }))
    };
    // Sorting out repeats costs more than a build does, so first hope that there are none.
    let given = source.len();
    let failed = match try_once(0, &source) {
        Ok(Some(filter)) => return Ok(filter),
        Ok(None) => true,
        // Repeats alone may be what breaks a limit on memory or rate. If not, the error comes again.
        Err(_) => false,
    };
    source.drop_repeats()?;
    for number in u32::from(failed && source.len() == given)..ATTEMPTS {
        if let Some(filter) = try_once(number, &source)? {
            return Ok(filter);
        }
    }
    Err(Error::InvalidArgument("these keys have no table under this seed: use another seed"))
}
