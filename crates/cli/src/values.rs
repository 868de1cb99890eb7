//! The values of options, as people type them.

use anyhow::{Context, Result, anyhow, ensure};
use bytesize::ByteSize;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

pub const DEFAULT_RATE: f64 = 0.001;

/// A false-positive rate: `0.001`, `1e-3` or `0.1%`.
pub fn rate(text: &str) -> Result<f64> {
    // Through the exponent, so that 0.1% is exactly the number 0.001.
    let rate = match text.strip_suffix('%') {
        Some(percent) => format!("{}e-2", percent.trim_end()).parse(),
        None => text.parse(),
    };
    let rate: f64 = rate.ok().context("write a rate as 0.001, 1e-3 or 0.1%")?;
    ensure!(rate > 0.0 && rate < 1.0, bloomline::Error::InvalidRate(rate));
    Ok(rate)
}

/// A count: `2500000`, `2_500_000`, `2.5e6` or `2.5M`.
pub fn count(text: &str) -> Result<u64> {
    let digits = text.replace('_', "");
    if let Ok(count) = digits.parse() {
        return Ok(count);
    }
    let scaled = [(['k', 'K'], 3), (['m', 'M'], 6), (['g', 'G'], 9)]
        .iter()
        .find_map(|(suffix, power)| Some(format!("{}e{power}", digits.strip_suffix(suffix)?)));
    // Without an exponent, 1.000 could be one or a thousand.
    let number = Some(scaled.unwrap_or(digits)).filter(|number| number.contains(['e', 'E']));
    let count = number.and_then(|number| number.parse::<f64>().ok());
    count
        .filter(|count| count.fract() == 0.0 && (0.0..u64::MAX as f64).contains(count))
        .map(|count| count as u64)
        .context("write a whole number below 2^64, as 2500000, 2.5e6 or 2.5M")
}

/// A number of bytes: `4096`, `64KB` or `1.5GiB`.
pub fn bytes(text: &str) -> Result<u64> {
    let size =
        text.parse::<ByteSize>().map_err(|_| anyhow!("write a size as 4096, 64KB or 1.5GiB"))?;
    Ok(size.as_u64())
}

/// One of the library's values, by its name. Each comes with its help.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    choices: &'static [(T, &'static str)],
    name_of: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let names =
        choices.iter().map(move |&(value, help)| PossibleValue::new(name_of(value)).help(help));
    PossibleValuesParser::new(names).try_map(move |name| {
        let mut values = choices.iter().map(|&(value, _)| value);
        values.find(|&value| name_of(value).eq_ignore_ascii_case(&name)).context("unknown value")
    })
}
