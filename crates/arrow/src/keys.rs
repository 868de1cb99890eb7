//! One or more arrays as a batch of keys.

use arrow_array::Array;
use arrow_buffer::NullBuffer;
use bloomline::{Digests, KeyHasher, KeyType};

use crate::digester::{Digester, Rows, digester, in_place};
use crate::{Error, key_type_of};

/// Rows digested at a time: whole words of a bitmap, and few enough to stay in the L1 cache.
pub(crate) const SLAB: usize = 1024;

/// The digest of a null where nulls are equal: "nullnull" in ASCII. Stored filters depend on it.
const NULL_DIGEST: u64 = 0x6e75_6c6c_6e75_6c6c;

/// The rows of one array, or of several side by side, as keys. It borrows the arrays.
///
/// Equal values are the same key, whether plain, sliced, in a dictionary or in runs:
///
/// | Arrow types | the key, as [`bloomline::Key`] knows it |
/// | --- | --- |
/// | integers, booleans, floats | the value |
/// | every string and binary layout | the bytes |
/// | decimals | a whole number as that integer; any other as `(digits, scale)` without trailing zeros |
/// | dates | days since 1970 |
/// | times, timestamps, durations | nanoseconds, modulo 2^64 |
/// | intervals | `(months, days, nanoseconds)` |
/// | several columns | the tuple of their keys |
///
/// ```
/// use std::sync::Arc;
/// use arrow_array::{ArrayRef, Int64Array, StringArray};
/// use bloomline::*;
/// use bloomline_arrow::{ArrowKeys, InsertArrow};
///
/// let shops: ArrayRef = Arc::new(StringArray::from(vec!["north", "south"]));
/// let orders: ArrayRef = Arc::new(Int64Array::from(vec![7, 8]));
///
/// let mut filter = BloomFilter::new(100, 0.01)?;
/// filter.insert_arrow(&ArrowKeys::from_columns(&[shops, orders])?)?;
/// assert!(filter.contains(&("north", 7)));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct ArrowKeys<'a> {
    /// Apart from the others, so that a key of one column allocates nothing.
    first: KeyColumn<'a>,
    others: Vec<KeyColumn<'a>>,
    key_type: Option<KeyType>,
    nulls_equal: bool,
}

#[derive(Clone, Debug)]
struct KeyColumn<'a> {
    array: &'a dyn Array,
    /// Absent unless some row is null.
    nulls: Option<NullBuffer>,
}

impl<'a> KeyColumn<'a> {
    fn new(array: &'a dyn Array) -> Self {
        Self { array, nulls: array.logical_nulls().filter(|nulls| nulls.null_count() > 0) }
    }
}

impl<'a> ArrowKeys<'a> {
    /// The values of one array.
    ///
    /// # Errors
    /// If its type cannot be a key.
    pub fn new(array: &'a dyn Array) -> Result<Self, Error> {
        Self::from_arrays([array])
    }

