//! Searching instructions, by their text or by their constants.

use std::ops::RangeInclusive;
use std::sync::Arc;

use guard::catalog::args::Number;
use guard::error::CallError;
use policy::text::{given, quoted};
use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::project::{Context, Program, ProgramFailure, Searched, Sought};
use crate::tools::args::ProgramOrSeveral;
use crate::tools::filter::regex;
use crate::tools::paging::{Found, Page};
use crate::tools::tool::Tool;

/// The instructions of a larger program are searched as they arrive, and not kept.
const MOST_KEPT_BYTES: usize = 96 << 20;

/// Finds instructions that use a number. Give either `value`, or both `min` and `max`.
///
/// Use it for a magic value, an error code or a cipher's constant.
#[derive(Deserialize, JsonSchema)]
pub struct SearchConstants {
    #[serde(flatten)]
    programs: ProgramOrSeveral,
    /// Decimal, or with `0x`, `0o` or `0b`.
    value: Option<Number>,
    /// The lowest value of a range.
    min: Option<Number>,
    /// The highest value of a range.
    max: Option<Number>,
    #[serde(flatten)]
    stretch: Stretch,
}

impl Tool for SearchConstants {
    type Output = InstructionSearchResults;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let bound =
            |name, value: Option<Number>| value.map(|value| number(name, value)).transpose();
        let (range, query) =
            match (bound("value", self.value)?, bound("min", self.min)?, bound("max", self.max)?) {
                (Some(value), None, None) => {
                    (value..=value, format!("constant == {}", shown(value)))
                }
                (None, Some(min), Some(max)) if min <= max => {
                    (min..=max, format!("constant in [{}, {}]", shown(min), shown(max)))
                }
                (None, Some(_), Some(_)) => {
                    return Err(CallError::bad_argument("`min` is above `max`"));
                }
                _ => {
                    return Err(CallError::bad_argument(
                        "give `value` alone, or both `min` and `max`",
                    ));
                }
            };
        self.stretch.search(cx, &self.programs, query, &Wanted::Constant(range)).await
    }
}

/// Finds instructions, such as every `syscall`. Give either `mnemonic` or `pattern`.
#[derive(Deserialize, JsonSchema)]
pub struct SearchInstructions {
    #[serde(flatten)]
    programs: ProgramOrSeveral,
    /// A whole mnemonic, in any case.
    mnemonic: Option<String>,
    /// A regex to find in the instruction's text, in any case.
    pattern: Option<String>,
    #[serde(flatten)]
    stretch: Stretch,
}

impl Tool for SearchInstructions {
    type Output = InstructionSearchResults;

    async fn run(self, cx: &Context) -> Result<Self::Output, CallError> {
        let (query, wanted) = match (given(&self.mnemonic), given(&self.pattern)) {
            (Some(name), None) => {
                (format!("mnemonic {name}"), Wanted::Mnemonic(name.trim().to_owned()))
            }
            (None, Some(text)) => (format!("instruction ~ /{text}/"), Wanted::Text(regex(text)?)),
            _ => {
                return Err(CallError::bad_argument(
                    "give exactly one of `mnemonic` and `pattern`",
                ));
            }
        };
        self.stretch.search(cx, &self.programs, query, &wanted).await
    }
}

#[derive(Deserialize, JsonSchema)]
struct Stretch {
    /// The first address or label to look at.
    start: Option<String>,
    /// The last address or label to look at.
    end: Option<String>,
    #[serde(flatten)]
    page: Page<100>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionSearchResults {
    pub query: String,
    pub programs_searched: usize,
    pub total: usize,
    pub results: Vec<InstructionHitList>,
    pub failures: Vec<ProgramFailure>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionHitList {
    pub program: String,
    pub total: usize,
    pub returned: usize,
    pub truncated: bool,
    pub hits: Vec<InstructionHit>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)]
pub struct InstructionHit {
    pub address: String,
    pub function: Option<String>,
    pub instruction: String,
    pub operand: Option<usize>,
    pub value: Option<String>,
}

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
    fn look_at(&self, row: &Instruction, page: Page<100>, found: &mut Found<InstructionHit>) {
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

impl Stretch {
    async fn search(
        &self,
        cx: &Context,
        programs: &ProgramOrSeveral,
        query: String,
        wanted: &Wanted,
    ) -> Result<InstructionSearchResults, CallError> {
        let hits_in = |program: Program| async move {
            let Found { total, rows } = self.scan(cx, &program, wanted.clone()).await?;
            let (returned, truncated) = (rows.len(), self.page.has_more(total));
            Ok(InstructionHitList {
                program: program.name(),
                total,
                returned,
                truncated,
                hits: rows,
            })
        };
        let Searched { answers: results, failures, .. } =
            cx.each_program(programs.is_one(), Sought::Anything, hits_in).await?;
        let total = results.iter().map(|list| list.total).sum();
        Ok(InstructionSearchResults {
            query,
            programs_searched: results.len(),
            total,
            results,
            failures,
        })
    }

    /// The first search looks at the instructions as they arrive, and later ones at those kept.
    async fn scan(
        &self,
        cx: &Context,
        program: &Program,
        wanted: Wanted,
    ) -> Result<Found<InstructionHit>, CallError> {
        let (range, page) =
            (json!({"start": given(&self.start), "end": given(&self.end)}), self.page);
        let (question, mut on_arrival) = (format!("instructions {range}"), None);
        let fetch = async {
            let (found, mut table) = (on_arrival.insert(Found::default()), Keeping::default());
            let on_rows = |rows: Vec<Instruction>, bytes| {
                rows.iter().for_each(|row| wanted.look_at(row, page, found));
                table.add(rows, bytes);
                Ok(())
            };
            Ok(program.stream("instructions", range, on_rows).await?.map(|()| table))
        };
        let table = program.cached_if(question, fetch, Keeping::is_whole).await?;
        if let Some(found) = on_arrival {
            return Ok(found);
        }
        cx.compute(move |budget| {
            let mut found = Found::default();
            for rows in table.value.rows.chunks(256) {
                budget.check()?;
                rows.iter().for_each(|row| wanted.look_at(row, page, &mut found));
            }
            Ok(found)
        })
        .await
    }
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

fn number(name: &str, value: Number) -> Result<i128, CallError> {
    let text = match value {
        Number::Integer(integer) => integer.to_string(),
        Number::Text(text) => text,
    };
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

    #[test]
    fn fuzzed_text_is_no_integer_or_one_that_is_read_back() {
        fuzz::texts(&["42", "-0x2a", "0b1_1"], 5000, |text| {
            if let Some(number) = parse_integer(text) {
                assert_eq!(parse_integer(&shown(number)), Some(number));
                assert!(text.parse::<i128>().ok().is_none_or(|plain| plain == number));
            }
        });
    }
}
