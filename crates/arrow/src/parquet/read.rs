//! Fetching a column chunk's filter.

use bloomline::ParquetFilter;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::ChunkReader;

use crate::Error;

/// Read first where a chunk does not give its filter's length. Headers take under 20 bytes today.
const HEADER_ROOM: u64 = 256;

/// The column chunk's Bloom filter, if it has one.
///
/// # Errors
/// If the filter is damaged or lies outside the file. Nothing is allocated for bytes that are not
/// there.
pub fn read_filter(
    file: &impl ChunkReader,
    chunk: &ColumnChunkMetaData,
) -> Result<Option<ParquetFilter>, Error> {
    let Some(offset) = chunk.bloom_filter_offset() else { return Ok(None) };
    let start = u64::try_from(offset).map_err(|_| Error::FilterOutsideFile)?;
    let available = file.len().checked_sub(start).ok_or(Error::FilterOutsideFile)?;
    let length = match chunk.bloom_filter_length() {
        Some(length) => usize::try_from(length).map_err(|_| Error::FilterOutsideFile)?,
        None => ParquetFilter::serialized_size_of(
            &file.get_bytes(start, HEADER_ROOM.min(available) as usize)?,
        )?,
    };
    if length as u64 > available {
        return Err(Error::FilterOutsideFile);
    }
    Ok(Some(ParquetFilter::from_bytes(&file.get_bytes(start, length)?)?))
}
