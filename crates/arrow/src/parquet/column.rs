//! From Arrow values to the physical values that a column's filters hold.

use arrow_array::cast::AsArray;
use arrow_array::types::{ArrowPrimitiveType, Decimal256Type, Float16Type, Float64Type};
use arrow_array::{Array, Decimal256Array};
use arrow_buffer::i256;
use arrow_cast::cast;
use arrow_schema::{DataType, TimeUnit};
use bloomline::{KeyType, ParquetHash};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_schema_by_columns};
use parquet::basic::Type as Physical;
use parquet::file::metadata::{FileMetaData, KeyValue};
use parquet::schema::types::SchemaDescriptor;

use super::Forms;
use crate::key_type::check_key_type;
use crate::{Error, key_type_of};

type Half = <Float16Type as ArrowPrimitiveType>::Native;

const SECONDS_PER_DAY: i128 = 86_400;

/// A leaf column's type, as Parquet stores it and as Arrow reads it.
#[derive(Clone, Debug)]
pub(super) struct Column {
    physical: Physical,
    /// Of a fixed-length byte array.
    width: usize,
    data_type: DataType,
}

impl Column {
    pub(super) fn new(file: &FileMetaData, index: usize) -> Result<Self, Error> {
        let schema = file.schema_descr();
        let leaf = schema.columns().get(index).ok_or(Error::NoSuchColumn(index))?;
        // Parquet's own annotation gives the stored unit. Arrow's schema in the footer counts only
        // for a bare integer, which is how writers store durations and whole seconds.
        let data_type = match leaf_type(schema, index, None)? {
            DataType::Int32 | DataType::Int64 => {
                leaf_type(schema, index, file.key_value_metadata())?
            }
            annotated => annotated,
        };
        let width = usize::try_from(leaf.type_length()).unwrap_or(0);
        Ok(Self { physical: leaf.physical_type(), width, data_type })
    }

    pub(super) fn data_type(&self) -> &DataType {
        &self.data_type
    }

    /// Adds the values to `forms`, or on an error none of them.
    pub(super) fn hash(&self, values: &dyn Array, forms: &mut Forms) -> Result<(), Error> {
        // Writers disagree on whether a timestamp has a zone, and store the same number either way.
        let without_zone = |key_type| match key_type {
            Some(KeyType::Instant) => Some(KeyType::Timestamp),
            other => other,
        };
        let key_type = without_zone(key_type_of(&self.data_type)?);
        check_key_type(key_type, without_zone(key_type_of(values.data_type())?))?;
        let values = cast(values, plain(values.data_type()))?;

        match (key_type, tick_of(&self.data_type).zip(tick_of(values.data_type()))) {
            (_, Some((ours, theirs))) => {
                let ticks = count_ticks(&values)?;
                forms.push_all(&values, |row, hashes| {
                    // A value between two of the column's ticks equals none of its values.
                    if let Some(number) = theirs.convert(ticks.value(row), ours) {
                        self.hash_number(number, hashes);
                    }
                    true
                });
            }
            (Some(KeyType::Float), _) => {
                let floats = cast(&values, &DataType::Float64)?;
                let floats = floats.as_primitive::<Float64Type>();
                forms.push_all(&values, |row, hashes| self.hash_float(floats.value(row), hashes));
            }
            (Some(KeyType::Text), _) => {
                let strings = cast(&values, &DataType::LargeBinary)?;
                let strings = strings.as_binary::<i64>();
                forms.push_all(&values, |row, hashes| {
                    hashes.push(ParquetHash::of(strings.value(row)));
                    true
                });
            }
            // The format says nothing of hashing booleans, and equal intervals differ in bytes.
            _ => forms.push_all(&values, |_, _| false),
        }
        Ok(())
    }

    /// The value is rounded to the column's width, so that 0.1 finds `0.1f32`.
    fn hash_float(&self, value: f64, hashes: &mut Vec<ParquetHash>) -> bool {
        let mut push_rounded = |value: f64| {
            let (hash, is_zero) = match self.physical {
                Physical::DOUBLE => (ParquetHash::of(&value), value == 0.0),
                Physical::FLOAT => (ParquetHash::of(&(value as f32)), value as f32 == 0.0),
                _ => {
                    let half = Half::from_f64(value);
                    (ParquetHash::of(&half.to_le_bytes()), half == Half::ZERO)
                }
            };
            hashes.push(hash);
            is_zero
        };
        if push_rounded(value) {
            push_rounded(-value);
        }
        !value.is_nan()
    }

    /// Hashes a count of the column's ticks, unless the column cannot hold it.
    fn hash_number(&self, number: i256, hashes: &mut Vec<ParquetHash>) {
        if matches!(self.physical, Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY) {
            return self.hash_decimal_bytes(number, hashes);
        }
        let Some(number) = number.to_i128() else { return };
        let (bits, signed) = match self.data_type {
            _ if self.physical == Physical::INT96 => return hash_int96(number, hashes),
            DataType::UInt8 => (8, false),
            DataType::UInt16 => (16, false),
            DataType::UInt32 => (32, false),
            DataType::UInt64 => (64, false),
            _ => (if self.physical == Physical::INT32 { 32 } else { 64 }, true),
        };
        let least = if signed { -1i128 << (bits - 1) } else { 0 };
        if !(least..least + (1 << bits)).contains(&number) {
            return;
        }
        match self.physical {
            Physical::INT32 => hashes.push(ParquetHash::of(&(number as i32))),
            _ => hashes.push(ParquetHash::of(&(number as i64))),
        }
        // Some writers sign-extend narrow unsigned values, and readers accept that.
        if bits < 32 && number >> (bits - 1) == 1 {
            hashes.push(ParquetHash::of(&((number - (1 << bits)) as i32)));
        }
    }

