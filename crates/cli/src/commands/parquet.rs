//! `bloomline parquet`

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use arrow_array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Decimal256Array, Float32Array, Float64Array,
    Int64Array, IntervalMonthDayNanoArray, Time64NanosecondArray,
};
use arrow_buffer::i256;
use arrow_schema::{DataType, TimeUnit};
use bloomline::{KeyHasher, KeyType};
use bloomline_arrow::parquet::{ColumnProbe, RowGroups};
use parquet::basic::LogicalType;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::schema::types::SchemaDescriptor;
use uuid::Uuid;

use crate::exit::{Outcome, note};
use crate::input::{self, Input, columns};
use crate::keys::{KeyParser, Value};
use crate::output::Output;
use crate::progress;
use crate::quote::quote;

const EXAMPLES: &str = "\
Examples:
  bloomline parquet orders.parquet --column customer -- 17 -4
  bloomline parquet events.parquet --column at --json -- '2024-12-31 23:59:59.5'

Each line has a value, a tab, and its row groups, counted from 0. A row group with no filter may
hold anything. The exit code is 1 if no row group may hold any of the values.";

/// List the row groups of a Parquet file that may hold each value, by the file's own filters
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The Parquet file; - is standard input
    file: PathBuf,

    /// The column; name a nested one by its path, as in address.city
    #[arg(long, value_name = "NAME")]
    column: String,

    /// Print one JSON object for each value
    #[arg(long)]
    json: bool,

    /// The values, which are read as the column's type
    #[arg(value_name = "VALUE", required = true, allow_negative_numbers = true)]
    values: Vec<OsString>,
}

#[derive(serde::Serialize)]
struct Answer<'a> {
    value: &'a str,
    row_groups: Vec<usize>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let input = Input::open(&args.file)?;
    let name = input.name().to_owned();
    let found = search(input, &args).context(name)?;

    let mut output = BufWriter::new(Output::stdout([&args.file])?);
    for (index, value) in args.values.iter().enumerate() {
        let row_groups: Vec<_> = found.of_value(index).collect();
        if args.json {
            let answer = Answer { value: &value.to_string_lossy(), row_groups };
            writeln!(output, "{}", serde_json::to_string(&answer)?)?;
        } else {
            let row_groups: Vec<_> = row_groups.iter().map(usize::to_string).collect();
            output.write_all(value.as_encoded_bytes())?;
            writeln!(output, "\t{}", row_groups.join(" "))?;
        }
    }
    output.flush()?;
    Ok(Outcome::matched(found.of_any_value().next().is_some()))
}

fn search(input: Input, args: &Args) -> Result<RowGroups> {
    let file = input::seekable(input)?;
    let metadata = ParquetMetaDataReader::new().parse_and_finish(&file)?;
    let schema = metadata.file_metadata().schema_descr();
    let column = find_leaf(schema, &args.column)?;
    let is_uuid = schema.column(column).logical_type_ref() == Some(&LogicalType::Uuid);

    let mut probe = ColumnProbe::new(metadata.file_metadata(), column)?;
    let key_type = bloomline_arrow::key_type_of(probe.data_type())?.unwrap_or(KeyType::Text);
    let parser = KeyParser::new(key_type, KeyHasher::new(0))?;
    for value in &args.values {
        let text = value.as_encoded_bytes();
        let value = match probe.data_type() {
            DataType::FixedSizeBinary(width) => {
                Arc::new(BinaryArray::from_iter_values([fixed_bytes(text, *width, is_uuid)?]))
            }
            _ if key_type == KeyType::Text => Arc::new(BinaryArray::from_iter_values([text])),
            data_type => to_array(parser.value(text)?, text, data_type)?,
        };
        probe.push(&value)?;
    }

    let found = progress::during("reading the filters", || probe.row_groups(&file, &metadata))?;
    if !found.unfiltered().is_empty() {
        note(format_args!(
            "{} of {} row groups have no Bloom filter for this column, and may hold anything",
            found.unfiltered().len(),
            metadata.num_row_groups()
        ));
    }
    Ok(found)
}

