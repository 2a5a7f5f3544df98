//! The interpreter against a real Python, and at its own limits.
#![allow(clippy::indexing_slicing, clippy::panic, clippy::unwrap_used)]

use std::process::Command;
use std::time::Duration;

use ghidra_guard_python::{Answer, Call, Cause, Failure, Host, Limits, run};
use serde_json::{Value, json};

const LIMITS: Limits = Limits { time: Duration::from_mins(5), memory_bytes: 1 << 28, depth: 200 };

/// It has `echo`, which returns its arguments, and `refuse`.
#[derive(Default)]
struct Recorder {
    printed: String,
    calls: usize,
}

impl Host for Recorder {
    fn print(&mut self, text: &str) {
        self.printed += text;
    }

    fn has(&mut self, name: &str) -> bool {
        name == "echo"
    }

    fn call(&mut self, call: Call) -> Answer {
        self.calls += 1;
        match call.name.as_str() {
            "echo" => Answer::Returned(call.named.into()),
            "refuse" => Answer::Failed("denied: no: never".into()),
            other => Answer::Unknown(format!("name '{other}' is not defined")),
        }
    }
}

fn result(code: &str) -> Value {
    run(code, LIMITS, &mut Recorder::default()).unwrap()
}

fn failure(code: &str) -> Failure {
    run(code, LIMITS, &mut Recorder::default()).unwrap_err()
}

