//! The lines of the plugin's answers. Ghidra allows no space in a name, which tells a row from a
//! sentence.

use crate::proxy::translate::address::Address;
use crate::proxy::translate::source::{Instruction, Symbol, Text};

pub struct Block {
    pub name: String,
    pub start: Address,
    pub end: Address,
}

/// One end of a reference.
pub struct End {
    pub address: String,
    pub function: Option<String>,
    pub ref_type: String,
}

fn name(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty() && !text.contains(' '))
}

/// `.text: 00401000 - 004011ff`
pub fn block(line: &str) -> Option<Block> {
    let (name, range) = line.rsplit_once(": ")?;
    let (start, end) = range.split_once(" - ")?;
    Some(Block { name: name.to_owned(), start: Address::parse(start)?, end: Address::parse(end)? })
}

/// `main at 00401000`
pub fn function(line: &str) -> Option<Symbol> {
    let (function, entry) = line.split_once(" at ")?;
    Some(Symbol::at(name(function)?, Address::parse(entry)?))
}

/// `puts -> EXTERNAL:00000001`
pub fn linked(line: &str) -> Option<Symbol> {
    let (symbol, address) = line.split_once(" -> ")?;
    Some(Symbol::at(name(symbol)?, Address::parse(address)?))
}

pub fn namespace(line: &str) -> Option<Symbol> {
    Some(Symbol { name: name(line)?.to_owned(), ..Symbol::default() })
}

/// `00402000: count = 2Ah`
pub fn data(line: &str) -> Option<Symbol> {
    let (address, rest) = line.split_once(": ")?;
    let (label, value) = rest.split_once(" = ")?;
    let label = if label == "(unnamed)" { "" } else { label };
    Some(Symbol { value: Some(value.to_owned()), ..Symbol::at(label, Address::parse(address)?) })
}

/// `00402000: "usage\n"`. A backslash itself is not escaped, so `C:\new` could hold a line break.
pub fn string(line: &str) -> Option<Text> {
    let (address, value) = line.strip_suffix('"')?.split_once(": \"")?;
    let is_exact = !["\\n", "\\r", "\\t", "\\x"].iter().any(|escape| value.contains(escape));
    Some(Text { address: Address::parse(address)?, value: value.to_owned(), is_exact })
}

/// `00401000: PUSH RBP ; a comment`
pub fn instruction(line: &str) -> Option<Instruction> {
    let (address, rest) = line.split_once(": ")?;
    let text = rest.split_once(" ; ").map(|(text, _)| text).or_else(|| rest.strip_suffix(' '))?;
    Some(Instruction { address: Address::parse(address)?, hex: None, text: text.to_owned() })
}

/// `From 00401005 in main [UNCONDITIONAL_CALL]`
pub fn source(line: &str) -> Option<End> {
    let (place, ref_type) = line.strip_prefix("From ")?.strip_suffix(']')?.rsplit_once(" [")?;
    let (address, function) =
        place.split_once(" in ").map_or((place, None), |(at, name)| (at, Some(name)));
    Some(End {
        address: address.to_owned(),
        function: function.map(str::to_owned),
        ref_type: ref_type.to_owned(),
    })
}

/// `To 00402000 to data count [READ]`
pub fn destination(line: &str) -> Option<End> {
    let (place, ref_type) = line.strip_prefix("To ")?.strip_suffix(']')?.rsplit_once(" [")?;
    let address = place.split_once(" to ").map_or(place, |(address, _)| address);
    Some(End { address: address.to_owned(), function: None, ref_type: ref_type.to_owned() })
}

/// `Function: main at 00401000`, `Signature: int main(void)`, and two more lines.
pub fn function_detail(text: &str) -> Option<Symbol> {
    let mut lines = text.lines();
    let function = function(lines.next()?.strip_prefix("Function: ")?)?;
    Some(Symbol {
        signature: Some(lines.next()?.strip_prefix("Signature: ")?.to_owned()),
        ..function
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzzed_text_yields_only_parts_of_itself() {
        let seeds = [
            ".text: 00401000 - 004011ff",
            "puts -> EXTERNAL:00000001",
            "00402000: count = 2Ah",
            "00402000: \"usage\"",
            "00401000: PUSH RBP ; a comment",
            "From 00401005 in main [UNCONDITIONAL_CALL]",
            "To 00402000 to data count [READ]",
            "Function: main at 00401000\nSignature: int main(void)",
        ];
        fuzz::texts(&seeds, 5000, |line| {
            let symbols =
                [function(line), linked(line), namespace(line), data(line), function_detail(line)];
            let mut parts = Vec::from_iter(symbols.into_iter().flatten().map(|it| it.name));
            parts.extend(block(line).map(|it| it.name));
            parts.extend(string(line).map(|it| it.value));
            parts.extend(instruction(line).map(|it| it.text));
            parts.extend(source(line).into_iter().chain(destination(line)).map(|it| it.address));
            assert!(parts.iter().all(|part| line.contains(part.as_str())));
        });
    }
}
