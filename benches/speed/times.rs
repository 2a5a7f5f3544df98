//! Measurements, and the table that sets two sides' next to each other.

use std::time::Instant;

/// Sorted, and in milliseconds unless the figure's name says otherwise.
pub struct Samples(Vec<f64>);

pub type Figure = (&'static str, Samples);

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let start = Instant::now();
    let result = work();
    (millis_since(start), result)
}

pub fn millis_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

impl FromIterator<f64> for Samples {
    fn from_iter<I: IntoIterator<Item = f64>>(samples: I) -> Self {
        let mut samples = Vec::from_iter(samples);
        samples.sort_by(f64::total_cmp);
        Self(samples)
    }
}

impl Samples {
    pub fn at(&self, quantile: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * quantile).round() as usize]
    }
}

/// `theirs` is `None` when the peer is absent.
pub fn compare(ours: &[Figure], peer: &str, theirs: Option<&[Figure]>) {
    let absent = if theirs.is_none() { " (absent)" } else { "" };
    println!("\n| ms | Samples | Median | p99 | {peer}{absent} | p99 | Ratio |");
    println!("|---|--:|--:|--:|--:|--:|--:|");
    for (name, ours) in ours {
        let theirs = theirs.into_iter().flatten().find(|(theirs, _)| theirs == name);
        let theirs = theirs.map_or("| | |".to_owned(), |(_, theirs)| {
            let ratio = theirs.at(0.5) / ours.at(0.5);
            format!("{} | {ratio:.1} |", spread(theirs))
        });
        println!("| {name} | {} | {} | {theirs}", ours.0.len(), spread(ours));
    }
}

fn spread(samples: &Samples) -> String {
    let shown = |value: f64| format!("{value:.*}", if value < 10.0 { 2 } else { 0 });
    format!("{} | {}", shown(samples.at(0.5)), shown(samples.at(0.99)))
}
