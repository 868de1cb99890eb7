//! Cuts a batch of any key type into slabs of digests.
//!
//! This is the only code that is compiled for each key type. Behind it, kernels are compiled once.

use alloc::vec::Vec;
use core::convert::Infallible;
use core::ops::Range;

use super::WORD_BITS;
use crate::Error;
use crate::config::Config;
use crate::key::{Digests, Key, Keys};
use crate::storage::Scratch;

/// Keys in a slab whose digests must be computed. They wait on the stack, in 8 KiB.
pub(crate) const COMPUTED: usize = 1024;
/// Keys in a slab that is read in place, and so the most in any slab. The pipeline drains between
/// slabs, which at this length costs under 1%.
pub(crate) const IN_PLACE: usize = 16 * 1024;

/// Calls `visit` with the first row and the digests of each slab in turn. Every slab but the last
/// is a whole number of bitmap words.
#[inline(always)]
pub(crate) fn for_each<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    mut visit: impl FnMut(usize, Digests<'_>),
) {
    match keys.as_digests() {
        // A burst should not pay for a loop.
        Some(all) if (1..=WORD_BITS).contains(&all.len()) => visit(0, all),
        _ => for_each_in(config, keys, 0..keys.key_count(), visit),
    }
}

/// [`for_each`] over some of the rows.
#[inline(always)]
pub(crate) fn for_each_in<B: Keys + ?Sized>(
    config: &Config,
    keys: &B,
    rows: Range<usize>,
    mut visit: impl FnMut(usize, Digests<'_>),
) {
    let mut scratch = Scratch::<COMPUTED>::new();
    let mut start = rows.start;
    while start < rows.end {
        let digests = match keys.as_digests() {
            Some(all) => all.slice(start..start + IN_PLACE.min(rows.end - start)),
            None => {
                let slab = start..start + COMPUTED.min(rows.end - start);
                let (scratch, count) = (&mut scratch, slab.len());
                let digests = config.engine.vectorize(
                    #[inline(always)]
                    move || scratch.fill(keys.digests_in(slab, &config.hasher)),
                );
                assert!(digests.len() == count, "`Keys::digests_in` must give one digest per row");
                Digests::U64(digests)
            }
        };
        visit(start, digests);
        start += digests.len();
    }
}

/// The digests of a whole batch.
pub(crate) fn collect<B: Keys + ?Sized>(config: &Config, keys: &B) -> Result<Vec<u64>, Error> {
    let mut digests = Vec::new();
    reserve(&mut digests, keys.key_count())?;
    for_each(config, keys, |_, slab| digests.extend(slab.iter()));
    Ok(digests)
}

/// Makes room for `more` digests.
pub(crate) fn reserve(digests: &mut Vec<u64>, more: usize) -> Result<(), Error> {
    let bytes = (digests.len() as u64).saturating_add(more as u64).saturating_mul(8);
    digests.try_reserve(more).map_err(|_| Error::OutOfMemory { bytes })
}

/// Share number `index` of `rows` rows that are dealt into `shares` runs.
pub(crate) fn share(rows: usize, index: usize, shares: usize) -> Range<usize> {
    let each = rows.div_ceil(shares);
    rows.min(index * each)..rows.min((index + 1) * each)
}

/// Calls `visit` with the digests of an iterator's keys, a slab at a time.
#[inline]
pub(crate) fn for_each_of<K: Key>(
    config: &Config,
    keys: impl IntoIterator<Item = K>,
    mut visit: impl FnMut(Digests<'_>),
) {
    let Ok(()) = try_for_each_of::<K, Infallible>(config, keys, |slab| {
        visit(slab);
        Ok(())
    });
}

/// [`for_each_of`], up to the first error.
#[inline]
pub(crate) fn try_for_each_of<K: Key, E>(
    config: &Config,
    keys: impl IntoIterator<Item = K>,
    mut visit: impl FnMut(Digests<'_>) -> Result<(), E>,
) -> Result<(), E> {
    let mut scratch = Scratch::<COMPUTED>::new();
    let mut digests = keys.into_iter().map(|key| key.digest(&config.hasher));
    loop {
        let slab = scratch.fill(&mut digests);
        visit(Digests::U64(slab))?;
        if slab.len() < COMPUTED {
            return Ok(());
        }
    }
}
