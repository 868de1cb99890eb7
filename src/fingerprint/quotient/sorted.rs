//! Building a table from all its keys at once, by sorting their hashes and appending them.
//!
//! That moves no slot, and leaves the bytes that inserting would.

use alloc::vec;

use super::QuotientLayout;
use super::stream::Appender;
use crate::Error;
use crate::config::Config;
use crate::fingerprint::filter::bytes_mut;
use crate::fingerprint::layout::Layout;
use crate::fingerprint::lookup::Lookup;
use crate::fingerprint::solve::{ByPlace, Source};
use crate::key::mix;
use crate::simd::Word;
use crate::storage::Buffer;

/// The empty `layout` once it holds the source's keys, unless they repeat so much that they do not fit
/// the bins or the table.
pub(super) fn fill(
    layout: QuotientLayout,
    config: &Config,
    source: &Source<'_>,
) -> Result<Option<(QuotientLayout, Buffer)>, Error> {
    let (homes, salt) = (layout.blocks.homes, config.hasher.salt(0));
    // About a thousand bins at most, and else bins that fit the first-level cache.
    let shift = homes.ilog2().saturating_sub(10).max(11);
    let by = ByPlace { salt, range: homes, shift };
    let Some(bins) = source.sorted(config, by)? else { return Ok(None) };
    let longest = (0..by.bins()).map(|bin| bins.bin(bin).len()).max().unwrap_or(0);
    let (mut hashes, mut spare, mut starts) =
        (vec![0; longest], vec![0; longest], vec![0; 1 << shift]);

    let mut table = Buffer::zeroed(layout.lines())?;
    let mut appender = Appender::new(layout, bytes_mut(&mut table));
    for digests in (0..by.bins()).map(|bin| bins.bin(bin)) {
        let (hashes, spare) = (&mut hashes[..digests.len()], &mut spare[..digests.len()]);
        for (hash, &digest) in hashes.iter_mut().zip(digests) {
            *hash = mix(digest, salt);
        }
        // The quotient, and below it the top eight bits of the remainder.
        let prefix = |hash: u64| hash.scale_with_fraction(homes) >> 24;
        spread(hashes, spare, &mut starts[..256], prefix);
        spread(spare, hashes, &mut starts, |hash| prefix(hash) >> 8);
        if layout.blocks.width > 8 {
            hashes.chunk_by_mut(|&a, &b| prefix(a) == prefix(b)).for_each(<[u64]>::sort_unstable);
        }

        let mut spots = hashes.iter().map(|&hash| layout.locate(hash));
        let (mut next, mut copies) = (spots.next(), 1);
        while let Some([quotient, _, remainder]) = next {
            next = spots.next();
            if next.is_some_and(|[q, _, r]| (q ^ quotient) | (r ^ remainder) == 0) {
                copies += 1;
            } else if !appender.push(quotient, remainder, core::mem::replace(&mut copies, 1)) {
                return Ok(None);
            }
        }
    }
    Ok(Some((appender.finish(), table)))
}

/// One pass of a radix sort, by `digit` modulo the length of `starts`, which is a power of two.
#[inline(always)]
fn spread(from: &[u64], to: &mut [u64], starts: &mut [u32], digit: impl Fn(u64) -> u64) {
    let wrap = starts.len() - 1;
    starts.fill(0);
    from.iter().for_each(|&hash| starts[digit(hash) as usize & wrap] += 1);
    starts.iter_mut().fold(0, |earlier, start| earlier + core::mem::replace(start, earlier));
    for &hash in from {
        let start = &mut starts[digit(hash) as usize & wrap];
        to[*start as usize] = hash;
        *start += 1;
    }
}
