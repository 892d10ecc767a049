//! Packs that were made before, for the same tree and the same question.

use ues_core::Digest;
use ues_workspace::files;

use crate::{Corpus, Pack};

/// `key` has to hold all that `make` depends on besides the tree. Also returns whether the pack was cached.
pub fn cached_pack(corpus: &Corpus, key: &str, keep: usize, make: impl FnOnce() -> Pack) -> (Pack, bool) {
    let index = crate::index::folder(corpus.workspace());
    let name =
        Digest::of(format!("{} {} {} {key}", env!("CARGO_PKG_VERSION"), corpus.tree().fingerprint(), corpus.focus()));
    let (folder, is_usable) = (index.join("packs"), keep > 0 && corpus.index().is_stored);
    let path = folder.join(name.to_string());
    if let Some(pack) = is_usable.then(|| serde_json::from_slice(&std::fs::read(&path).ok()?).ok()).flatten() {
        return (pack, true);
    }
    let pack = make();
    if is_usable {
        let mut older = files::entries(&folder);
        older.sort_by_cached_key(|path| std::cmp::Reverse(path.metadata().and_then(|meta| meta.modified()).ok()));
        older.iter().skip(keep - 1).for_each(|old| drop(std::fs::remove_file(old)));
        let _ = serde_json::to_vec(&pack).map(|json| files::write_atomic(&path, &json));
    }
    (pack, false)
}
