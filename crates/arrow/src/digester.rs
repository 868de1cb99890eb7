//! From the values of one array to their digests. Null slots get arbitrary ones.

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, ArrayAccessor, downcast_dictionary_array, downcast_run_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::{DataType, IntervalUnit, TimeUnit};
use bloomline::{Digests, Key, KeyHasher, Keys};

use crate::decimal;

/// The rows whose digests are wanted.
#[derive(Clone, Copy)]
pub(crate) enum Rows<'a> {
    From(usize),
    Chosen(&'a [u32]),
}

impl Rows<'_> {
    /// Sets each digest to `update(its row, itself)`.
    #[inline(always)]
    pub(crate) fn update(self, digests: &mut [u64], update: impl Fn(usize, u64) -> u64) {
        match self {
            Self::From(start) => {
                for (index, digest) in digests.iter_mut().enumerate() {
                    *digest = update(start + index, *digest);
                }
            }
            Self::Chosen(rows) => {
                for (digest, &row) in digests.iter_mut().zip(rows) {
                    *digest = update(row as usize, *digest);
                }
            }
        }
    }
}

/// An array whose type has been looked at. Filling many digests costs one dynamic call.
pub(crate) trait Digester {
    fn at(&self, row: usize) -> u64;
    fn fill(&self, rows: Rows<'_>, digests: &mut [u64]);
}

impl<F: Fn(usize) -> u64> Digester for F {
    fn at(&self, row: usize) -> u64 {
        self(row)
    }

    fn fill(&self, rows: Rows<'_>, digests: &mut [u64]) {
        rows.update(digests, |row, _| self(row));
    }
}

/// The array's own buffer, if its values are their digests.
pub(crate) fn in_place(array: &dyn Array) -> Option<Digests<'_>> {
    fn values<T: ArrowPrimitiveType<Native: Key>>(array: &dyn Array) -> Option<Digests<'_>> {
        <[T::Native]>::as_digests(array.as_primitive::<T>().values())
    }
    match array.data_type() {
        DataType::Int32 => values::<Int32Type>(array),
        DataType::Int64 => values::<Int64Type>(array),
        DataType::UInt32 => values::<UInt32Type>(array),
        DataType::UInt64 => values::<UInt64Type>(array),
        DataType::Date32 => values::<Date32Type>(array),
        DataType::Timestamp(TimeUnit::Nanosecond, _) => values::<TimestampNanosecondType>(array),
        _ => None,
    }
}

const MILLISECONDS_PER_DAY: i64 = 86_400_000;

