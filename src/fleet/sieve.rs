//! Which analyses a search need not look into.

use std::collections::HashSet;

use guard::error::CallError;
use sqlx::{query, query_scalar};

use super::connection::{Fleet, fault};

/// The hash of something that a program holds.
pub type Term = i32;

pub enum Sieve {
    /// Keeps those that have all the terms of one of these lists.
    AnyOf(Vec<Vec<Term>>),
    /// Keeps so many of those that have the most of these terms.
    Best(u16, Vec<Term>),
}

impl Sieve {
    /// Among so few it need not be asked.
    pub fn least_kept(&self) -> usize {
        match self {
            Self::AnyOf(_) => 0,
            Self::Best(most, _) => (*most).into(),
        }
    }
}

impl Fleet {
    /// Those of `keys` that `sieve` does not keep. One whose terms are not known is never among them.
    pub async fn ruled_out(
        &self,
        keys: &[&str],
        sieve: &Sieve,
    ) -> Result<HashSet<String>, CallError> {
        let pool = self.database().await?;
        let sifted = async {
            let mut transaction = pool.begin_with("begin isolation level repeatable read").await?;
            let known =
                query_scalar("select key from analyses where key = any($1) and terms is not null");
            let mut out = HashSet::from_iter(known.bind(keys).fetch_all(&mut *transaction).await?);
            // The planner takes a test of an array for cheap, and would read each one whole.
            query("set local enable_seqscan = off").execute(&mut *transaction).await?;
            let searches = match sieve {
                Sieve::AnyOf(lists) => Vec::from_iter(lists.iter().map(|terms| {
                    query_scalar::<_, String>("select key from analyses where terms @> $1")
                        .bind(terms)
                })),
                Sieve::Best(most, terms) => {
                    let best = query_scalar(
                        "with hits as materialized (
                             select key from unnest($1) as term, analyses where terms @> array[term]
                         ) select key from hits where key = any($2)
                         group by key order by count(*) desc, key limit $3",
                    );
                    vec![best.bind(terms).bind(keys).bind(i32::from(*most))]
                }
            };
            for search in searches {
                for key in search.fetch_all(&mut *transaction).await? {
                    out.remove(&key);
                }
            }
            transaction.commit().await.map(|()| out)
        };
        sifted.await.map_err(fault)
    }
}
