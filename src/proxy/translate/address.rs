//! Addresses, as Ghidra prints them and as callers write them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Ordered as Ghidra lists them: the default space first.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(try_from = "String", into = "String")]
pub struct Address {
    /// With its colons, such as `EXTERNAL:`. Empty for the default space.
    space: String,
    offset: u64,
    digits: usize,
}

impl Address {
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim();
        let (space, hex) = text.split_at(text.rfind(':').map_or(0, |colon| colon + 1));
        let hex = hex.strip_prefix("0x").or_else(|| hex.strip_prefix("0X")).unwrap_or(hex);
        if !hex.bytes().all(|byte| byte.is_ascii_hexdigit()) || space.contains(char::is_whitespace)
        {
            return None;
        }
        let offset = u64::from_str_radix(hex, 16).ok()?;
        // Ghidra prints no fewer than eight digits, except in the small spaces that it names.
        let digits = if space.is_empty() { 8 } else { hex.len().min(16) };
        Some(Self { space: space.to_owned(), offset, digits })
    }

    /// The address that an automatic name such as `DAT_00402000` or `s_usage_00402010` spells.
    pub fn in_automatic_name(name: &str) -> Option<Self> {
        const PREFIXES: [&str; 6] = ["DAT", "LAB", "PTR", "SUB", "s", "u"];
        let ((prefix, _), (_, hex)) = (name.split_once('_')?, name.rsplit_once('_')?);
        Self::parse(hex).filter(|_| PREFIXES.contains(&prefix) && hex.len() >= 8)
    }

    /// Whether a caller who wrote `given`, perhaps without its space, meant this address.
    pub fn is(&self, given: &Self) -> bool {
        self.bytes_after(given) == Some(0)
    }

    /// `None` if `start` comes later, or is in another space.
    pub fn bytes_after(&self, start: &Self) -> Option<u64> {
        let (one, other) = (self, start);
        let is_implied = |a: &Self, b: &Self| a.space.is_empty() && b.may_be_default();
        let shares_space = one.space.eq_ignore_ascii_case(&other.space)
            || is_implied(one, other)
            || is_implied(other, one);
        self.offset.checked_sub(start.offset).filter(|_| shares_space)
    }

    /// Where an import is, which has no place in memory.
    pub fn is_external(&self) -> bool {
        self.space.eq_ignore_ascii_case("EXTERNAL:")
    }

    /// Ghidra names the default space too when a processor has several, as in `CODE:0100`.
    fn may_be_default(&self) -> bool {
        ["CODE:", "ram:"].iter().any(|space| self.space.eq_ignore_ascii_case(space))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}{:02$x}", self.space, self.offset, self.digits))
    }
}

impl From<Address> for String {
    fn from(address: Address) -> Self {
        address.to_string()
    }
}

impl TryFrom<String> for Address {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        Self::parse(&text).ok_or("an address is not in hex")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> Address {
        Address::parse(text).unwrap()
    }

    #[test]
    fn what_ghidra_prints_is_kept_and_other_spellings_meet_it() {
        for printed in
            ["00401000", "140001000", "EXTERNAL:00000001", "CODE:00a0", ".comment::0000001a"]
        {
            assert_eq!(address(printed).to_string(), printed);
        }
        assert_eq!(address("0X40100A").to_string(), "0040100a");
        assert!(address("CODE:00a0").is(&address("0xa0")));
        assert!(!address("EXTERNAL:00000001").is(&address("1")));
        for no_address in ["", "main", "+10", "0x", "A::read", "11112222333344445"] {
            assert_eq!(Address::parse(no_address), None, "{no_address}");
        }
    }

    #[test]
    fn only_an_automatic_name_spells_an_address() {
        assert_eq!(Address::in_automatic_name("s_a_b_00402010"), Some(address("402010")));
        assert_eq!(Address::in_automatic_name("key_00402010"), None);
        assert_eq!(Address::in_automatic_name("s_add"), None);
    }

    #[test]
    fn zeros_beyond_the_widest_address_are_dropped() {
        let padded = address(&format!("CODE:{}1", "0".repeat(70_000)));
        assert_eq!(padded.to_string(), "CODE:0000000000000001");
    }

    #[test]
    fn fuzzed_text_is_no_address_or_one_that_is_read_back() {
        fuzz::texts(&["0x401000", "CODE:00a0", "s_usage_00402010"], 5000, |text| {
            for read in Address::parse(text).into_iter().chain(Address::in_automatic_name(text)) {
                assert_eq!(address(&read.to_string()), read);
            }
        });
    }
}
