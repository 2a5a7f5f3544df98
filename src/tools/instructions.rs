//! Searching instructions, by their text or by their constants.

use std::ops::RangeInclusive;
use std::sync::Arc;

use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::args::{Found, Page, given, regex};
use super::context::Context;
use super::program::Program;
use crate::catalog::models::{InstructionHit, InstructionHitList, InstructionSearchResults};
use crate::error::CallError;
use crate::text::quoted;

/// The instructions of a larger program are searched as they arrive, and not kept.
const MOST_KEPT_BYTES: usize = 96 << 20;

#[derive(Deserialize)]
struct Instruction {
    address: Box<str>,
    function: Option<Box<str>>,
    instruction: Box<str>,
    mnemonic: Box<str>,
    scalars: Box<[Scalar]>,
}

#[derive(Deserialize)]
struct Scalar {
    operand: usize,
    signed: i64,
    unsigned: u64,
}

#[derive(Clone)]
enum Wanted {
    Constant(RangeInclusive<i128>),
    Mnemonic(String),
    Text(Arc<Regex>),
}

impl Wanted {
    fn look_at(&self, row: &Instruction, page: Page, found: &mut Found<InstructionHit>) {
        let hit = |scalar: Option<&Scalar>| InstructionHit {
            address: row.address.to_string(),
            function: row.function.as_deref().map(str::to_owned),
            instruction: row.instruction.to_string(),
            operand: scalar.map(|scalar| scalar.operand),
            value: scalar.map(|scalar| format!("{:#x}", scalar.unsigned)),
        };
        match self {
            Self::Constant(range) => {
                let fits = |scalar: &&Scalar| {
                    range.contains(&scalar.signed.into()) || range.contains(&scalar.unsigned.into())
                };
                for operand in row.scalars.chunk_by(|a, b| a.operand == b.operand) {
                    if let Some(scalar) = operand.iter().find(fits) {
                        page.add(found, || hit(Some(scalar)));
                    }
                }
            }
            Self::Mnemonic(wanted) if row.mnemonic.eq_ignore_ascii_case(wanted) => {
                page.add(found, || hit(None));
            }
            Self::Text(regex) if regex.is_match(&row.instruction) => page.add(found, || hit(None)),
            Self::Mnemonic(_) | Self::Text(_) => {}
        }
    }
}

pub async fn search_constants(cx: &Context) -> Result<InstructionSearchResults, CallError> {
    let bound =
        |name: &str| cx.permit.args().get(name).map(|value| number(name, value)).transpose();
    let (range, query) = match (bound("value")?, bound("min")?, bound("max")?) {
        (Some(value), None, None) => (value..=value, format!("constant == {}", shown(value))),
        (None, Some(min), Some(max)) if min <= max => {
            (min..=max, format!("constant in [{}, {}]", shown(min), shown(max)))
        }
        (None, Some(_), Some(_)) => return Err(CallError::bad_argument("`min` is above `max`")),
        _ => return Err(CallError::bad_argument("give `value` alone, or both `min` and `max`")),
    };
    search(cx, query, &Wanted::Constant(range)).await
}

pub async fn search_instructions(cx: &Context) -> Result<InstructionSearchResults, CallError> {
    #[derive(Deserialize)]
    struct Args {
        mnemonic: Option<String>,
        pattern: Option<String>,
    }

    let Args { mnemonic, pattern } = cx.args()?;
    let (query, wanted) = match (given(&mnemonic), given(&pattern)) {
        (Some(name), None) => {
            (format!("mnemonic {name}"), Wanted::Mnemonic(name.trim().to_owned()))
        }
        (None, Some(text)) => (format!("instruction ~ /{text}/"), Wanted::Text(regex(text)?)),
        _ => return Err(CallError::bad_argument("give exactly one of `mnemonic` and `pattern`")),
    };
    search(cx, query, &wanted).await
}

