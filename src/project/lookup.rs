//! What a caller's text means, where the table of functions leaves no doubt of it. All other text
//! is Ghidra's to resolve.

use super::tables::FunctionSummary;

/// Whether `text` is how a caller may write `address`, which is as Ghidra prints it.
pub fn spells(text: &str, address: &str) -> bool {
    text == address
        || digits(text).is_some_and(|it| it.eq_ignore_ascii_case(address.trim_start_matches('0')))
}

/// The same for an address and for all that [`spells`] it.
pub fn key(text: &str) -> String {
    digits(text).map_or_else(|| text.to_owned(), str::to_ascii_lowercase)
}

/// The digits that count, if `text` is a plain hexadecimal address.
fn digits(text: &str) -> Option<&str> {
    let digits = text.strip_prefix("0x").unwrap_or(text);
    let is_hex = !digits.is_empty() && digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    is_hex.then(|| digits.trim_start_matches('0'))
}

/// The function at this entry address, or else the only one of this name.
pub fn function<'a>(table: &'a [FunctionSummary], text: &str) -> Option<&'a FunctionSummary> {
    let at_address = table.iter().find(|it| !it.is_external && spells(text, &it.address));
    at_address.or_else(|| named(table, text))
}

/// A function and its thunks count as one, which is the function itself or else the first thunk.
pub fn named<'a>(table: &'a [FunctionSummary], name: &str) -> Option<&'a FunctionSummary> {
    let is_plain = name.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'_');
    let namesakes = table.iter().filter(|it| it.name == name && !it.is_external);
    let destination = |it: &'a FunctionSummary| it.destination.as_ref().unwrap_or(&it.address);
    let best = namesakes.clone().min_by_key(|it| it.is_thunk)?;
    let is_alone = namesakes.map(destination).all(|it| it == destination(best));
    // A name such as `add` may also be an address in another space.
    (is_plain && is_alone && digits(name).is_none()).then_some(best)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_function_is_found_only_where_ghidra_could_not_choose_another() {
        let rows = [
            ("00001000", "puts", Some("EXTERNAL:00000001")),
            ("00001010", "twin", None),
            ("00001020", "twin", None),
            ("00001030", "work", Some("00001040")),
            ("00001040", "work", None),
            ("00001a50", "add", None),
            ("00002000", "puts", Some("EXTERNAL:00000001")),
            ("rom:0010", "reset", None),
            ("EXTERNAL:00000001", "puts", None),
        ];
        let table = rows.map(|(address, name, destination)| {
            let row = json!({
                "address": address, "name": name, "destination": destination, "size": 1, "signature": "",
                "is_thunk": destination.is_some(), "is_external": address.starts_with("EXT"),
            });
            serde_json::from_value(row).unwrap()
        });
        let found = |text| function(&table, text).map(|it| it.address.as_str());
        assert_eq!(["0x1A50", "1a50", "00001a50"].map(found), [Some("00001a50"); 3]);
        assert_eq!(["puts", "work"].map(found), [Some("00001000"), Some("00001040")]);
        assert_eq!(["rom:0010", "reset"].map(found), [Some("rom:0010"); 2]);
        assert_eq!(["twin", "add", "10", "WORK", "EXTERNAL:00000001", ""].map(found), [None; 6]);
    }
}
