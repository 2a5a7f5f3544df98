//! Comparing calls of `emulate_function` with the same calls made natively.

use std::fmt;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::workbench::{Subject, number, output_of};

/// A case has a `function`, its `arguments`, and the number of `bits` in its result.
pub struct Call<'a> {
    pub case: &'a Value,
    pub result: u64,
    /// Each buffer as it ends, in hex, and nothing for a number.
    pub buffers: Vec<String>,
}

impl<'a> Call<'a> {
    /// `caller` is a build of `native.c`.
    pub fn native(caller: &Path, library: &Path, case: &'a Value) -> Self {
        let word = |argument: &Value| match (argument["hex"].as_str(), argument["string"].as_str())
        {
            (Some(hex), _) => format!(":{hex}"),
            (_, Some(text)) => format!(":{}00", hex::encode(text)),
            _ if argument.is_number() => argument.to_string(),
            _ => format!(":{}", "00".repeat(argument["size"].as_u64().unwrap() as usize)),
        };
        let mut command = Command::new(caller);
        command.arg(library).arg(case["function"].as_str().unwrap());
        let printed =
            output_of(command.args(case["arguments"].as_array().unwrap().iter().map(word)));
        let mut lines = printed.lines().map(str::to_owned);
        Self { case, result: lines.next().unwrap().parse().unwrap(), buffers: lines.collect() }
    }

    pub fn function(&self) -> &str {
        self.case["function"].as_str().unwrap()
    }

    fn agrees_with(&self, emulated: &Value) -> bool {
        let mask = ((1_u128 << self.case["bits"].as_u64().unwrap()) - 1) as u64;
        let result = emulated["return_hex"].as_str().map(number);
        let buffers = emulated["arguments"].as_array().unwrap().iter();
        (mask == 0 || result.map(|result| result & mask) == Some(self.result & mask))
            && buffers.map(|buffer| buffer["hex"].as_str().unwrap_or("")).eq(&self.buffers)
    }
}

#[derive(Default)]
pub struct Tally {
    same: usize,
    wrong: Vec<String>,
    stopped: Vec<String>,
}

impl Tally {
    pub fn add(&mut self, subject: &Subject, function: &str, call: &Call) {
        let name = call.function();
        let args = json!({"function": function, "arguments": call.case["arguments"]});
        let emulated = subject.ask("emulate_function", args);
        match emulated["stopped"]["message"].as_str() {
            Some(message) => self.stopped.push(format!("{name}: {message}")),
            None if call.agrees_with(&emulated) => self.same += 1,
            None => self.wrong.push(name.to_owned()),
        }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} the same, {} stopped, {} wrong",
            self.same,
            self.stopped.len(),
            self.wrong.len()
        )?;
        self.stopped.iter().try_for_each(|case| write!(f, "\n    stopped: {case}"))?;
        self.wrong.iter().try_for_each(|case| write!(f, "\n    WRONG: {case}"))
    }
}