    /// The rows of several arrays, such as the columns of a record batch.
    ///
    /// # Errors
    /// If there are none, their lengths differ, or a type cannot be a key.
    pub fn from_columns<A: Array + 'a>(
        columns: impl IntoIterator<Item = &'a A>,
    ) -> Result<Self, Error> {
        Self::from_arrays(columns.into_iter().map(|column| column as &dyn Array))
    }

    fn from_arrays(arrays: impl IntoIterator<Item = &'a dyn Array>) -> Result<Self, Error> {
        let mut arrays = arrays.into_iter();
        let first = arrays.next().ok_or(Error::NoColumns)?;
        let (mut key_type, mut others) = (key_type_of(first.data_type())?, Vec::new());
        for array in arrays {
            key_type_of(array.data_type())?;
            if array.len() != first.len() {
                return Err(Error::UnequalLengths { first: first.len(), other: array.len() });
            }
            key_type = Some(KeyType::Composite);
            others.push(KeyColumn::new(array));
        }
        Ok(Self { first: KeyColumn::new(first), others, key_type, nulls_equal: false })
    }

    fn columns(&self) -> impl Iterator<Item = &KeyColumn<'a>> {
        std::iter::once(&self.first).chain(&self.others)
    }

    /// Whether a null equals a null, as in `IS NOT DISTINCT FROM`. Say the same when you insert
    /// and when you probe. By default a row with a null is never inserted and never found.
    #[must_use]
    pub fn nulls_equal(self, nulls_equal: bool) -> Self {
        Self { nulls_equal, ..self }
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.first.array.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The type of these keys, for a filter's builder. An array of type `Null` has none.
    pub fn key_type(&self) -> Option<KeyType> {
        self.key_type
    }

    /// Marks as null the rows that match nothing, if there are any.
    pub fn unmatchable(&self) -> Option<NullBuffer> {
        let columns = self.columns().filter(|_| !self.nulls_equal);
        columns.fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls.as_ref()))
    }

    /// The digest of every row that can match. As `u64` keys they stand for those rows in any
    /// filter with this hasher's seed: use them for a filter that is built from all its keys at
    /// once, or that cannot be sized yet.
    pub fn digests(&self, hasher: &KeyHasher) -> Vec<u64> {
        let mut all = Vec::with_capacity(self.len());
        self.for_each_matchable(hasher, |digests| all.extend_from_slice(digests));
        all
    }

    /// The array's own buffer, if that holds the digest of every row that can match.
    pub(crate) fn in_place(&self) -> Option<Digests<'a>> {
        let has_null_keys = self.nulls_equal && self.first.nulls.is_some();
        in_place(self.first.array).filter(|_| self.others.is_empty() && !has_null_keys)
    }

    /// Lends the digests of all rows, a slab at a time, with the number of the slab's first row.
    pub(crate) fn for_each_slab(
        &self,
        hasher: &KeyHasher,
        mut take: impl FnMut(usize, &mut [u64]),
    ) {
        let mut slabs = self.slabs(self.len(), hasher);
        for start in (0..self.len()).step_by(SLAB) {
            take(start, slabs.digests(Rows::From(start), SLAB.min(self.len() - start)));
        }
    }

    /// Lends the digests of the rows that can match, a slab at a time.
    pub(crate) fn for_each_matchable(&self, hasher: &KeyHasher, mut take: impl FnMut(&[u64])) {
        let unmatchable = self.unmatchable();
        self.for_each_slab(hasher, |start, digests| {
            let Some(nulls) = &unmatchable else { return take(digests) };
            let mut kept = 0;
            for row in nulls.inner().slice(start, digests.len()).set_indices() {
                digests[kept] = digests[row];
                kept += 1;
            }
            take(&digests[..kept]);
        });
    }

    /// Prepares to digest about `wanted` rows.
    pub(crate) fn slabs<'s>(&'s self, wanted: usize, hasher: &'s KeyHasher) -> Slabs<'s> {
        let columns = self.columns().map(|column| {
            let nulls = column.nulls.as_ref().filter(|_| self.nulls_equal);
            (digester(column.array, wanted, hasher), nulls)
        });
        Slabs { columns: columns.collect(), hasher, scratch: vec![0; 2 * SLAB.min(wanted)] }
    }
}

/// Digests rows of a key's columns, up to [`SLAB`] at a time.
pub(crate) struct Slabs<'a> {
    /// Each with its nulls, if those are keys.
    columns: Vec<(Box<dyn Digester + 'a>, Option<&'a NullBuffer>)>,
    hasher: &'a KeyHasher,
    scratch: Vec<u64>,
}

impl Slabs<'_> {
    pub(crate) fn digests(&mut self, rows: Rows<'_>, count: usize) -> &mut [u64] {
        let (whole, part) = self.scratch[..2 * count].split_at_mut(count);
        for (index, (digester, nulls)) in self.columns.iter().enumerate() {
            let digests = if index == 0 { &mut *whole } else { &mut *part };
            digester.fill(rows, digests);
            if let Some(nulls) = nulls {
                rows.update(digests, |row, own| if nulls.is_null(row) { NULL_DIGEST } else { own });
            }
            if index > 0 {
                for (whole, part) in whole.iter_mut().zip(&*part) {
                    *whole = self.hasher.combine(*whole, *part);
                }
            }
        }
        whole
    }
}
