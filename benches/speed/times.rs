//! Measurements, and the table that sets two sides' next to each other.

use std::time::Instant;

/// Sorted, and in milliseconds unless the figure's name says otherwise.
pub struct Samples(Vec<f64>);

pub type Figure = (String, Samples);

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
    fn mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    pub fn at(&self, quantile: f64) -> f64 {
        self.0[((self.0.len() - 1) as f64 * quantile).round() as usize]
    }
}

/// `theirs` is `None` when the peer is absent.
pub fn compare(ours: &[Figure], peer: &str, theirs: Option<&[Figure]>) {
    let absent = if theirs.is_none() { " (absent)" } else { "" };
    println!(
        "\n| ms | Samples | Mean / median / worst | {peer}{absent} | Ratio of means | Of medians |"
    );
    println!("|---|--:|--:|--:|--:|--:|");
    for (name, ours) in ours {
        let theirs = theirs.into_iter().flatten().find(|(theirs, _)| theirs == name);
        let theirs = theirs.map_or("| | |".to_owned(), |(_, theirs)| {
            let ratios = [theirs.mean() / ours.mean(), theirs.at(0.5) / ours.at(0.5)];
            format!("{} | {:.2} | {:.2} |", spread(theirs), ratios[0], ratios[1])
        });
        println!("| {name} | {} | {} | {theirs}", ours.0.len(), spread(ours));
    }
}

fn spread(samples: &Samples) -> String {
    let shown = |value: f64| format!("{value:.*}", if value < 10.0 { 2 } else { 0 });
    [samples.mean(), samples.at(0.5), samples.at(1.0)].map(shown).join(" / ")
}
