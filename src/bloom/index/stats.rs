//! What the rows themselves say about an index.

use libm::log1p;

use super::BloomIndex;
use super::tile::and;
use crate::Filter;
use crate::batch::answers::ones;
use crate::sizing::TileSize;
use crate::storage::Storage;

/// The state of an index, measured in one pass over its rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct IndexStats {
    /// The memory that its tiles take.
    pub bytes: u64,
    /// The rows that a key has in each tile.
    pub k: u32,
    /// The number of members.
    pub members: u32,
    /// The number of tiles. A query reads `k` rows of each.
    pub tiles: u32,
    /// The distinct keys of each member, summed.
    pub estimated_keys: f64,
    /// The share of the members that a query now names for a key that none holds.
    pub false_positive_rate: f64,
}

impl<S: Storage> BloomIndex<S> {
    /// Reads every row, and reports the keys and the members' mean false-positive rate.
    pub fn stats(&self) -> IndexStats {
        const COLUMNS: usize = TileSize::MAX_WIDTH as usize;
        let (mut keys, mut rates) = (0.0, 0.0);
        for tile in &self.tiles {
            let (rows, in_use) = (tile.rows(self.body.lines()), tile.in_use());
            let slice_rows = u64::from(tile.size.slice_rows);
            let mut column_rates = [1.0; COLUMNS];
            let column_rates = &mut column_rates[..tile.members as usize];
            for slice in 0..u64::from(self.k) {
                let mut counts = [0u32; COLUMNS];
                for row in slice * slice_rows..(slice + 1) * slice_rows {
                    ones(&and(tile.row(rows, row), in_use)).for_each(|column| counts[column] += 1);
                }
                for (rate, count) in column_rates.iter_mut().zip(counts) {
                    let fill = f64::from(count) / slice_rows as f64;
                    *rate *= fill;
                    keys += log1p(-fill) / log1p(-1.0 / slice_rows as f64);
                }
            }
            rates += column_rates.iter().sum::<f64>();
        }
        IndexStats {
            bytes: self.size_in_bytes() as u64,
            k: self.k,
            members: self.members,
            tiles: self.tiles.len() as u32,
            estimated_keys: keys / f64::from(self.k),
            false_positive_rate: rates / f64::from(self.members.max(1)),
        }
    }
}