/// A digester for about `wanted` rows of an array that [`key_type_of`](crate::key_type_of) accepts.
pub(crate) fn digester<'a>(
    array: &'a dyn Array,
    wanted: usize,
    hasher: &'a KeyHasher,
) -> Box<dyn Digester + 'a> {
    use DataType::*;
    use TimeUnit::*;
    let column = Column { array, hasher };
    match array.data_type() {
        Null => Box::new(|_| 0),
        Boolean => column.accessed(array.as_boolean()),
        Int8 => column.native::<Int8Type>(),
        Int16 => column.native::<Int16Type>(),
        Int32 => column.native::<Int32Type>(),
        Int64 => column.native::<Int64Type>(),
        UInt8 => column.native::<UInt8Type>(),
        UInt16 => column.native::<UInt16Type>(),
        UInt32 => column.native::<UInt32Type>(),
        UInt64 => column.native::<UInt64Type>(),
        Float16 => column.mapped::<Float16Type, _>(f64::from),
        Float32 => column.native::<Float32Type>(),
        Float64 => column.native::<Float64Type>(),
        &Decimal32(_, scale) => column.decimal::<Decimal32Type>(scale),
        &Decimal64(_, scale) => column.decimal::<Decimal64Type>(scale),
        &Decimal128(_, scale) => column.decimal::<Decimal128Type>(scale),
        &Decimal256(_, scale) => column
            .mapped::<Decimal256Type, _>(move |digits| decimal::wide_digest(digits, scale, hasher)),
        Utf8 => column.accessed(array.as_string::<i32>()),
        LargeUtf8 => column.accessed(array.as_string::<i64>()),
        Utf8View => column.accessed(array.as_string_view()),
        Binary => column.accessed(array.as_binary::<i32>()),
        LargeBinary => column.accessed(array.as_binary::<i64>()),
        BinaryView => column.accessed(array.as_binary_view()),
        FixedSizeBinary(_) => column.accessed(array.as_fixed_size_binary()),
        Date32 => column.native::<Date32Type>(),
        Date64 => column.mapped::<Date64Type, _>(|time| time.div_euclid(MILLISECONDS_PER_DAY)),
        Time32(Second) => column.nanoseconds::<Time32SecondType>(Second),
        Time32(_) => column.nanoseconds::<Time32MillisecondType>(Millisecond),
        Time64(Microsecond) => column.nanoseconds::<Time64MicrosecondType>(Microsecond),
        Time64(_) => column.native::<Time64NanosecondType>(),
        Timestamp(Second, _) => column.nanoseconds::<TimestampSecondType>(Second),
        Timestamp(Millisecond, _) => column.nanoseconds::<TimestampMillisecondType>(Millisecond),
        Timestamp(Microsecond, _) => column.nanoseconds::<TimestampMicrosecondType>(Microsecond),
        Timestamp(Nanosecond, _) => column.native::<TimestampNanosecondType>(),
        Duration(Second) => column.nanoseconds::<DurationSecondType>(Second),
        Duration(Millisecond) => column.nanoseconds::<DurationMillisecondType>(Millisecond),
        Duration(Microsecond) => column.nanoseconds::<DurationMicrosecondType>(Microsecond),
        Duration(Nanosecond) => column.native::<DurationNanosecondType>(),
        Interval(IntervalUnit::YearMonth) => {
            column.mapped::<IntervalYearMonthType, _>(|months| (months, 0, 0))
        }
        Interval(IntervalUnit::DayTime) => column.mapped::<IntervalDayTimeType, _>(|span| {
            (0, span.days, i64::from(span.milliseconds) * nanoseconds_per(Millisecond))
        }),
        Interval(IntervalUnit::MonthDayNano) => {
            column.mapped::<IntervalMonthDayNanoType, _>(|span| {
                (span.months, span.days, span.nanoseconds)
            })
        }
        Dictionary(..) => downcast_dictionary_array!(
            array => {
                let keys = array.keys().values();
                indirect(array.values(), move |row| keys[row].as_usize(), wanted, hasher)
            }
            other => unreachable!("{other} is no dictionary")
        ),
        RunEndEncoded(..) => downcast_run_array!(
            array => indirect(array.values(), |row| array.get_physical_index(row), wanted, hasher),
            other => unreachable!("{other} has no runs")
        ),
        other => unreachable!("{other} is refused when the keys are made"),
    }
}

/// Rows that point into `values`. The index of a null row may point anywhere.
fn indirect<'a>(
    values: &'a dyn Array,
    index_of: impl Fn(usize) -> usize + 'a,
    wanted: usize,
    hasher: &'a KeyHasher,
) -> Box<dyn Digester + 'a> {
    let (count, source) = (values.len(), digester(values, wanted, hasher));
    if count > wanted {
        // A short slice of a large dictionary must not pay for all of it.
        return Box::new(move |row| match index_of(row) {
            index if index < count => source.at(index),
            _ => 0,
        });
    }
    let mut digests = vec![0; count];
    source.fill(Rows::From(0), &mut digests);
    Box::new(move |row| digests.get(index_of(row)).copied().unwrap_or(0))
}

const fn nanoseconds_per(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1_000,
        TimeUnit::Nanosecond => 1,
    }
}

#[derive(Clone, Copy)]
struct Column<'a> {
    array: &'a dyn Array,
    hasher: &'a KeyHasher,
}

impl<'a> Column<'a> {
    fn accessed(self, array: impl ArrayAccessor<Item: Key> + 'a) -> Box<dyn Digester + 'a> {
        Box::new(move |row| array.value(row).digest(self.hasher))
    }

    fn mapped<T: ArrowPrimitiveType, K: Key>(
        self,
        key_of: impl Fn(T::Native) -> K + 'a,
    ) -> Box<dyn Digester + 'a> {
        let values: &[T::Native] = self.array.as_primitive::<T>().values();
        Box::new(move |row: usize| key_of(values[row]).digest(self.hasher))
    }

    fn native<T: ArrowPrimitiveType<Native: Key>>(self) -> Box<dyn Digester + 'a> {
        self.mapped::<T, _>(|value| value)
    }

    fn decimal<T: ArrowPrimitiveType<Native: Into<i128>>>(
        self,
        scale: i8,
    ) -> Box<dyn Digester + 'a> {
        self.mapped::<T, _>(move |digits| decimal::digest(digits.into(), scale, self.hasher))
    }

    /// Wrapping is harmless: equal times stay equal modulo 2^64.
    fn nanoseconds<T: ArrowPrimitiveType<Native: Into<i64>>>(
        self,
        unit: TimeUnit,
    ) -> Box<dyn Digester + 'a> {
        let factor = nanoseconds_per(unit);
        self.mapped::<T, _>(move |time| time.into().wrapping_mul(factor))
    }
}
