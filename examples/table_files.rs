//! A storage engine in miniature: each immutable table file carries two filters, and reads skip the
//! files that those rule out.
//!
//!     cargo run --release --example table_files

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;
use std::ops::Range;
use std::path::Path;

use bloomline::*;

const FILES: u64 = 50;
/// Range probes are answered to the nearest hundred keys.
const BUCKET: u64 = 100;

/// Writes the keys, the point filter, the range filter, and a footer with the filters' offsets.
fn write_table(path: &Path, keys: impl Iterator<Item = u64>) -> Result<(), Box<dyn Error>> {
    // How many keys will come is not known, so writers size the filters at the end.
    let mut points = BloomFilter::builder(0).false_positive_rate(0.01).writer()?;
    let mut ranges = RangeFilter::builder(0, BUCKET).false_positive_rate(0.001).writer()?;
    let mut data = Vec::new();
    for key in keys {
        data.extend(key.to_le_bytes());
        points.insert(&key);
        ranges.insert(&key);
    }
    let (points, ranges) = (points.finish()?, ranges.finish()?);

    let mut file = File::create(path)?;
    file.write_all(&data)?;
    points.write_to(&mut file)?;
    ranges.write_to(&mut file)?;
    for offset in [data.len(), data.len() + points.serialized_size()] {
        file.write_all(&(offset as u64).to_le_bytes())?;
    }
    Ok(())
}

/// A table file's parts, borrowed where they lie.
struct Table<'a> {
    data: &'a [u8],
    points: BloomFilter<&'a [u8]>,
    ranges: RangeFilter<&'a [u8]>,
}

impl<'a> Table<'a> {
    fn open(file: &'a [u8]) -> Result<Self, Box<dyn Error>> {
        let (file, ranges_at) = file.split_last_chunk().ok_or("no footer")?;
        let (file, points_at) = file.split_last_chunk().ok_or("no footer")?;
        let split = |bytes: &'a [u8], at: &[u8; 8]| {
            bytes.split_at_checked(u64::from_le_bytes(*at) as usize).ok_or("a bad footer")
        };
        let (file, ranges) = split(file, ranges_at)?;
        let (data, points) = split(file, points_at)?;
        Ok(Self { data, points: BloomFilter::view(points)?, ranges: RangeFilter::view(ranges)? })
    }

    /// The expensive part, which the filters are there to avoid.
    fn scan(&self, wanted: &Range<u64>) -> usize {
        let keys = self.data.as_chunks().0.iter().map(|&key| u64::from_le_bytes(key));
        keys.filter(|key| wanted.contains(key)).count()
    }
}

fn read(tables: &[Table<'_>], wanted: Range<u64>, may_hold: impl Fn(&Table<'_>) -> bool) {
    let chosen: Vec<_> = tables.iter().filter(|table| may_hold(table)).collect();
    let found: usize = chosen.iter().map(|table| table.scan(&wanted)).sum();
    assert_eq!(found, tables.iter().map(|table| table.scan(&wanted)).sum(), "a key was skipped");
    println!("{wanted:?}: {found} keys, from reading {} of {} files", chosen.len(), tables.len());
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = tempfile::tempdir()?;
    let mut files = Vec::new();
    for number in 0..FILES {
        // Every file has keys all over the key space, so its lowest and highest would skip nothing.
        let runs = (0..200).map(|run| (run * FILES + number) * 1000);
        let path = folder.path().join(format!("{number}.table"));
        write_table(&path, runs.flat_map(|start| (start..start + 500).step_by(5)))?;
        files.push(fs::read(path)?);
    }
    let tables = files.iter().map(|file| Table::open(file)).collect::<Result<Vec<_>, _>>()?;

    for key in [4_321_005, 4_321_006] {
        read(&tables, key..key + 1, |table| table.points.contains(&key));
    }
    for range in [4_321_400..4_323_100, 4_321_600..4_321_900] {
        read(&tables, range.clone(), |table| table.ranges.overlaps(range.clone()));
    }
    Ok(())
}
