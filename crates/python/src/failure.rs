//! Why code has failed, told so that its author can mend it.

use monty_types::{ExcType, MontyException};
use serde::{Deserialize, Serialize};

/// What the interpreter calls the code, which comes after the prelude.
const CODE: &str = "<python-input-1>";
const MOST_FRAMES: usize = 6;

const MODULES: &str = "There are base64, binascii, collections, dataclasses, functools, gzip, \
    hashlib, itertools, json, math, operator, re, string, struct and zlib. There are no files, \
    network, clock or random numbers.";

const BOUND: &str = "A builtin method can only be called. Wrap it in a `lambda`.";

/// A part of an error's text, and what to write instead.
const ADVICE: &[(&str, &str)] = &[
    ("yield", "Append to a list, and return that."),
    ("pattern matching", "Use `if` and `elif`."),
    ("class inheritance", "Write the class without a base. Raise `ValueError` or the like."),
    ("method decorators", "Use a plain method or a function."),
    ("'del' statement", "Only `del x[key]` works. Assign `None` instead."),
    ("async ", "Call the tools directly, without `await`."),
    ("can't be awaited", "Call the tools directly, without `await`."),
    ("unpacking target", "Unpack into plain names first."),
    ("No module named", MODULES),
    ("OrderedDict", "A `dict` keeps its order."),
    ("lru_cache", "Keep the results in a dict."),
    ("cmp_to_key", "Write a `key` that returns a tuple."),
    ("'memoryview'", "Slice the bytes themselves."),
    ("'eval'", "Use `int(text, 0)` or `json.loads(text)`."),
    ("for |: 'dict'", "Write `{**a, **b}`."),
    ("for |: 'type'", "Pass a tuple of types."),
    ("'bool'", "Write `int(flag)` to count with a bool."),
    ("C ssize_t", "A `range` ends below 2**63. Loop over offsets, and add the base."),
    ("is not an iterator", "Generators are lists here. Call `iter` on it first."),
    ("argument 'default'", "Convert such values first, or return the data as it is."),
    ("external function", "That cannot be called from this callback. Use a plain loop."),
    ("instances of 'set' and 'set'", "Use `a.issubset(b)`."),
    ("'dict' object has no attribute 'get'", BOUND),
    ("'list' object has no attribute 'append'", BOUND),
    ("'set' object has no attribute 'add'", BOUND),
    ("'int' object cannot be", "`math` takes integers of up to 63 bits."),
    ("real number, not int", "`math` takes integers of up to 63 bits."),
    ("module 'sys'", "Leave that out. To stop early, `return` a result."),
    ("'file' argument", "Leave `file` out."),
    ("unknown encoding", "There are ascii, latin-1, utf-8, utf-16 and utf-32."),
    ("'field'", "Write a class with `__init__`."),
    ("Internal error in monty: exceptions", "Give an exception one string."),
];

#[derive(Debug, Deserialize, Serialize)]
pub struct Failure {
    pub cause: Cause,
    /// A traceback.
    pub text: String,
}

#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub enum Cause {
    Time,
    Memory,
    /// A `RuntimeError` with this message. Only the host knows whether it was a `ToolError`.
    Runtime(String),
    Other,
}

impl Failure {
    /// For code that is refused before it runs. `offset` is in bytes.
    pub(crate) fn at(code: &str, offset: usize, error: &str) -> Self {
        let line = code.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        Self { cause: Cause::Other, text: format!("{}\n{error}", place(code, line, None)) }
    }

    /// The prelude's frames are left out, and lines are shown as they were written.
    pub(crate) fn raised(error: &MontyException, code: &str) -> Self {
        let frames = error.traceback().iter().filter(|frame| frame.filename == CODE);
        let mut lines: Vec<_> = frames
            .map(|frame| place(code, frame.start.line as usize, frame.frame_name.as_deref()))
            .collect();
        lines.dedup();
        lines.drain(..lines.len().saturating_sub(MOST_FRAMES));

        let mut summary = error.summary();
        if code.contains("bytearray") && !code.contains("deque") {
            summary = summary.replace("collections.deque", "bytearray");
        }
        let is_about_data = !summary.contains("Internal error in monty")
            && matches!(
                error.exc_type(),
                ExcType::KeyError | ExcType::ValueError | ExcType::RuntimeError
            );
        let advice = ADVICE.iter().find(|(sign, _)| !is_about_data && summary.contains(sign));
        lines.push(
            summary.replace("The monty syntax parser does not yet support", "this Python lacks"),
        );
        lines.extend(advice.map(|(_, advice)| (*advice).to_owned()));

        let cause = match error.exc_type() {
            ExcType::TimeoutError => Cause::Time,
            ExcType::MemoryError => Cause::Memory,
            ExcType::RuntimeError => Cause::Runtime(error.message().unwrap_or_default().into()),
            _ => Cause::Other,
        };
        Self { cause, text: lines.join("\n") }
    }
}

fn place(code: &str, line: usize, function: Option<&str>) -> String {
    let source = code.lines().nth(line.saturating_sub(1)).unwrap_or_default().trim();
    let function = function.filter(|name| !name.starts_with('<'));
    let function = function.map(|name| format!(", in {name}")).unwrap_or_default();
    format!("line {line}{function}: {source:.160}")
}
