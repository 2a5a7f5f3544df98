//! A report as one page, which runs nothing and loads nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Write};

use jiff::Timestamp;
use policy::text::visible;

use super::text::local;
use super::touched::Section;
use super::{Caller, Counts, Report, THEME, Tally};

const LAYOUT: &str = include_str!("report.css");

/// The most bars on the timeline.
const BARS: i64 = 96;

/// Text as HTML, in an element or a quoted attribute.
struct Escaped<'a>(&'a str);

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
        ];
        writeln!(out, r#"<div class="totals">"#)?;
        for (tone, name, count) in totals {
            writeln!(out, r#"<section class="{tone}"><b>{count}</b>{name}</section>"#)?;
        }
        writeln!(out, "</div>")
    }

    fn write_timeline(&self, out: &mut impl Write) -> io::Result<()> {
        let minutes = || self.callers.values().flat_map(|caller| caller.minutes.keys().copied());
        let Some((first, last)) = minutes().min().zip(minutes().max()) else { return Ok(()) };
        let width = (last - first) / BARS + 1;
        let bars = (last - first) / width + 1;
        let start = |bar: i64| Timestamp::from_second((first + bar * width) * 60).map(local);
        let lane = |caller: &Caller| {
            let mut lane = BTreeMap::<i64, Counts>::new();
            for (minute, counts) in &caller.minutes {
                lane.entry((minute - first) / width).or_default().add(*counts);
            }
            lane
        };
        let lanes: Vec<_> = self.callers.iter().map(|(who, caller)| (who, lane(caller))).collect();
        let totals = lanes.iter().flat_map(|(_, lane)| lane.values()).map(|bar| bar.total());
        let tallest = totals.max().unwrap_or(1);

        writeln!(out, "<section><h2>Timeline <small>calls in each {width} min</small></h2>")?;
        for (who, lane) in &lanes {
            write!(out, r#"<div class="lane"><span>{}</span><div>"#, Escaped(who))?;
            for bar in 0..bars {
                let counts = lane.get(&bar).copied().unwrap_or_default();
                let (from, calls) = (start(bar).unwrap_or_default(), counts.in_words());
                write!(out, r#"<div title="{from}: {calls}">"#)?;
                let Counts { allowed, refused, .. } = counts;
                let asked = counts.total() - allowed - refused;
                let parts = [("deny", refused), ("ask", asked), ("allow", allowed)];
                for (tone, count) in parts.into_iter().filter(|(_, count)| *count > 0) {
                    write!(
                        out,
                        r#"<i class="{tone}" style="height:{}%"></i>"#,
                        count * 100 / tallest
                    )?;
                }
                write!(out, "</div>")?;
            }
            writeln!(out, "</div></div>")?;
        }
        let [from, to] = [0, bars].map(|bar| start(bar).unwrap_or_default());
        writeln!(out, r#"<p class="axis"><time>{from}</time><time>{to}</time></p></section>"#)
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
                r#"<tr><td><time>{}</time><td><span class="tag {label}">{label}</span><td>{who}<td class="wide"><code><b>{tool}</b> {detail}</code>"#,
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
        writeln!(out, r#"</div><td class="count">{count}×<td><time>{}</time>"#, local(*last))?;
    }
    Ok(())
}
