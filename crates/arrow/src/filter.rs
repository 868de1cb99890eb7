//! The filters' verbs, for Arrow keys.

use arrow_array::BooleanArray;
use arrow_buffer::{BooleanBuffer, Buffer};
use bloomline::{BloomFilter, Filter};

use crate::digester::Rows;
use crate::key_type::check_key_type;
use crate::keys::SLAB;
use crate::{ArrowKeys, Error};

const WORD_BITS: usize = u64::BITS as usize;

/// Probes any filter with Arrow keys.
///
/// Every call fails if the filter names a key type that the keys cannot be compared with.
pub trait ProbeArrow: Filter {
    /// For each row, whether the filter may hold it. The answer has no nulls.
    fn contains_arrow(&self, keys: &ArrowKeys<'_>) -> Result<BooleanArray, Error> {
        check_key_type(self.key_type(), keys.key_type())?;
        let mut words = vec![0; keys.len().div_ceil(WORD_BITS)];
        match keys.in_place() {
            Some(digests) => self.contains_batch(&digests, &mut words),
            None => keys.for_each_slab(self.hasher(), |start, digests| {
                let words = &mut words[start / WORD_BITS..][..digests.len().div_ceil(WORD_BITS)];
                self.contains_batch(&*digests, words);
            }),
        }
        // Arrow numbers bits within bytes.
        words.iter_mut().for_each(|word| *word = word.to_le());
        let hits = BooleanBuffer::new(Buffer::from_vec(words), 0, keys.len());
        Ok(match keys.unmatchable() {
            Some(nulls) => (&hits & nulls.inner()).into(),
            None => hits.into(),
        })
    }

    /// Replaces `rows` with the numbers of the rows that the filter may hold, in order.
    fn select_arrow(&self, keys: &ArrowKeys<'_>, rows: &mut Vec<u32>) -> Result<(), Error> {
        check_key_type(self.key_type(), keys.key_type())?;
        u32::try_from(keys.len()).map_err(|_| Error::TooManyRows(keys.len()))?;
        if let (Some(digests), None) = (keys.in_place(), keys.unmatchable()) {
            self.select(&digests, rows);
        } else {
            let hits = self.contains_arrow(keys)?;
            rows.clear();
            rows.extend(hits.values().set_indices_u32());
        }
        Ok(())
    }

    /// Keeps those of `rows` that the filter may hold, and hashes no others. Use it to apply a
    /// second filter to what a first one selected.
    fn refine_arrow(&self, keys: &ArrowKeys<'_>, rows: &mut Vec<u32>) -> Result<(), Error> {
        check_key_type(self.key_type(), keys.key_type())?;
        if let Some(row) = rows.iter().copied().max().filter(|&row| row as usize >= keys.len()) {
            return Err(Error::NoSuchRow { row, len: keys.len() });
        }
        if let Some(nulls) = keys.unmatchable() {
            rows.retain(|&row| nulls.is_valid(row as usize));
        }
        if let Some(digests) = keys.in_place() {
            self.refine(&digests, rows);
            return Ok(());
        }
        let mut slabs = keys.slabs(rows.len(), self.hasher());
        let (mut kept, mut hits) = (0, Vec::new());
        for start in (0..rows.len()).step_by(SLAB) {
            let chosen = &rows[start..rows.len().min(start + SLAB)];
            self.select(&*slabs.digests(Rows::Chosen(chosen), chosen.len()), &mut hits);
            for &hit in &hits {
                rows[kept] = rows[start + hit as usize];
                kept += 1;
            }
        }
        rows.truncate(kept);
        Ok(())
    }
}

impl<F: Filter + ?Sized> ProbeArrow for F {}

/// Inserts Arrow keys in a Bloom filter. Other kinds of filter take [`ArrowKeys::digests`].
pub trait InsertArrow: Filter {
    /// Inserts every row that can match.
    ///
    /// # Errors
    /// If the filter names a key type that the keys cannot be compared with.
    fn insert_arrow(&mut self, keys: &ArrowKeys<'_>) -> Result<(), Error>;
}

impl InsertArrow for BloomFilter {
    fn insert_arrow(&mut self, keys: &ArrowKeys<'_>) -> Result<(), Error> {
        check_key_type(self.key_type(), keys.key_type())?;
        match (keys.in_place(), keys.unmatchable()) {
            (Some(digests), None) => self.insert_batch(&digests),
            _ => keys
                .for_each_matchable(&self.hasher().clone(), |digests| self.insert_batch(digests)),
        }
        Ok(())
    }
}