    /// Big-endian two's complement. In a `BYTE_ARRAY` the fewest bytes are only recommended, so each
    /// width up to that of the Arrow type is tried.
    fn hash_decimal_bytes(&self, number: i256, hashes: &mut Vec<ParquetHash>) {
        let magnitude = if number.is_negative() { !number } else { number };
        let fewest = (256 - magnitude.leading_zeros() as usize) / 8 + 1;
        let widths = match (self.physical, &self.data_type) {
            (Physical::FIXED_LEN_BYTE_ARRAY, _) => self.width..=self.width,
            (_, DataType::Decimal256(..)) => 1..=32,
            _ => 1..=16,
        };
        let bytes = number.to_be_bytes();
        let fitting = widths.filter(|width| (fewest..=bytes.len()).contains(width));
        hashes.extend(fitting.map(|width| ParquetHash::of(&bytes[bytes.len() - width..])));
    }
}

/// The nanoseconds within the day, then the Julian day.
fn hash_int96(nanoseconds: i128, hashes: &mut Vec<ParquetHash>) {
    const DAY: i128 = SECONDS_PER_DAY * 1_000_000_000;
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    let mut push = |days: i128| {
        if let Ok(day) = i32::try_from(days + JULIAN_DAY_OF_1970) {
            let within_day = (nanoseconds - days * DAY) as i64;
            hashes.push(ParquetHash::of(
                &[&within_day.to_le_bytes()[..], &day.to_le_bytes()].concat(),
            ));
        }
    };
    push(nanoseconds.div_euclid(DAY));
    // Before 1970, a writer that divides towards zero stores a negative time of day.
    if nanoseconds % DAY < 0 {
        push(nanoseconds / DAY);
    }
}

impl Forms {
    /// `hash` adds the forms of a row that is not null, and tells whether those are all that it has.
    fn push_all(
        &mut self,
        values: &dyn Array,
        mut hash: impl FnMut(usize, &mut Vec<ParquetHash>) -> bool,
    ) {
        let nulls = values.logical_nulls();
        for row in 0..values.len() {
            let (value, is_valid) =
                (self.is_valid.len(), nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row)));
            self.is_valid.push(is_valid);
            if is_valid && !hash(row, &mut self.hashes) {
                self.undecidable.push(value);
            }
            self.owners.resize(self.hashes.len(), value);
        }
    }
}

/// What 1 stands for in an exact type: `size / 10^scale` of a unit, which for times is the second.
#[derive(Clone, Copy, PartialEq)]
struct Tick {
    size: i128,
    scale: i32,
}

impl Tick {
    /// So many of these ticks as a number of others, if that is whole.
    fn convert(self, count: i256, other: Self) -> Option<i256> {
        if self == other || count == i256::ZERO {
            return Some(count);
        }
        let power = |exponent: i32| i256::from(10).checked_pow(exponent.max(0).unsigned_abs());
        let times = power(other.scale - self.scale)?.checked_mul(i256::from_i128(self.size))?;
        let over = power(self.scale - other.scale)?.checked_mul(i256::from_i128(other.size))?;
        let product = count.checked_mul(times)?;
        (product.checked_rem(over)? == i256::ZERO).then(|| product / over)
    }
}

fn tick_of(data_type: &DataType) -> Option<Tick> {
    use DataType::*;
    let scale = match data_type {
        Date32 => return Some(Tick { size: SECONDS_PER_DAY, scale: 0 }),
        Date64 => 3,
        Time32(unit) | Time64(unit) | Timestamp(unit, _) | Duration(unit) => match unit {
            TimeUnit::Second => 0,
            TimeUnit::Millisecond => 3,
            TimeUnit::Microsecond => 6,
            TimeUnit::Nanosecond => 9,
        },
        Decimal32(_, scale) | Decimal64(_, scale) | Decimal128(_, scale) | Decimal256(_, scale) => {
            (*scale).into()
        }
        integer if integer.is_integer() => 0,
        _ => return None,
    };
    Some(Tick { size: 1, scale })
}

/// The numbers behind an array that has a [`Tick`], unscaled.
fn count_ticks(values: &dyn Array) -> Result<Decimal256Array, Error> {
    let wide = |scale: i32| DataType::Decimal256(76, scale as i8);
    let counts = match tick_of(values.data_type()) {
        _ if values.data_type().is_temporal() => cast(&cast(values, &DataType::Int64)?, &wide(0)),
        tick => cast(values, &wide(tick.map_or(0, |tick| tick.scale))),
    };
    Ok(counts?.as_primitive::<Decimal256Type>().clone())
}

fn leaf_type(
    schema: &SchemaDescriptor,
    index: usize,
    footer: Option<&Vec<KeyValue>>,
) -> Result<DataType, Error> {
    let root = schema.get_column_root_idx(index);
    let before = (0..index).filter(|&leaf| schema.get_column_root_idx(leaf) == root).count();
    let arrow =
        parquet_to_arrow_schema_by_columns(schema, ProjectionMask::roots(schema, [root]), footer)?;
    let mut found = None;
    arrow.fields().filter_leaves(|leaf, field| {
        found = found.take().or((leaf == before).then(|| plain(field.data_type()).clone()));
        false
    });
    found.ok_or(Error::NoSuchColumn(index))
}

/// The type without its dictionary or runs.
fn plain(data_type: &DataType) -> &DataType {
    match data_type {
        DataType::Dictionary(_, values) => plain(values),
        DataType::RunEndEncoded(_, values) => plain(values.data_type()),
        other => other,
    }
}
