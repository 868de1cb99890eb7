//! One line of an address list.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use anyhow::{Result, anyhow, bail, ensure};
use bloomline::Prefix;

use crate::quote::quote;

/// The first column is the entry. Comments, and other columns, may be in any encoding.
pub fn read_line(line: &[u8], prefixes: &mut Vec<Prefix>) -> Result<()> {
    // In a comment too, where it would hide the entries after it.
    ensure!(
        !line.trim_ascii().contains(&b'\r'),
        "a carriage return is in the middle of the line; convert it with tr '\\r' '\\n'"
    );
    let content = &line[..memchr::memchr2(b'#', b';', line).unwrap_or(line.len())];
    let content = String::from_utf8_lossy(content);
    // A byte-order mark turns up within a list that was joined from several.
    let separates = |c: char| c.is_whitespace() || matches!(c, ',' | '|' | '"' | '\'' | '\u{feff}');
    let mut fields = content.split(separates).filter(|field| !field.is_empty());
    let Some(entry) = fields.next() else { return Ok(()) };
    if let Some((first, last)) = entry.split_once('-').filter(|(first, _)| is_address(first)) {
        return push_range(first, last, prefixes);
    }
    let prefix = parse_entry(entry)?;
    // Taking these for further columns would quietly leave addresses out.
    match (fields.next(), fields.next()) {
        (Some("-"), Some(last)) if is_address(last) => return push_range(entry, last, prefixes),
        (Some(next), _)
            if next.starts_with('/') && next[1..].bytes().all(|b| b.is_ascii_digit()) =>
        {
            bail!("write the length with no space before it, as in 192.0.2.0/24")
        }
        (Some(next), _) if next.trim_start_matches('-').parse::<Prefix>().is_ok() => bail!(
            "a second address, {}, could be another entry, the end of a range or a mask; write one \
             entry on each line, as 192.0.2.1, 192.0.2.0/24 or 192.0.2.1-192.0.2.9",
            quote(next.as_bytes())
        ),
        _ => prefixes.push(prefix),
    }
    Ok(())
}

fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

/// An address, or a prefix with its length or its dotted mask.
fn parse_entry(entry: &str) -> Result<Prefix> {
    entry.parse().or_else(|cause: bloomline::Error| {
        let (address, mask) = entry.split_once('/').unwrap_or((entry, ""));
        let entry = quote(entry.as_bytes());
        if let (Ok(address), Ok(mask)) = (address.parse::<Ipv4Addr>(), mask.parse::<Ipv4Addr>()) {
            let length = mask.to_bits().leading_ones();
            ensure!(length == mask.to_bits().count_ones(), "{entry}: a mask is ones, then zeros");
            return Ok(Prefix::new(address, length as u8)?);
        }
        let is_number = |part: &str| part.parse::<u8>().is_ok();
        if address.split('.').count() == 4
            && address.split('.').all(is_number)
            && !is_address(address)
        {
            bail!("{entry}: a leading zero could mean octal; leave it out");
        }
        if !address.contains(['.', ':']) {
            bail!("{entry}: {cause}; put the address first on a line, or start a heading with #");
        }
        bail!("{entry}: {cause}")
    })
}

/// Adds the fewest prefixes that cover the addresses from `first` to `last`.
fn push_range(first: &str, last: &str, prefixes: &mut Vec<Prefix>) -> Result<()> {
    let address = |text: &str| {
        let address = text.parse::<IpAddr>().map(|address| address.to_canonical());
        address.map_err(|_| anyhow!("{} cannot be an end of a range", quote(text.as_bytes())))
    };
    let (mut start, end, width) = match (address(first)?, address(last)?) {
        (IpAddr::V4(a), IpAddr::V4(b)) => (a.to_bits().into(), b.to_bits().into(), 32),
        (IpAddr::V6(a), IpAddr::V6(b)) => (a.to_bits(), b.to_bits(), 128),
        _ => bail!("a range cannot mix IPv4 and IPv6"),
    };
    ensure!(start <= end, "the range ends before it starts");
    loop {
        let fitting = (end - start).checked_add(1).map_or(128, u128::ilog2);
        let host_bits = fitting.min(start.trailing_zeros());
        let address: IpAddr = match width {
            32 => Ipv4Addr::from_bits(start as u32).into(),
            _ => Ipv6Addr::from_bits(start).into(),
        };
        prefixes.push(Prefix::new(address, (width - host_bits) as u8)?);
        match start | !u128::MAX.unbounded_shl(host_bits) {
            covered if covered == end => return Ok(()),
            covered => start = covered + 1,
        }
    }
}