#[test]
fn each_snippet_prints_what_python_prints() {
    let mut differences = Vec::new();
    for snippet in include_str!("snippets.txt").split("# ---\n") {
        let python = Command::new("python3").args(["-IXutf8", "-c", snippet]).output().unwrap();
        assert!(python.status.success(), "{}", String::from_utf8_lossy(&python.stderr));
        let (mut host, expected) = (Recorder::default(), String::from_utf8(python.stdout).unwrap());
        match run(snippet, LIMITS, &mut host) {
            Err(failure) => differences.push(failure.text),
            Ok(_) if host.printed == expected => {}
            Ok(_) => differences.push(format!("ours:\n{}Python's:\n{expected}", host.printed)),
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n\n"));
}

#[test]
fn the_result_is_the_last_expression_as_json() {
    assert_eq!(
        result("x = 1\n{x: (1.5, {None}, 2**64 - 1)}"),
        json!({"1": [1.5, [null], u64::MAX]})
    );
    assert_eq!(
        result("[b'a\\0', 2**64, float('inf')]"),
        json!(["b'a\\x00'", "18446744073709551616", "inf"])
    );
    assert_eq!(result("[bytearray(b'a')]"), json!(["bytearray(b'a')"]));
    assert_eq!(
        [result(""), result("x = [1,\n2]; x[0], x[1] = (3,\n4)")],
        [Value::Null, Value::Null]
    );
    let lazy = "import re\n[{1: 2}.keys(), range(2), map(str, [1]), re.finditer('a', 'ba')]";
    let found = "<re.Match object; span=(1, 2), match='a'>";
    assert_eq!(result(lazy), json!([[1], [0, 1], ["1"], [found]]));
    assert_eq!(result("if True: return 1\n2"), 1);
    assert!(failure("{1: 1, '1': 2}").text.contains("are one in JSON"));
    assert!(failure("x = []\nfor _ in range(150): x = [x]\nx").text.contains("nested"));
}

#[test]
fn the_host_can_be_called_from_anywhere() {
    for code in [
        "[echo(n=n)['n'] for n in (1, 2)]",
        "sorted([2, 1], key=lambda n: echo(n=n)['n'])",
        "x = [2, 1]; x.sort(key=lambda n: echo(n=n)['n']); x",
        "list(map(lambda n: echo(**{'n': n})['n'], filter(lambda n: echo(n=n)['n'], [0, 1, 2])))",
        "f = echo\n[min([2, 1], key=lambda n: f(n=n)['n']), f(n=2**64 - 1)['n'] % 13]",
    ] {
        assert_eq!(result(code), json!([1, 2]), "{code}");
    }
    let mut host = Recorder::default();
    run("any(echo(n=n)['n'] for n in range(100))", LIMITS, &mut host).unwrap();
    assert_eq!(host.calls, 2);
    assert!(failure("echo(n=b'a')").text.contains("`.hex()`"));
    assert!(failure("echo(n=2**64)").text.contains("64 bits"));
}

#[test]
fn a_refusal_is_an_exception_with_its_kind_and_text() {
    let code = "try: refuse()\nexcept ToolError as e: caught = [e.kind, e.message, str(e)]\ncaught";
    assert_eq!(result(code), json!(["denied", "no: never", "denied: no: never"]));
    assert_eq!(failure("refuse()").cause, Cause::Runtime("denied: no: never".into()));
}

#[test]
fn a_traceback_has_the_lines_as_they_were_written() {
    let code = "import struct\nx = ('%d' %\n  1)\ndef f(data):\n  return struct.unpack('<I', data)\nf(bytes([1]))";
    assert_eq!(
        failure(code).text,
        "line 6: f(bytes([1]))\nline 5, in f: return struct.unpack('<I', data)\n\
         ValueError: unpack requires a buffer of 4 bytes"
    );
    assert!(failure("x = 1\ny = (").text.starts_with("line 2: y = (\nSyntaxError: "));
}

#[test]
fn what_is_lacking_says_what_to_write() {
    let mut unhelpful = Vec::new();
    for (code, advice) in [
        ("def f():\n  yield 1", "Append to a list"),
        ("match 1:\n  case 1: pass", "`elif`"),
        ("class E(Exception): pass", "without a base"),
        ("class A:\n  @staticmethod\n  def f(): pass", "plain method"),
        ("class A:\n  def __len__(self): return 0", "cannot have `__len__`"),
        ("x = 1\ndel x", "Assign `None`"),
        ("await echo()", "without `await`"),
        ("x = [0]\nfor x[0], y in []: pass", "plain names"),
        ("import random", "There are base64"),
        ("from struct import *", "Name what you need"),
        ("from collections import OrderedDict", "keeps its order"),
        ("from functools import lru_cache", "in a dict"),
        ("from functools import cmp_to_key", "returns a tuple"),
        ("memoryview(b'')", "Slice the bytes"),
        ("eval('1')", "json.loads"),
        ("{} | {}", "{**a, **b}"),
        ("isinstance(1, int | str)", "tuple of types"),
        ("flag = True\nflag + 1", "int(flag)"),
        ("range(2**63, 2**63 + 1)", "add the base"),
        ("g = (n for n in [1])\nnext(g)", "Call `iter`"),
        ("import json\njson.dumps(1, default=str)", "Convert such values"),
        ("{1} <= {2}", "issubset"),
        ("get = {}.get", "`lambda`"),
        ("import math\nmath.gcd(2**70, 6)", "63 bits"),
        ("import math\nmath.log2(2**70)", "63 bits"),
        ("import sys\nsys.exit()", "`return` a result"),
        ("import sys\nprint(1, file=sys.stderr)", "Leave `file` out"),
        ("'a'.encode('cp1252')", "There are ascii"),
        ("from dataclasses import field", "`__init__`"),
        ("raise ValueError('a', 1)", "one string"),
        ("```python\n1\n```", "backticks"),
        ("import functools\nfunctools.reduce(lambda a, b: echo(), [1, 2])", "plain loop"),
    ] {
        let text = run(code, LIMITS, &mut Recorder::default()).err().map(|failure| failure.text);
        if !text.as_ref().is_some_and(|text| text.contains(advice)) {
            unhelpful.push((code, text));
        }
    }
    assert!(unhelpful.is_empty(), "{unhelpful:#?}");
    assert_eq!(failure("{}['yield']").text, "line 1: {}['yield']\nKeyError: yield");
}

#[test]
fn nothing_of_the_machine_is_in_reach() {
    for code in [
        "open('/etc/passwd').read()",
        "import pathlib\npathlib.Path('/').exists()",
        "import os\nos.getenv('PATH')",
        "import datetime\ndatetime.datetime.now()",
    ] {
        assert!(failure(code).text.contains("has no files"), "{code}");
    }
    for module in ["subprocess", "socket", "ctypes"] {
        assert!(failure(&format!("import {module}")).text.contains("No module named"));
    }
}

#[test]
fn limits_end_the_code_and_cannot_be_caught() {
    let endless = "while True:\n  try:\n    while True: pass\n  except BaseException: pass";
    let limits = Limits { time: Duration::from_millis(1), ..LIMITS };
    assert_eq!(run(endless, limits, &mut Recorder::default()).unwrap_err().cause, Cause::Time);
    assert_eq!(failure("'a' * 10**12").cause, Cause::Memory);
    assert!(failure("def f(): f()\nf()").text.ends_with("maximum recursion depth exceeded"));
    assert_eq!(result("def f(n): return n and f(n - 1)\nf(150)"), 0);
}