async fn search(
    cx: &Context,
    query: String,
    wanted: &Wanted,
) -> Result<InstructionSearchResults, CallError> {
    #[derive(Deserialize)]
    struct Args {
        start: Option<String>,
        end: Option<String>,
    }

    let (Args { start, end }, page) = (cx.args()?, cx.args::<Page>()?);
    let range = &json!({"start": given(&start), "end": given(&end)});
    let hits_in = |program: Program| async move {
        let Found { total, rows } = scan(&program, range, wanted.clone(), page).await?;
        let (returned, truncated) = (rows.len(), page.has_more(total));
        Ok(InstructionHitList { program: program.name, total, returned, truncated, hits: rows })
    };
    let (results, failures) = cx.each_program(hits_in).await?;
    let total = results.iter().map(|list| list.total).sum();
    Ok(InstructionSearchResults {
        query,
        programs_searched: results.len(),
        total,
        results,
        failures,
    })
}

async fn scan(
    program: &Program,
    range: &Value,
    wanted: Wanted,
    page: Page,
) -> Result<Found<InstructionHit>, CallError> {
    let (cache, key) = (&program.session.cache, program.key(format!("instructions {range}")));
    let mut found = Found::default();
    if let Some(table) = cache.get::<Vec<Instruction>>(&key) {
        program.cx.pass_on(&table.warnings);
        let search = program.cx.compute(move |budget| {
            for rows in table.value.chunks(256) {
                budget.check()?;
                rows.iter().for_each(|row| wanted.look_at(row, page, &mut found));
            }
            Ok(found)
        });
        return search.await;
    }

    let mut table = Keeping::default();
    let on_rows = |rows: Vec<Instruction>, bytes| {
        rows.iter().for_each(|row| wanted.look_at(row, page, &mut found));
        table.add(rows, bytes);
        Ok(())
    };
    let request = program.request("instructions", range.clone());
    let answer = program.session.jvm.stream(request, on_rows).await?;
    program.cx.pass_on(&answer.warnings);
    if table.is_whole() {
        cache.put(key, answer.map(|()| table.rows));
    }
    Ok(found)
}

/// A table as it arrives, which is given up once it is too large.
#[derive(Default)]
struct Keeping {
    rows: Vec<Instruction>,
    bytes: usize,
}

impl Keeping {
    fn add(&mut self, rows: Vec<Instruction>, bytes: usize) {
        self.bytes += bytes;
        if self.is_whole() { self.rows.extend(rows) } else { self.rows = Vec::new() }
    }

    fn is_whole(&self) -> bool {
        self.bytes <= MOST_KEPT_BYTES
    }
}

fn number(name: &str, value: &Value) -> Result<i128, CallError> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    parse_integer(&text).ok_or_else(|| {
        CallError::bad_argument(format!(
            "`{name}` is {}, which is not an integer of 64 bits; write it as `42`, `-1` or `0x2a`",
            quoted(&text)
        ))
    })
}

fn parse_integer(text: &str) -> Option<i128> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let (sign, digits) = match text.strip_prefix('-') {
        Some(digits) => (-1, digits),
        None => (1, text.strip_prefix('+').unwrap_or(&text)),
    };
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        // `010` is eight to some and ten to others.
        _ if digits.starts_with('0') && digits.contains(|c| c != '0') => return None,
        _ => (10, digits),
    };
    let magnitude = u64::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    Some(sign * i128::from(magnitude))
}

fn shown(number: i128) -> String {
    if number < 0 { number.to_string() } else { format!("{number:#x}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn up_to_96_mebibytes_of_instructions_are_kept() {
        let row = json!({"address": "0", "instruction": "NOP", "mnemonic": "NOP", "scalars": []});
        let mut table = Keeping::default();
        let mut add = |bytes| {
            table.add(vec![Instruction::deserialize(&row).unwrap()], bytes);
            (table.is_whole(), table.rows.len())
        };
        assert_eq!([add(95 << 20), add(1 << 20), add(1)], [(true, 1), (true, 2), (false, 0)]);
    }

    #[test]
    fn reads_integers_as_programmers_write_them() {
        let read = ["42", " -1", "+0X2a", "0o17", "-0b1_1", "00", "0xffffffffffffffff"];
        let expected = [42, -1, 42, 15, -3, 0, u64::MAX.into()];
        assert_eq!(read.map(parse_integer), expected.map(Some));
        for refused in ["010", "", "0x", "--1", "0x+1", "1.5", "2a", "0x10000000000000000"] {
            assert_eq!(parse_integer(refused), None, "{refused}");
        }
    }
}
