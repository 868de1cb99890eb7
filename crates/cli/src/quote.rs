//! Users' text in messages.

/// The text in quotes, with control characters escaped, and cut short if long.
pub fn quote(text: &[u8]) -> String {
    const SHOWN_BYTES: usize = 80;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN_BYTES)]);
    format!("{shown:?}{}", if text.len() > SHOWN_BYTES { "..." } else { "" })
}