/// A leaf goes by its whole path, or by its top-level name if nothing else lies under that, as in a
/// list.
fn find_leaf(schema: &SchemaDescriptor, wanted: &str) -> Result<usize> {
    let paths: Vec<_> = schema.columns().iter().map(|leaf| leaf.path().string()).collect();
    let root_of = |leaf| (leaf < paths.len()).then(|| schema.get_column_root_idx(leaf));
    let shortest = |leaf: usize| {
        let is_alone =
            [leaf.wrapping_sub(1), leaf + 1].map(root_of).iter().all(|&r| r != root_of(leaf));
        if is_alone { schema.get_column_root(leaf).name() } else { &paths[leaf] }
    };
    let names: Vec<_> = (0..paths.len()).map(shortest).collect();
    columns::find(&names, wanted).or_else(|error| columns::find(&paths, wanted).or(Err(error)))
}

/// A UUID, or bytes of one length: as they are, or in hexadecimal.
fn fixed_bytes(text: &[u8], width: i32, is_uuid: bool) -> Result<Vec<u8>> {
    if !is_uuid && text.len() == width as usize {
        return Ok(text.to_vec());
    }
    let uuid = Uuid::try_parse_ascii(text.trim_ascii()).ok().map(|uuid| uuid.as_bytes().to_vec());
    match uuid.or_else(|| hex::decode(text.trim_ascii()).ok()) {
        Some(bytes) if bytes.len() == width as usize => Ok(bytes),
        _ if is_uuid => {
            bail!("{} is not a UUID, such as 123e4567-e89b-12d3-a456-426614174000", quote(text))
        }
        _ => bail!("{} is neither {width} bytes nor as many in hexadecimal", quote(text)),
    }
}

/// An array of the one value, in a type that loses nothing of it.
fn to_array(value: Value, text: &[u8], column: &DataType) -> Result<ArrayRef> {
    let decimal = |digits: i256, scale| -> Result<ArrayRef> {
        Ok(Arc::new(Decimal256Array::from(vec![digits]).with_precision_and_scale(76, scale)?))
    };
    // Nanoseconds reach only from 1677 to 2262, and tables mark "no end" with the year 9999.
    let time = |nanoseconds: i128, in_unit: fn(TimeUnit) -> DataType| -> Result<ArrayRef> {
        let (count, unit) = match nanoseconds % 1000 {
            0 => (nanoseconds / 1000, TimeUnit::Microsecond),
            _ => (nanoseconds, TimeUnit::Nanosecond),
        };
        let count = i64::try_from(count)
            .map_err(|_| anyhow!("{} is out of range for its precision", quote(text)))?;
        Ok(arrow_cast::cast(&Int64Array::from(vec![count]), &in_unit(unit))?)
    };
    Ok(match value {
        Value::Signed(integer) => decimal(i256::from_i128(integer), 0)?,
        Value::Unsigned(integer) => decimal(i256::from_parts(integer, 0), 0)?,
        Value::Decimal { digits, scale } => decimal(digits, scale)?,
        // Read again, because rounding twice can give a neighbour of the nearest float.
        Value::Float(_) if column == &DataType::Float32 => {
            Arc::new(Float32Array::from(vec![str::from_utf8(text.trim_ascii())?.parse::<f32>()?]))
        }
        Value::Float(float) => Arc::new(Float64Array::from(vec![float])),
        Value::Boolean(boolean) => Arc::new(BooleanArray::from(vec![boolean])),
        Value::Date(days) => Arc::new(Date32Array::from(vec![days])),
        Value::Time(nanoseconds) => Arc::new(Time64NanosecondArray::from(vec![nanoseconds])),
        Value::Interval(span) => Arc::new(IntervalMonthDayNanoArray::from(vec![span])),
        Value::Timestamp(nanoseconds) => time(nanoseconds, |unit| DataType::Timestamp(unit, None))?,
        Value::Duration(nanoseconds) => time(nanoseconds, DataType::Duration)?,
        Value::Address(_) => bail!("Parquet has no type for addresses"),
    })
}
