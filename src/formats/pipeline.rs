//! Reading, parsing and merging at the same time.

use anyhow::Result;
use rayon::prelude::*;

/// Takes blocks from `next` until it has none, gives them to `parse` on all cores, and gives the
/// results to `merge` in order. Only a few blocks per core are in memory at once.
pub fn in_order<B: Send, T: Send>(
    mut next: impl FnMut() -> Result<Option<B>> + Send,
    parse: impl Fn(B) -> T + Sync,
    mut merge: impl FnMut(T) -> Result<()> + Send,
) -> Result<()> {
    let (mut unparsed, mut unmerged) = (Vec::from_iter(next()?), Vec::new());
    let batch = 4 * rayon::current_num_threads().min(8);
    while !unparsed.is_empty() || !unmerged.is_empty() {
        let read = || -> Result<Vec<B>> {
            let blocks = std::iter::from_fn(|| next().transpose());
            blocks.take(batch).collect()
        };
        let (read, (merged, parsed)) = rayon::join(read, || {
            rayon::join(
                || unmerged.into_iter().try_for_each(&mut merge),
                || unparsed.into_par_iter().map(&parse).collect(),
            )
        });
        merged?;
        (unparsed, unmerged) = (read?, parsed);
    }
    Ok(())
}
