//! The bit-sliced index: many Bloom filters, stored transposed.

mod build;
mod search;
mod stats;
mod tile;

use alloc::vec::Vec;
use core::fmt;

pub use build::IndexOptions;
use search::{Search, Wanted};
pub use stats::IndexStats;
use tile::Tile;

use super::part::Part;
use crate::batch::{WORD_BITS, words_for};
use crate::config::Config;
use crate::filter::Probe;
use crate::format::{Contents, Header, Kind, serde_as_stored_bytes};
use crate::simd::{Line, cache};
use crate::sizing::Shape;
use crate::storage::{Buffer, Storage};
use crate::{Digests, Error, Filter, Key, Keys};

/// Many Bloom filters, its *members*, which a query asks all at once.
///
/// A member stands for a document, a file or a row group. Members of about one size lie side by
/// side, so that ANDing a few cache lines answers for 512 of them. A query names every member that
/// holds the key, and each other one at the false-positive rate.
///
/// As a [`Filter`], an index tells whether any member may hold a key.
///
/// ```
/// use bloomline::*;
///
/// let mut index = BloomIndex::new(1e-6)?;
/// let fable = index.add(&["fox", "crow", "cheese"])?;
/// let recipe = index.add_keys("bread and cheese".split(' '))?;
///
/// let mut found = Vec::new();
/// index.find("cheese", &mut found);
/// assert_eq!(found, [fable, recipe]);
/// index.find_all(&["cheese", "fox"], &mut found);
/// assert_eq!(found, [fable]);
///
/// let mut bitmap = [0];
/// index.find_any_bitmap(&["bread", "wine"], &mut bitmap);
/// assert_eq!(bitmap, [1 << recipe]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct BloomIndex<S = Buffer> {
    config: Config,
    k: u32,
    members: u32,
    tiles: Vec<Tile>,
    /// What it was opened with, or nothing.
    body: S,
}

impl BloomIndex {
    /// Drops every member, and frees the memory. The seed stays, and ids start again from 0.
    pub fn clear(&mut self) {
        *self = self.empty_like().expect("an empty index allocates nothing");
    }
}

impl<S: Storage> BloomIndex<S> {
    /// Whether any member may hold the key. The same as [`Filter::contains`], without the import.
    #[inline]
    pub fn contains<K: Key + ?Sized>(&self, key: &K) -> bool {
        Filter::contains(self, key)
    }

    /// Replaces the contents of `ids` with those, in order, of the members that may hold the key.
    #[inline]
    pub fn find<K: Key + ?Sized>(&self, key: &K, ids: &mut Vec<u32>) {
        self.find_any(&[key.digest(self.hasher())], ids);
    }

    /// [`find`](Self::find), for the members that may hold all of the keys. With no keys, that is
    /// every member.
    #[inline]
    pub fn find_all<B: Keys + ?Sized>(&self, keys: &B, ids: &mut Vec<u32>) {
        self.search().ids(keys, Wanted::All, ids);
    }

    /// [`find`](Self::find), for the members that may hold any of the keys. Each key brings its own
    /// false positives.
    #[inline]
    pub fn find_any<B: Keys + ?Sized>(&self, keys: &B, ids: &mut Vec<u32>) {
        self.search().ids(keys, Wanted::Any, ids);
    }

    /// Sets bit `i % 64` of `bitmap[i / 64]` if member `i` may hold the key, and clears all others.
    ///
    /// # Panics
    /// If the bitmap has fewer bits than there are members.
    #[inline]
    #[track_caller]
    pub fn find_bitmap<K: Key + ?Sized>(&self, key: &K, bitmap: &mut [u64]) {
        self.find_any_bitmap(&[key.digest(self.hasher())], bitmap);
    }

    /// [`find_all`](Self::find_all) into a bitmap, like [`find_bitmap`](Self::find_bitmap).
    #[inline]
    #[track_caller]
    pub fn find_all_bitmap<B: Keys + ?Sized>(&self, keys: &B, bitmap: &mut [u64]) {
        self.search().bitmap(keys, Wanted::All, bitmap);
    }

    /// [`find_any`](Self::find_any) into a bitmap, like [`find_bitmap`](Self::find_bitmap).
    #[inline]
    #[track_caller]
    pub fn find_any_bitmap<B: Keys + ?Sized>(&self, keys: &B, bitmap: &mut [u64]) {
        self.search().bitmap(keys, Wanted::Any, bitmap);
    }

    /// The number of members.
    pub fn len(&self) -> usize {
        self.members as usize
    }

    /// Whether it has no members.
    pub fn is_empty(&self) -> bool {
        self.members == 0
    }

    /// The rows that a key has in each tile.
    pub fn k(&self) -> u32 {
        self.k
    }

    /// The false-positive rate that each member keeps to.
    pub fn member_rate(&self) -> f64 {
        self.config.promised_rate
    }

    /// An index of the same seed, rate and k, with no members.
    pub fn empty_like(&self) -> Result<BloomIndex, Error> {
        BloomIndex::empty(self.config.clone(), self.k)
    }

