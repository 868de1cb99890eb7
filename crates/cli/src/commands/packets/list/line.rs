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
    let mut fields = fields.peekable();
    let range = match entry.split_once('-').filter(|(first, _)| is_address(first)) {
        None if fields.peek() == Some(&"-") && fields.clone().nth(1).is_some_and(is_address) => {
            fields.nth(1).map(|last| (entry, last))
        }
        range => range,
    };
    let earlier = prefixes.len();
    match range {
        Some((first, last)) => push_range(first, last, prefixes)?,
        None => prefixes.push(parse_entry(entry)?),
    }
    match fields.next() {
        Some(next) => require_another_column(&prefixes[earlier..], next, fields.next()),
        None => Ok(()),
    }
}

/// Refuses what follows an entry if ignoring it might leave addresses out.
fn require_another_column(entry: &[Prefix], next: &str, after: Option<&str>) -> Result<()> {
    let starts_with_digit = |text: &str| text.starts_with(|c: char| c.is_ascii_digit());
    ensure!(
        !next.strip_prefix('/').is_some_and(starts_with_digit),
        "write the length with no space before it, as in 192.0.2.0/24"
    );
    let undashed = next.trim_start_matches(['-', '\u{2013}', '\u{2014}']);
    let joins =
        ["", "to", "mask", "netmask"].iter().any(|word| undashed.eq_ignore_ascii_case(word));
    let second = if joins { after.unwrap_or_default() } else { undashed };
    let covers = |own: Prefix, other: Prefix| {
        own.length() <= other.length()
            && Prefix::new(other.address(), own.length()).ok() == Some(own)
    };
    let adds_addresses = match second.parse() {
        Ok(second) => !entry.iter().any(|&own| covers(own, second)),
        // The end of a range that is mistyped or cut short, as in `192.0.2.1 - 9`.
        Err(_) => {
            joins
                && starts_with_digit(second)
                && second.bytes().all(|b| b.is_ascii_digit() || b == b'.')
        }
    };
    ensure!(
        !adds_addresses,
        "a second address, {}, could be another entry, the end of a range or a mask; write one \
         entry on each line, as 192.0.2.1, 192.0.2.0/24 or 192.0.2.1-192.0.2.9",
        quote(second.as_bytes())
    );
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
