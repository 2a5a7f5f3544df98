//! A report as one page, which runs nothing and loads nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use policy::text::visible;

use super::text::local;
use super::touched::Section;
use super::{Counts, Report, THEME, Tally};

const LAYOUT: &str = include_str!("report.css");

/// Text as HTML, in an element or a quoted attribute.
pub(super) struct Escaped<'a>(pub(super) &'a str);

impl fmt::Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        visible(self.0).chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => write!(f, "{c}"),
        })
    }
}

impl Report {
    pub fn write_html(&self, out: &mut impl Write) -> io::Result<()> {
        let state = if self.fault.is_some() { "deny" } else { "allow" };
        write!(
            out,
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>ghidra-guard audit report</title>
<style>{THEME}{LAYOUT}</style>
<main>
<header><h1>ghidra-guard <span>audit report</span></h1><p>{}</p></header>
<p class="banner {state}">{}</p>
"#,
            Escaped(&self.scope()),
            Escaped(&self.chain()),
        )?;
        self.write_totals(out)?;
        self.write_timeline(out)?;
        for (who, caller) in &self.callers {
            let calls = caller.calls.in_words();
            writeln!(out, "<section><h2>{} <small>{calls}</small></h2><table>", Escaped(who))?;
            for (section, tallies) in &caller.sections {
                let tone = if *section == Section::Refusals { "deny" } else { "" };
                write_tallies(section.title(), tone, tallies, out)?;
            }
            writeln!(out, "</table></section>")?;
        }
        if !self.notices.is_empty() {
            writeln!(out, "<section><h2>Other events</h2><table>")?;
            write_tallies("", "", &self.notices, out)?;
            writeln!(out, "</table></section>")?;
        }
        self.write_moments(out)?;
        writeln!(out, "</main>\n</html>")
    }

    fn write_totals(&self, out: &mut impl Write) -> io::Result<()> {
        let mut all = Counts::default();
        self.callers.values().for_each(|caller| all.add(caller.calls));
        let totals = [
            ("", "Calls", all.total()),
            ("allow", "Allowed", all.allowed),
            ("ask", "Approved", all.approved),
            ("deny", "Refused", all.refused),
            ("", "Postponed", all.postponed),
            ("", "Unsettled", all.unsettled),
        ];
        writeln!(out, r#"<div class="totals">"#)?;
        for (tone, name, count) in totals {
            writeln!(out, r#"<section class="{tone}"><b>{count}</b>{name}</section>"#)?;
        }
        writeln!(
            out,
            "</div><p><small>A postponed call ended before its yes came. An unsettled one has had \
             no answer. The lists of refusals also have what is not counted as a call: malformed \
             messages, and files or programs that were left out of one.</small></p>"
        )
    }

    fn write_moments(&self, out: &mut impl Write) -> io::Result<()> {
        if self.moments.is_empty() {
            return Ok(());
        }
        let earlier = match self.earlier_moments {
            0 => String::new(),
            count => format!(", and {count} earlier ones; <code>audit show</code> has all"),
        };
        writeln!(
            out,
            "<section><h2>In order <small>without plain reads{earlier}</small></h2><table>"
        )?;
        for (time, summary) in &self.moments {
            let [label, who, tool, detail] =
                [&summary.label, &summary.who, &summary.tool, &summary.detail].map(|t| Escaped(t));
            writeln!(
                out,
                r#"<tr><td><time>{}</time><td><span class="tag {label}">{label}</span><td class="who">{who}<td class="wide"><code><b>{tool}</b> {detail}</code>"#,
                local(*time)
            )?;
        }
        writeln!(out, "</table></section>")
    }
}

fn write_tallies(
    mut title: &str,
    tone: &str,
    tallies: &BTreeMap<String, Tally>,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "<tbody>")?;
    for (subject, Tally { count, last, notes, .. }) in tallies {
        let (title, subject) = (std::mem::take(&mut title), Escaped(subject));
        write!(
            out,
            r#"<tr><th class="{tone}">{title}<td class="wide"><code>{subject}</code><div>"#
        )?;
        notes.iter().try_for_each(|note| write!(out, "<small>{}</small>", Escaped(note)))?;
        writeln!(out, r#"</div><td class="count">{count}×<td><time>last {}</time>"#, local(*last))?;
    }
    Ok(())
}