    /// A copy that owns its tiles, and so can take more members.
    pub fn to_owned_filter(&self) -> Result<BloomIndex, Error> {
        let copy =
            |tile: &Tile| tile.part.to_own(self.body.lines()).map(|part| Tile { part, ..*tile });
        let tiles = self.tiles.iter().map(copy).collect::<Result<_, _>>()?;
        let (config, body) = (self.config.clone(), Buffer::zeroed(0)?);
        Ok(BloomIndex { config, k: self.k, members: self.members, tiles, body })
    }

    #[inline(always)]
    fn search(&self) -> Search<'_> {
        let Self { config, k, tiles, body, .. } = self;
        // A key takes about 1.44 k bits, or k / 6 bytes.
        let is_beyond_cache =
            config.planned_keys.saturating_mul((*k).into()) / 6 > 2 * cache::l2_bytes() as u64;
        Search { config, is_beyond_cache, k: *k, members: self.len(), tiles, body: body.lines() }
    }
}

impl<S: Storage> Probe for BloomIndex<S> {
    #[inline(always)]
    fn config(&self) -> &Config {
        &self.config
    }

    #[inline]
    fn probe_one(&self, digest: u64) -> bool {
        self.search().anywhere(digest)
    }

    fn probe_slab(&self, digests: Digests<'_>, words: &mut [u64]) {
        words.fill(0);
        for row in 0..digests.len() {
            words[row / WORD_BITS] |=
                u64::from(self.probe_one(digests.get(row))) << (row % WORD_BITS);
        }
    }
}

impl<S: Storage> Filter for BloomIndex<S> {
    fn size_in_bytes(&self) -> usize {
        self.tiles.iter().map(|tile| size_of_val(tile.part.contents(self.body.lines()))).sum()
    }

    /// The sum of the members' rates, since any of them can answer yes. See
    /// [`member_rate`](BloomIndex::member_rate).
    fn promised_rate(&self) -> f64 {
        (f64::from(self.members) * self.member_rate()).min(1.0)
    }
}

impl<S: Storage> Contents for BloomIndex<S> {
    const KIND: Kind = Kind::Index;
    type Storage = S;

    fn header(&self) -> Header {
        Header::new(&self.config, &[self.k.into(), self.members.into()])
    }

    fn body(&self) -> impl Iterator<Item = &[u8]> {
        self.tiles.iter().map(|tile| tile.part.stored(self.body.lines()).as_flattened())
    }

    fn from_parts(header: Header, body: S) -> Result<Self, Error> {
        let [k, members] = header.shape()?;
        let k = u32::try_from(k).ok().filter(|k| (1..=Shape::MAX_K).contains(k));
        let (k, members) =
            k.zip(members.try_into().ok()).ok_or(Error::Damaged("its shape is impossible"))?;
        let tiles = read_tiles(body.lines(), k, members)?;
        Ok(Self { config: header.config, k, members, tiles, body })
    }

    fn config_mut(&mut self) -> &mut Config {
        &mut self.config
    }
}

/// The tiles of a body, which must name each member exactly once.
fn read_tiles(body: &[Line], k: u32, members: u32) -> Result<Vec<Tile>, Error> {
    const MISNAMED: Error = Error::Damaged("its tiles do not name each member once");
    let mut tiles = Vec::new();
    Part::split(
        body,
        |numbers| {
            let tile = Tile::described_by(k, numbers);
            let (size, members) = tile.ok_or(Error::Damaged("a tile has an impossible shape"))?;
            Ok(((size, members), size.lines()))
        },
        |(size, members), part| {
            tiles.push(Tile { size, members, part });
            Ok(())
        },
    )?;
    if tiles.iter().map(|tile| u64::from(tile.members)).sum::<u64>() != members.into() {
        return Err(MISNAMED);
    }
    let mut named = alloc::vec![0u64; words_for(members as usize)];
    for id in tiles.iter().flat_map(|tile| tile.ids(body)).map(|&id| u32::from_le_bytes(id)) {
        let (word, bit) = (id as usize / WORD_BITS, 1 << (id as usize % WORD_BITS));
        if id >= members || named[word] & bit != 0 {
            return Err(MISNAMED);
        }
        named[word] |= bit;
    }
    Ok(tiles)
}

serde_as_stored_bytes!(BloomIndex);

/// Indexes are equal if they have the same seed, k and tiles, whatever their backends.
impl<S: Storage, T: Storage> PartialEq<BloomIndex<T>> for BloomIndex<S> {
    fn eq(&self, other: &BloomIndex<T>) -> bool {
        (self.seed(), self.k) == (other.seed(), other.k) && self.body().eq(other.body())
    }
}

impl<S: Storage> Eq for BloomIndex<S> {}

impl<S> fmt::Debug for BloomIndex<S> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = formatter.debug_struct("BloomIndex");
        fields
            .field("members", &self.members)
            .field("tiles", &self.tiles.len())
            .field("k", &self.k);
        fields.field("config", &self.config).finish_non_exhaustive()
    }
}
