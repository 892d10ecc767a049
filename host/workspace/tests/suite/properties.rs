use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use ues_workspace::{Lock, Overlap};

use crate::Repo;

#[derive(Debug, Clone, PartialEq, Eq)]
enum Node {
    File(Vec<u8>, u32),
    Link(&'static str),
}

type Files = BTreeMap<PathBuf, Node>;

/// `a` is a file in some trees and a folder in others, and `sub` is a submodule.
const NAMES: [&[u8]; 9] = [
    b"a",
    b"a/b",
    b"a/c/d",
    b"x.txt",
    "ghi chú/tệp.txt".as_bytes(),
    "te\u{302}\u{323}p".as_bytes(),
    b"-n \"q\"\n",
    b"sub/lib.py",
    LATIN1,
];
const LATIN1: &[u8] = if cfg!(target_os = "linux") { b"caf\xe9" } else { b"cafe" };

fn files() -> impl Strategy<Value = Files> {
    let content = prop_oneof![
        Just(b"a\nb\n".to_vec()),
        Just(b"a\r\nb\r\n".to_vec()),
        Just(Vec::new()),
        prop::collection::vec(any::<u8>(), 0..40)
    ];
    let node = prop_oneof![
        4 => (content, prop::sample::select(&[0o644, 0o755, 0o600][..])).prop_map(|(bytes, mode)| Node::File(bytes, mode)),
        1 => prop::sample::select(&["x.txt", "../outside", "."][..]).prop_map(Node::Link),
    ];
    prop::collection::btree_map(
        prop::sample::select(&NAMES[..]).prop_map(|name| PathBuf::from(OsStr::from_bytes(name))),
        node,
        0..8,
    )
    .prop_map(|mut files| {
        let paths: Vec<PathBuf> = files.keys().cloned().collect();
        files.retain(|path, _| !paths.iter().any(|other| other != path && other.starts_with(path)));
        files
    })
}

fn repo() -> Repo {
    Repo::new(
        "git init -q ../lib; git -C ../lib commit -q --allow-empty -m lib
         git -c protocol.file.allow=always submodule -q add ../lib sub; git config core.autocrlf true; git commit -qm start",
    )
}

fn lay_out(root: &Path, files: &Files) {
    for name in NAMES.map(|name| Path::new(OsStr::from_bytes(name))) {
        let top = if name.starts_with("sub") { root.join(name) } else { root.join(name.iter().next().unwrap()) };
        let _ = fs::remove_file(&top).or_else(|_| fs::remove_dir_all(&top));
    }
    for (path, node) in files {
        let path = root.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        match node {
            Node::File(bytes, mode) => fs::write(&path, bytes)
                .and_then(|()| fs::set_permissions(&path, fs::Permissions::from_mode(*mode)))
                .unwrap(),
            Node::Link(target) => symlink(target, &path).unwrap(),
        }
    }
}

/// Everything on disk, read without any code of ours.
fn listing(folder: &Path) -> Vec<String> {
    let mut entries: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.retain(|path| !path.ends_with(".git") && !path.ends_with(".ues-work"));
    entries.sort();
    let describe = |path: PathBuf| {
        let meta = path.symlink_metadata().unwrap();
        let inside = if meta.is_dir() {
            listing(&path)
        } else {
            vec![format!("{:?} {:?}", fs::read_link(&path).ok(), fs::read(&path).ok().filter(|_| meta.is_file()))]
        };
        format!("{path:?} {:o} {inside:?}", meta.permissions().mode() & 0o100)
    };
    entries.into_iter().map(describe).collect()
}

fn as_git_sees(files: &Files) -> Files {
    let plain = |node: &Node| match node {
        Node::File(bytes, mode) => Node::File(bytes.clone(), mode & 0o100),
        link => link.clone(),
    };
    files.iter().map(|(path, node)| (path.clone(), plain(node))).collect()
}

const GIT_STATES: [&str; 4] = [
    ":",
    "git add -A; git -C sub add -A",
    "git add -A; git commit -q --allow-empty -m x; git checkout -q --detach",
    "git add -A; git ls-files -z | git update-index -z --assume-unchanged --stdin",
];

proptest! {
    #![proptest_config(Config { cases: 24, rng_seed: RngSeed::Fixed(14), failure_persistence: None, ..Config::default() })]

    #[test]
    fn equal_content_gives_an_equal_fingerprint(files in files(), before in files(), state in prop::sample::select(&GIT_STATES[..])) {
        let (plain, other) = (repo(), repo());
        lay_out(&plain.root, &files);
        lay_out(&other.root, &before);
        other.sh(state);
        other.workspace().fingerprint().unwrap();
        lay_out(&other.root, &files);
        prop_assert_eq!(plain.workspace().fingerprint().unwrap(), other.workspace().fingerprint().unwrap());
    }

    #[test]
    fn any_change_gives_another_fingerprint(files in files(), other in files(), pick: prop::sample::Index, state in prop::sample::select(&GIT_STATES[..])) {
        let repo = repo();
        lay_out(&repo.root, &files);
        repo.sh(state);
        let before = repo.workspace().fingerprint().unwrap();
        let mut variants = vec![other];
        if let Some((path, node)) = (!files.is_empty()).then(|| files.iter().nth(pick.index(files.len())).unwrap()) {
            let (bytes, mode) = if let Node::File(bytes, mode) = node { (bytes.clone(), *mode) } else { (Vec::new(), 0o644) };
            let flipped = bytes.iter().enumerate().map(|(at, byte)| byte ^ u8::from(at == 0)).collect();
            let changes = [Some(Node::File(flipped, mode)), Some(Node::File(bytes, mode ^ 0o100)), Some(Node::Link("new")), None];
            variants.extend(changes.map(|change| files.iter().filter_map(|(key, node)| Some((key.clone(), if key == path { change.clone()? } else { node.clone() }))).collect()));
        }
        for variant in variants {
            lay_out(&repo.root, &variant);
            prop_assert_eq!(repo.workspace().fingerprint().unwrap() == before, as_git_sees(&variant) == as_git_sees(&files));
        }
    }

    #[test]
    fn apply_makes_any_tree_of_any_other_and_leaves_git_alone(staged in files(), files in files(), wanted in files()) {
        let repo = repo();
        lay_out(&repo.root, &staged);
        repo.sh("git add -A");
        let (store, git_state) = (repo.store(), "git rev-parse HEAD; git for-each-ref; cksum .git/index");
        lay_out(&repo.root, &wanted);
        let (tree, as_wanted) = (store.snapshot().unwrap(), listing(&repo.root));
        lay_out(&repo.root, &files);
        let (base, as_it_was, git) = (store.snapshot().unwrap(), listing(&repo.root), repo.sh(git_state));

        let (lock, _) = Lock::take(&store).unwrap();
        lock.apply(&base.diff(&tree), Overlap::Refuse, None).unwrap().map(drop).unwrap();
        prop_assert_eq!(listing(&repo.root), as_wanted);
        lock.apply(&tree.diff(&base), Overlap::Refuse, None).unwrap().map(drop).unwrap();
        prop_assert_eq!((listing(&repo.root), repo.sh(git_state)), (as_it_was, git));
    }
}
